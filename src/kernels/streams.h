// Four streams of vectors that go through a pass together. Their chains of arithmetic overlap, and
// one step across lanes serves them all.
#pragma once

#include <algorithm>

#include "kernels/row_walk.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

inline constexpr int kStreams = 4;

// One number for each stream.
using PerStream = hn::FixedTag<float, kStreams>;
using StreamVec = hn::Vec<PerStream>;
inline constexpr PerStream kPerStream;

HWY_INLINE StreamVec for_all_streams(float value) { return hn::Set(kPerStream, value); }

enum class Merge : bool { kSum, kMax };

template <Merge kMerge, class V>
HWY_INLINE V merge(V a, V b) {
  return kMerge == Merge::kSum ? a + b : hn::Max(a, b);
}

template <Merge kMerge, class D>
HWY_INLINE hn::Vec<D> merge_interleaved(D d, hn::Vec<D> a, hn::Vec<D> b) {
  return merge<kMerge>(hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
}

template <Merge kMerge, class D>
HWY_INLINE StreamVec merge_blocks(D, hn::Vec<D> x) {
  if constexpr (kLanesOf<D> == kStreams) {
    return x;
  } else {
    const hn::Half<D> half;
    return merge_blocks<kMerge>(half,
                                merge<kMerge>(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

// The streams are four short rows, or else take turns along one row of at least a vector. As in
// `RowWalk`, each is a body and then a tail. Where rows run out the last is repeated, so to work in
// place load all four vectors of a step before storing any.
template <bool kOneRow>
class Streams {
 public:
  static constexpr int64_t kRows = kOneRow ? 1 : kStreams;
  static constexpr int64_t kStep = kOneRow ? kStreams * kLanes : kLanes;

  HWY_INLINE explicit Streams(int64_t length) : walk_(length), body_((length - 1) & -kStep) {}

  // Steps start at the multiples of `kStep` below this.
  HWY_INLINE int64_t body() const { return body_; }
  HWY_INLINE static int64_t column(int stream, int64_t step) {
    return kOneRow ? step + stream * kLanes : step;
  }
  HWY_INLINE static int64_t row(int stream, int64_t first, int64_t rows) {
    return kOneRow ? first : std::min(first + stream, rows - 1);
  }

  HWY_INLINE FloatVec load_tail(int stream, const float* row) const {
    return kOneRow ? hn::LoadU(kFloats, row + tail_start(stream)) : walk_.load_tail(row);
  }
  HWY_INLINE void store_tail(int stream, FloatVec tail, float* row) const {
    kOneRow ? hn::StoreU(tail, kFloats, row + tail_start(stream)) : walk_.store_tail(tail, row);
  }
  // The tail's lanes that nothing else covers.
  HWY_INLINE hn::Mask<Floats> fresh(int stream) const {
    const int64_t covered = std::min<int64_t>(column(stream, body_) - tail_start(stream), kLanes);
    return kOneRow ? hn::Not(hn::FirstN(kFloats, covered)) : walk_.fresh();
  }

  // For each stream, the merger of all the lanes of its row. The order is the same for every row.
  template <Merge kMerge>
  HWY_INLINE static StreamVec across(const FloatVec (&x)[kStreams]) {
    const hn::Repartition<uint64_t, Floats> pairs;
    FloatVec ab, cd;
    if constexpr (kOneRow) {
      const FloatVec all = merge<kMerge>(merge<kMerge>(x[0], x[1]), merge<kMerge>(x[2], x[3]));
      ab = cd = merge_interleaved<kMerge>(kFloats, all, all);
    } else {
      ab = merge_interleaved<kMerge>(kFloats, x[0], x[1]);
      cd = merge_interleaved<kMerge>(kFloats, x[2], x[3]);
    }
    const auto first = hn::BitCast(pairs, ab), second = hn::BitCast(pairs, cd);
    return merge_blocks<kMerge>(
        kFloats, merge<kMerge>(hn::BitCast(kFloats, hn::InterleaveLower(pairs, first, second)),
                               hn::BitCast(kFloats, hn::InterleaveUpper(pairs, first, second))));
  }

 private:
  HWY_INLINE int64_t tail_start(int stream) const {
    return std::min(column(stream, body_), walk_.length - kLanes);
  }

  RowWalk walk_;
  int64_t body_;
};

// Fills each stream's vector with its number.
HWY_INLINE void spread(StreamVec numbers, FloatVec (&vectors)[kStreams]) {
  HWY_ALIGN float lanes[kStreams];
  hn::Store(numbers, kPerStream, lanes);
  SWATH_UNROLL for (int k = 0; k < kStreams; ++k) vectors[k] = splat(lanes[k]);
}

#define SWATH_EACH_STREAM(k) SWATH_UNROLL for (int k = 0; k < kStreams; ++k)

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
