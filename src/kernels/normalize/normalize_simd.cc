#include "kernels/normalize/normalize.h"

#include "kernels/reduce/reducers.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// The variance has a pass of its own, since E[x^2] - E[x]^2 cancels when the mean is large. Each
// pass ends in a slow step across lanes, so it covers several rows before the next needs its
// result.
template <bool kCentered>
void normalize_rows(const NormalizeBlock& block) {
  constexpr int kMostRows = 4;
  const hn::FixedTag<float, 1> one_lane;
  const NormalizeBlock b = block;
  const RowWalk walk(b.columns);
  const auto length = static_cast<float>(b.columns);
  const FloatVec scale_tail = walk.load_tail(b.scale);
  const FloatVec bias_tail = walk.load_tail(b.bias);
  const int64_t group = b.columns <= 1024 ? kMostRows : 1;
  for (int64_t first = 0; first < b.rows; first += group) {
    const int64_t count = std::min(group, b.rows - first);
    const float* from = b.from + first * b.columns;
    float means[kMostRows] = {};
    float factors[kMostRows] = {};
    for (int64_t r = 0; r < count && kCentered; ++r) {
      means[r] = reduce_row<Reducer::kSum>(from + r * b.columns, walk) / length;
    }
    for (int64_t r = 0; r < count; ++r) {
      const float squares = reduce_row<Reducer::kSumSquare>(from + r * b.columns, walk, means[r]);
      factors[r] = 1 / hn::GetLane(hn::Sqrt(hn::Set(one_lane, squares / length + b.epsilon)));
    }
    for (int64_t r = 0; r < count; ++r) {
      const float* x = from + r * b.columns;
      float* y = b.to + (first + r) * b.columns;
      const FloatVec mean = splat(means[r]);
      const FloatVec factor = splat(factors[r]);
      const FloatVec tail = hn::MulAdd((walk.load_tail(x) - mean) * factor, scale_tail, bias_tail);
      for (int64_t i = 0; i < walk.body; i += kLanes) {
        const FloatVec unit = (hn::LoadU(kFloats, x + i) - mean) * factor;
        hn::StoreU(
            hn::MulAdd(unit, hn::LoadU(kFloats, b.scale + i), hn::LoadU(kFloats, b.bias + i)),
            kFloats, y + i);
      }
      walk.store_tail(tail, y);
    }
  }
}

const char* needs_centering(const NormalizeFamily::Problem& problem) {
  return problem.centered ? nullptr : "a mean to subtract";
}

constexpr Kernel<NormalizeFamily> kRows[] = {
    {"layer", needs_centering, normalize_rows<true>},
    {"rms", accepts_all, normalize_rows<false>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(NormalizeFamily, kRows);
