#include "kernels/edges/edges.h"

#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Ints = hn::ScalableTag<int32_t>;
using IntVec = hn::Vec<Ints>;
static_assert(kLanes <= kCannyBlock);

// Of a gradient; y grows downwards.
enum Direction { kAcross, kDown, kDownRight, kDownLeft };

HWY_INLINE IntVec all(int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE IntVec load(const int32_t* from) { return hn::LoadU(Ints(), from); }

template <bool kL2>
void measure_slopes(const int16_t* dx, const int16_t* dy, int32_t* slopes, int64_t width) {
  for_each_block<kLanes>(width, [=](int64_t i) HWY_ATTR {
    const IntVec signed_x = load_widened(Ints(), dx + i);
    const IntVec signed_y = load_widened(Ints(), dy + i);
    const IntVec x = hn::Abs(signed_x);
    const IntVec y = hn::Abs(signed_y);
    // In units of 2^-15. tan(67.5 degrees) is tan(22.5 degrees) + 2.
    const IntVec rise = hn::ShiftLeft<15>(y);
    const IntVec shallow = x * all(13573);
    const IntVec steep = shallow + hn::ShiftLeft<16>(x);
    IntVec direction = all(kDownRight) - hn::ShiftRight<31>(signed_x ^ signed_y);
    direction = hn::IfThenElse(rise > steep, all(kDown), direction);
    direction = hn::IfThenZeroElse(rise < shallow, direction);
    hn::StoreU(hn::ShiftLeft<2>(kL2 ? x * x + y * y : x + y) | direction, Ints(), slopes + i);
  });
}

void mark_ridges(const int32_t* above, const int32_t* slopes, const int32_t* below, uint8_t* marks,
                 int64_t width, int32_t low, int32_t high) {
  for_each_block<kLanes>(width, [=](int64_t i) HWY_ATTR {
    const IntVec slope = load(slopes + i);
    const IntVec strength = hn::ShiftRight<2>(slope);
    const auto diagonal = hn::TestBit(slope, all(kDownRight));
    const auto second = hn::TestBit(slope, all(kDown));
    const auto neighbour = [&](const int32_t* row, int side) HWY_ATTR {
      const IntVec straight = hn::IfThenElse(second, load(row + i), load(slopes + i + side));
      const IntVec slanted = hn::IfThenElse(second, load(row + i - side), load(row + i + side));
      return hn::ShiftRight<2>(hn::IfThenElse(diagonal, slanted, straight));
    };
    // Of two equals in a row or a column, the first wins; on a diagonal, neither does.
    const IntVec after = neighbour(below, 1) - hn::IfThenZeroElse(diagonal, all(1));
    const auto ridge = strength > hn::Max(hn::Max(neighbour(above, -1), after), all(low));
    const IntVec mark = hn::IfThenElse(strength > all(high), all(kStrongEdge), all(kWeakEdge));
    const hn::Rebind<uint8_t, Ints> bytes;
    hn::StoreU(hn::DemoteTo(bytes, hn::IfThenElseZero(ridge, mark)), bytes, marks + i);
  });
}

constexpr Kernel<CannyFamily> kRows[] = {
    {"l1", accepts_only<false>, {measure_slopes<false>, mark_ridges}},
    {"l2", accepts_only<true>, {measure_slopes<true>, mark_ridges}},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(CannyFamily, kRows);
