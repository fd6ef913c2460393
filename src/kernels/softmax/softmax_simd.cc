#include "kernels/softmax/softmax.h"

#include <cmath>

#include "kernels/row_walk.h"
#include "kernels/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// The search for the top element may miss a NaN, which spoils the sum all the same. Subtracting
// before scaling keeps a mask of -3e38 from overflowing.
class Exponential {
 public:
  HWY_INLINE explicit Exponential(float scale)
      : sign_(hn::And(splat(scale), hn::SignBit(kFloats))), to_base_two_(splat(scale * kLog2E)) {}

  // Turns the element that is greatest after scaling into the greatest, and back.
  HWY_INLINE FloatVec ranked(FloatVec x) const { return hn::Xor(x, sign_); }

  HWY_INLINE FloatVec of(FloatVec x, FloatVec top) const {
    const FloatVec exponent = (x - top) * to_base_two_;
#if HWY_ARCH_X86
    return exp2_in_range(hn::Max(splat(-127), exponent));  // NaN comes through, as in `clamp`
#else
    return exp2_saturating(exponent);
#endif
  }

 private:
  FloatVec sign_, to_base_two_;
};

HWY_INLINE float top_of_row(const float* row, const RowWalk& walk, const Exponential& exponential) {
  FloatVec even =
      hn::IfThenElse(walk.fresh(), exponential.ranked(walk.load_tail(row)), splat(-kInfinity));
  FloatVec odd = even;
  int64_t i = 0;
  for (; i + kLanes < walk.body; i += 2 * kLanes) {
    even = hn::Max(even, exponential.ranked(hn::LoadU(kFloats, row + i)));
    odd = hn::Max(odd, exponential.ranked(hn::LoadU(kFloats, row + i + kLanes)));
  }
  if (i < walk.body) even = hn::Max(even, exponential.ranked(hn::LoadU(kFloats, row + i)));
  return hn::GetLane(exponential.ranked(hn::MaxOfLanes(kFloats, hn::Max(even, odd))));
}

// Each pass ends in a slow step across lanes, so it covers several rows before the next pass needs
// its result.
template <bool kLog>
void softmax_rows(const SoftmaxBlock& block) {
  constexpr int kMostRows = 4;
  constexpr int64_t kSection = 256 * kLanes;
  const SoftmaxBlock b = block;
  const RowWalk walk(b.columns);
  const Exponential exponential(b.scale);
  const int64_t group = b.columns <= 1024 ? kMostRows : 1;
  for (int64_t first = 0; first < b.rows; first += group) {
    const int64_t count = std::min(group, b.rows - first);
    const float* from = b.from + first * b.from_stride;
    float* to = b.to + first * b.to_stride;
    float tops[kMostRows];
    float sums[kMostRows];
    FloatVec tails[kMostRows];
    for (int64_t r = 0; r < count; ++r)
      tops[r] = top_of_row(from + r * b.from_stride, walk, exponential);

    for (int64_t r = 0; r < count; ++r) {
      const float* x = from + r * b.from_stride;
      float* y = to + r * b.to_stride;
      const bool masked = !kLog && b.zero_masked_rows && tops[r] == -kInfinity;
      const FloatVec top = splat(masked ? 0 : tops[r]);
      const FloatVec tail = walk.load_tail(x);
      const FloatVec tail_power = exponential.of(tail, top);
      tails[r] = kLog ? tail : tail_power;
      FloatVec sum = hn::IfThenElseZero(walk.fresh(), tail_power);
      // Summing by sections keeps a row as long as a vocabulary accurate.
      for (int64_t i = 0; i < walk.body;) {
        FloatVec section = splat(0);
        for (const int64_t end = std::min(walk.body, i + kSection); i < end; i += kLanes) {
          const FloatVec power = exponential.of(hn::LoadU(kFloats, x + i), top);
          if constexpr (!kLog) hn::StoreU(power, kFloats, y + i);
          section += power;
        }
        sum += section;
      }
      sums[r] = sum_of_lanes(sum) + (masked ? 1 : 0);
    }

    for (int64_t r = 0; r < count; ++r) {
      float* y = to + r * b.to_stride;
      const float* x = kLog ? from + r * b.from_stride : y;
      const FloatVec top = splat(tops[r]);
      const FloatVec factor = splat(kLog ? b.scale : 1 / sums[r]);
      const FloatVec log_sum = splat(kLog ? std::log(sums[r]) : 0);
      const auto finished = [&](FloatVec v) HWY_ATTR {
        return kLog ? hn::MulSub(v - top, factor, log_sum) : v * factor;
      };
      for (int64_t i = 0; i < walk.body; i += kLanes) {
        hn::StoreU(finished(hn::LoadU(kFloats, x + i)), kFloats, y + i);
      }
      walk.store_tail(finished(tails[r]), y);
    }
  }
}

