#include "kernels/normalize/normalize.h"

#include "kernels/streams.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

struct Moments {
  HWY_INLINE StreamVec variance() const { return mean_square - mean * mean; }

  StreamVec mean, mean_square;
};

// Of each row's distances from its center, or without centers of its elements. `outputs` are
// fetched meanwhile, as this pass leaves the way to memory idle.
template <bool kFromCenters, bool kOneRow>
HWY_INLINE Moments moments(const Streams<kOneRow>& streams, const float* const (&x)[kStreams],
                           float* const (&outputs)[kStreams], StreamVec center, StreamVec length) {
  FloatVec centers[kStreams], sums[kStreams], squares[kStreams];
  spread(center, centers);
  SWATH_EACH_STREAM(k) {
    const FloatVec tail = streams.load_tail(k, x[k]);
    sums[k] = hn::IfThenElseZero(streams.fresh(k), kFromCenters ? tail - centers[k] : tail);
    squares[k] = sums[k] * sums[k];
  }
  for (int64_t i = 0; i < streams.body(); i += streams.kStep) {
    SWATH_EACH_STREAM(k) {
      FloatVec value = hn::LoadU(kFloats, x[k] + streams.column(k, i));
      if constexpr (kFromCenters) value -= centers[k];
      __builtin_prefetch(outputs[k] + streams.column(k, i));
      sums[k] += value;
      squares[k] = hn::MulAdd(value, value, squares[k]);
    }
  }
  return {streams.template across<Merge::kSum>(sums) / length,
          streams.template across<Merge::kSum>(squares) / length};
}

template <bool kOneRow>
HWY_NOINLINE void normalize_streams(const NormalizeBlock& block, bool centered) {
  const NormalizeBlock b = block;
  const Streams<kOneRow> streams(b.columns);
  const StreamVec length = for_all_streams(static_cast<float>(b.columns));
  const StreamVec zero = for_all_streams(0);
  for (int64_t first = 0; first < b.rows; first += streams.kRows) {
    const float* x[kStreams];
    float* y[kStreams];
    SWATH_EACH_STREAM(k) {
      x[k] = b.from + streams.row(k, first, b.rows) * b.columns;
      y[k] = b.to + streams.row(k, first, b.rows) * b.columns;
    }
    Moments around = moments<false>(streams, x, y, zero, length);
    if (!centered) around.mean = zero;
    // The variance loses under a bit, unless the mean is large. Such rows are measured again from
    // their mean, and a third time if even its rounding error is large, as in a constant row.
    StreamVec center = zero;
    for (int pass = 0; pass < 2 && centered; ++pass) {
      const auto is_sound = for_all_streams(2) * around.mean * around.mean <= around.variance();
      if (hn::AllTrue(kPerStream, is_sound)) break;
      center += hn::IfThenZeroElse(is_sound, around.mean);
      around = moments<true>(streams, x, y, center, length);
    }
    const StreamVec mean = center + around.mean;
    const StreamVec factor =
        for_all_streams(1) / hn::Sqrt(around.variance() + for_all_streams(b.epsilon));

    // The shifts make up for the digits of the mean that a float has no room for.
    FloatVec means[kStreams], factors[kStreams], shifts[kStreams], tails[kStreams],
        results[kStreams];
    spread(mean, means);
    spread(factor, factors);
    spread((mean - center - around.mean) * factor, shifts);
    SWATH_EACH_STREAM(k) {
      tails[k] =
          hn::MulAdd(hn::MulAdd(streams.load_tail(k, x[k]) - means[k], factors[k], shifts[k]),
                     streams.load_tail(k, b.scale), streams.load_tail(k, b.bias));
    }
    const int64_t ahead = first + 2 * streams.kRows <= b.rows ? streams.kRows * b.columns : 0;
    for (int64_t i = 0; i < streams.body(); i += streams.kStep) {
      SWATH_EACH_STREAM(k) {
        const int64_t at = streams.column(k, i);
        __builtin_prefetch(x[k] + at + ahead);
        results[k] =
            hn::MulAdd(hn::MulAdd(hn::LoadU(kFloats, x[k] + at) - means[k], factors[k], shifts[k]),
                       hn::LoadU(kFloats, b.scale + at), hn::LoadU(kFloats, b.bias + at));
      }
      SWATH_EACH_STREAM(k) hn::StoreU(results[k], kFloats, y[k] + streams.column(k, i));
    }
    SWATH_EACH_STREAM(k) streams.store_tail(k, tails[k], y[k]);
  }
}

// Four rows at a time, if those stay in the first cache from one pass to the next.
template <bool kCentered>
void normalize_rows(const NormalizeBlock& block) {
  (block.columns <= 512 ? normalize_streams<false> : normalize_streams<true>)(block, kCentered);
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
