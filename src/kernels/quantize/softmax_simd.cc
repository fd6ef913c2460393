// Softmax of 8-bit levels. No step is fused and the sum is of integers, so all tiers agree.
#include <numbers>

#include "kernels/quantize/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::byte_softmax {
namespace {

// 2^(30 + x) for x from -31 to 0, to three parts in a million.
HWY_INLINE FloatVec scaled_power(FloatVec x) {
  constexpr float kLn2 = std::numbers::ln2_v<float>;
  // Adding this leaves the nearest integer, plus 30, in the lowest bits.
  const FloatVec rounder = splat(0x1.8p23F + 30);
  const FloatVec shifted = x + rounder;
  const FloatVec f = x - (shifted - rounder);
  FloatVec series = splat(kLn2 * kLn2 * kLn2 * kLn2 * kLn2 / 120);
  series = series * f + splat(kLn2 * kLn2 * kLn2 * kLn2 / 24);
  series = series * f + splat(kLn2 * kLn2 * kLn2 / 6);
  series = series * f + splat(kLn2 * kLn2 / 2);
  series = series * f + splat(kLn2);
  series = series * f + splat(1);
  return hn::BitCast(kFloats,
                     hn::BitCast(kInts, series) + hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
}

// Copies the levels with `flip` applied, so that they compare as unsigned bytes, and fills the last
// vector with zeros.
HWY_INLINE int copy_and_find_greatest(const uint8_t* x, int64_t length, uint8_t flip, uint8_t* to) {
  ByteVec greatest = hn::Zero(kBytes);
  for (int64_t i = 0; i < length; i += kByteLanes) {
    const auto inside = hn::FirstN(kBytes, std::min<int64_t>(length - i, kByteLanes));
    const ByteVec levels =
        hn::IfThenElseZero(inside, hn::Xor(load_bytes(x + i, length - i), hn::Set(kBytes, flip)));
    hn::Store(levels, kBytes, to + i);
    greatest = hn::Max(greatest, levels);
  }
  const ByteVec zero = hn::Zero(kBytes);
  IntVec quads[4];
  zip_bytes(greatest, zero, zero, zero, quads);
  return hn::GetLane(
      hn::MaxOfLanes(kInts, hn::Max(hn::Max(quads[0], quads[1]), hn::Max(quads[2], quads[3]))));
}

void softmax(const ByteSoftmaxBlock& block) {
  // Powers are summed as upper and lower 15 bits. For this many, neither sum overflows 32 bits.
  constexpr int64_t kSection = 1 << 15;
  const ByteSoftmaxBlock b = block;
  const Narrower narrow(b.output);
  const hn::Rebind<uint8_t, Floats> quarter;
  for (int64_t row = 0; row < b.rows; ++row) {
    const IntVec greatest =
        hn::Set(kInts, copy_and_find_greatest(b.x + row * b.length, b.length, b.flip, b.levels));
    int64_t sum = 0, i = 0;
    while (i < b.length) {
      IntVec upper = hn::Zero(kInts), lower = hn::Zero(kInts);
      for (const int64_t end = std::min(b.length, i + kSection); i < end; i += kLanes) {
        const IntVec below = hn::PromoteTo(kInts, hn::Load(quarter, b.levels + i)) - greatest;
        FloatVec power =
            scaled_power(hn::Max(hn::ConvertTo(kFloats, below) * splat(b.step), splat(-31)));
        if (end - i < kLanes) power = hn::IfThenElseZero(hn::FirstN(kFloats, end - i), power);
        hn::Store(power, kFloats, b.powers + i);
        const IntVec whole = hn::NearestInt(power);
        upper = upper + hn::ShiftRight<15>(whole);
        lower = lower + (whole & hn::Set(kInts, 0x7fff));
      }
      sum += (int64_t{hn::GetLane(hn::SumOfLanes(kInts, upper))} << 15) +
             hn::GetLane(hn::SumOfLanes(kInts, lower));
    }
    for (; i % kByteLanes != 0; i += kLanes) hn::Store(splat(0), kFloats, b.powers + i);

    const FloatVec factor = splat(1 / (static_cast<float>(sum) * b.output_scale));
    for (i = 0; i < b.length; i += kByteLanes) {
      const auto steps = [&](int v) HWY_ATTR {
        return hn::Load(kFloats, b.powers + i + v * kLanes) * factor;
      };
      store_bytes(narrow.from_plain_order(steps(0), steps(1), steps(2), steps(3)),
                  b.y + row * b.length + i, b.length - i);
    }
  }
}

constexpr Kernel<ByteSoftmaxFamily> kRows[] = {{"rows", accepts_all, softmax}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::byte_softmax
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ByteSoftmaxFamily, byte_softmax::kRows);