// Strips are wide enough to use whole cache lines, and their tops and sums live on the stack.
template <bool kLog>
void softmax_columns(const SoftmaxBlock& block) {
  constexpr int64_t kStrip = 128;
  const SoftmaxBlock b = block;
  const Exponential exponential(b.scale);
  for (int64_t first = 0; first < b.columns; first += kStrip) {
    const int64_t width = std::min(kStrip, b.columns - first);
    const int64_t vectors = (width + kLanes - 1) / kLanes;
    const auto load = [&](const float* row, int64_t v) HWY_ATTR {
      const float* at = row + first + v * kLanes;
      const int64_t left = width - v * kLanes;
      return left >= kLanes ? hn::LoadU(kFloats, at) : load_first(kFloats, at, left);
    };
    const auto store = [&](FloatVec value, float* row, int64_t v) HWY_ATTR {
      float* at = row + first + v * kLanes;
      const int64_t left = width - v * kLanes;
      left >= kLanes ? hn::StoreU(value, kFloats, at) : store_first(value, kFloats, at, left);
    };
    FloatVec tops[kStrip / kLanes];
    FloatVec sums[kStrip / kLanes];
    for (int64_t v = 0; v < vectors; ++v) tops[v] = splat(-kInfinity), sums[v] = splat(0);
    for (int64_t r = 0; r < b.rows; ++r) {
      for (int64_t v = 0; v < vectors; ++v) {
        tops[v] = hn::Max(tops[v], exponential.ranked(load(b.from + r * b.from_stride, v)));
      }
    }
    for (int64_t v = 0; v < vectors; ++v) tops[v] = exponential.ranked(tops[v]);
    for (int64_t r = 0; r < b.rows; ++r) {
      for (int64_t v = 0; v < vectors; ++v) {
        const FloatVec x = load(b.from + r * b.from_stride, v);
        const FloatVec power = exponential.of(x, tops[v]);
        sums[v] += power;
        store(kLog ? (x - tops[v]) * splat(b.scale) : power, b.to + r * b.to_stride, v);
      }
    }
    for (int64_t v = 0; v < vectors; ++v) sums[v] = kLog ? log(sums[v]) : splat(1) / sums[v];
    for (int64_t r = 0; r < b.rows; ++r) {
      float* y = b.to + r * b.to_stride;
      for (int64_t v = 0; v < vectors; ++v) {
        store(kLog ? load(y, v) - sums[v] : load(y, v) * sums[v], y, v);
      }
    }
  }
}

template <bool kLog, bool kEachRow>
const char* needs(const SoftmaxFamily::Problem& problem) {
  if (problem.log != kLog) return "its own function";
  if (problem.each_row == kEachRow) return nullptr;
  return kEachRow ? "the axis innermost in memory" : "another axis innermost in memory";
}

constexpr Kernel<SoftmaxFamily> kRows[] = {
    {"rows", needs<false, true>, softmax_rows<false>},
    {"columns", needs<false, false>, softmax_columns<false>},
    {"log_rows", needs<true, true>, softmax_rows<true>},
    {"log_columns", needs<true, false>, softmax_columns<true>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(SoftmaxFamily, kRows);
