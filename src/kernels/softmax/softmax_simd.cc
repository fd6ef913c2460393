#include "kernels/softmax/softmax.h"

#include <cmath>

#include "kernels/simd_math.h"
#include "kernels/streams.h"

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
    return exp2_of_negative((x - top) * to_base_two_);
  }

 private:
  FloatVec sign_, to_base_two_;
};

// For the logarithm, the top elements' powers are counted apart from the others, which may be too
// small to change a sum that holds a 1.
template <bool kLog>
HWY_INLINE void add_power(FloatVec power, FloatVec& sum, FloatVec& ones) {
  if constexpr (kLog) {
    const FloatVec one = hn::IfThenElseZero(power == splat(1), power);
    ones += one;
    power -= one;
  }
  sum += power;
}

HWY_INLINE FloatVec log_of_one_plus(FloatVec x) {
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), log1p_near_zero(x), log(x + splat(1)));
}

// Four rows of up to this length stay in the first cache, with their powers, from pass to pass.
constexpr int64_t kShortRow = 512;

template <bool kOneRow>
HWY_INLINE StreamVec find_tops(const Streams<kOneRow>& streams, const float* const (&x)[kStreams],
                               const Exponential& exponential) {
  FloatVec tops[kStreams];
  SWATH_EACH_STREAM(k) {
    tops[k] = hn::IfThenElse(streams.fresh(k), exponential.ranked(streams.load_tail(k, x[k])),
                             splat(-kInfinity));
  }
  for (int64_t i = 0; i < streams.body(); i += streams.kStep) {
    SWATH_EACH_STREAM(k) {
      tops[k] =
          hn::Max(tops[k], exponential.ranked(hn::LoadU(kFloats, x[k] + streams.column(k, i))));
    }
  }
  return streams.template across<Merge::kMax>(tops);
}

template <bool kLog, bool kOneRow>
HWY_NOINLINE void softmax_streams(const SoftmaxBlock& block) {
  constexpr int64_t kSection = 256 * Streams<kOneRow>::kStep;
  const SoftmaxBlock b = block;
  const Streams<kOneRow> streams(b.columns);
  const Exponential exponential(b.scale);
  // Short rows are seldom aligned, so their powers wait here and not in the output.
  HWY_ALIGN float aligned_powers[kStreams][kOneRow ? 1 : kShortRow + kLanes];
  for (int64_t first = 0; first < b.rows; first += streams.kRows) {
    const float* x[kStreams];
    float* y[kStreams];
    float* powers[kStreams];
    SWATH_EACH_STREAM(k) {
      x[k] = b.from + streams.row(k, first, b.rows) * b.from_stride;
      y[k] = b.to + streams.row(k, first, b.rows) * b.to_stride;
      powers[k] = kOneRow ? y[k] : aligned_powers[k];
    }
    const StreamVec top = find_tops(streams, x, exponential);

    FloatVec tops[kStreams], tails[kStreams], sums[kStreams], ones[kStreams], step[kStreams];
    spread(top, tops);
    SWATH_EACH_STREAM(k) {
      tops[k] = exponential.ranked(tops[k]);
      const FloatVec tail = streams.load_tail(k, x[k]);
      const FloatVec power = exponential.of(tail, tops[k]);
      tails[k] = kLog ? tail : power;
      sums[k] = ones[k] = splat(0);
      add_power<kLog>(hn::IfThenElseZero(streams.fresh(k), power), sums[k], ones[k]);
    }
    // This pass is all arithmetic, so the output and the next rows are fetched meanwhile.
    const int64_t ahead = first + 2 * streams.kRows <= b.rows ? streams.kRows * b.from_stride : 0;
    StreamVec sum = for_all_streams(0);
    int64_t i = 0;
    // Summing by sections keeps a row as long as a vocabulary accurate.
    do {
      for (const int64_t end = std::min(streams.body(), i + kSection); i < end;
           i += streams.kStep) {
        SWATH_EACH_STREAM(k) {
          const int64_t at = streams.column(k, i);
          __builtin_prefetch(x[k] + at + ahead, 0, kOneRow ? 2 : 3);
          if constexpr (!kOneRow) __builtin_prefetch(y[k] + at);
          step[k] = exponential.of(hn::LoadU(kFloats, x[k] + at), tops[k]);
          add_power<kLog>(step[k], sums[k], ones[k]);
        }
        if constexpr (!kLog) {
          SWATH_EACH_STREAM(k) hn::StoreU(step[k], kFloats, powers[k] + streams.column(k, i));
        }
      }
      sum += streams.template across<Merge::kSum>(sums);
      SWATH_EACH_STREAM(k) sums[k] = splat(0);
    } while (i < streams.body());

    if constexpr (kLog) {
      spread(sum + (streams.template across<Merge::kSum>(ones) - for_all_streams(1)), sums);
      SWATH_EACH_STREAM(k) sums[k] = log_of_one_plus(sums[k]);
    } else {
      spread(for_all_streams(1) / sum, sums);
    }
    const auto finished = [&](FloatVec value, int k) HWY_ATTR {
      return kLog ? hn::MulSub(value - tops[k], splat(b.scale), sums[k]) : value * sums[k];
    };
    for (i = 0; i < streams.body(); i += streams.kStep) {
      SWATH_EACH_STREAM(k) {
        step[k] = finished(hn::LoadU(kFloats, (kLog ? x[k] : powers[k]) + streams.column(k, i)), k);
      }
      SWATH_EACH_STREAM(k) hn::StoreU(step[k], kFloats, y[k] + streams.column(k, i));
    }
    SWATH_EACH_STREAM(k) streams.store_tail(k, finished(tails[k], k), y[k]);
  }
}

template <bool kLog>
void softmax_rows(const SoftmaxBlock& block) {
  (block.columns <= kShortRow ? softmax_streams<kLog, false> : softmax_streams<kLog, true>)(block);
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
    FloatVec ones[kStrip / kLanes];
    for (int64_t v = 0; v < vectors; ++v) tops[v] = splat(-kInfinity), sums[v] = ones[v] = splat(0);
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
        add_power<kLog>(power, sums[v], ones[v]);
        store(kLog ? (x - tops[v]) * splat(b.scale) : power, b.to + r * b.to_stride, v);
      }
    }
    for (int64_t v = 0; v < vectors; ++v) {
      sums[v] = kLog ? log_of_one_plus(sums[v] + (ones[v] - splat(1))) : splat(1) / sums[v];
    }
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
