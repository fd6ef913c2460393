#include "kernels/filter/filter3x3.h"

#include "kernels/filter/byte_stores.h"
#include "kernels/opaque.h"
#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using enum ThreeTaps;

// The CPU does not fetch ahead by itself in so many rows at once.
constexpr int64_t kFetchAheadBytes = 256;

// `outer` and `inner` are Scharr's weights.
template <ThreeTaps kTaps, class Vec>
HWY_INLINE Vec weigh(Vec first, Vec middle, Vec last, Vec outer, Vec inner) {
  if constexpr (kTaps == kEven) return (first + middle) + last;
  if constexpr (kTaps == kBinomial) return (first + middle) + (middle + last);
  if constexpr (kTaps == kScharr) return outer * (first + last) + inner * middle;
  return last - first;
}

// Goes down `kCount` vectors from element `i` on, so that each row is summed across only once.
template <ThreeTaps kY, ThreeTaps kX, class From, class To, int kCount, class D>
HWY_INLINE void filter_strip(D d, const Filter3x3Rows& image, int64_t left, int64_t i,
                             int64_t right) {
  constexpr int64_t kStep = kLanesOf<D>;
  // The compiler would turn a known factor into several shifts and additions.
  const hn::Vec<D> outer = hn::Set(d, opaque(3)), inner = hn::Set(d, opaque(10));
  const auto across = [&](int64_t y, int v) SWATH_INLINE_LAMBDA {
    const From* row = reinterpret_cast<const From*>(image.rows[y]) + v * kStep;
    return weigh<kX>(load_widened(d, row + left), load_widened(d, row + i),
                     load_widened(d, row + right), outer, inner);
  };
  hn::Vec<D> upper[kCount], middle[kCount], sums[kCount];
  SWATH_UNROLL for (int v = 0; v < kCount; ++v) upper[v] = across(0, v), middle[v] = across(1, v);
  for (int64_t y = 0; y < image.count; ++y) {
    To* to = reinterpret_cast<To*>(image.to + y * image.to_stride) + i;
    if constexpr (kCount > 1) {
      prefetch(reinterpret_cast<const char*>(to) + kFetchAheadBytes, kCount * kStep * sizeof(To));
      prefetch(image.rows[y + 2] + i * sizeof(From) + kFetchAheadBytes,
               kCount * kStep * sizeof(From));
    }
    SWATH_UNROLL for (int v = 0; v < kCount; ++v) {
      const hn::Vec<D> lower = across(y + 2, v);
      sums[v] = weigh<kY>(upper[v], middle[v], lower, outer, inner);
      upper[v] = middle[v];
      middle[v] = lower;
      if constexpr (std::is_same_v<To, uint8_t>) {
        // Both reciprocals round every sum of bytes exactly.
        sums[v] = hn::MulFixedPoint15(sums[v], hn::Set(d, kX == kEven ? 3641 : 2048));
      } else {
        hn::StoreU(sums[v], d, to + v * kStep);
      }
    }
    if constexpr (std::is_same_v<To, uint8_t> && kCount == 1) {
      *to = static_cast<uint8_t>(hn::GetLane(sums[0]));
    } else if constexpr (std::is_same_v<To, uint8_t>) {
      SWATH_UNROLL for (int v = 0; v < kCount; v += 2) {
        store_as_bytes(sums[v], sums[v + 1], to + v * kStep);
      }
    }
  }
}

template <class Vec>
struct Sorted {
  HWY_INLINE Sorted(Vec a, Vec b, Vec c)
      : low(hn::Min(hn::Min(a, b), c)),
        middle(hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c))),
        high(hn::Max(hn::Max(a, b), c)) {}

  Vec low, middle, high;
};

// As `filter_strip`, with each row sorted across only once. The compiler drops what is not picked.
template <ThreeTaps kPick, int kCount, class D>
HWY_INLINE void pick_strip(D d, const Filter3x3Rows& image, int64_t left, int64_t i,
                           int64_t right) {
  using Three = Sorted<hn::Vec<D>>;
  for (int64_t at = 0; at < kCount * kLanesOf<D>; at += kLanesOf<D>) {
    const auto across = [&](int64_t y) SWATH_INLINE_LAMBDA {
      const uint8_t* row = reinterpret_cast<const uint8_t*>(image.rows[y]) + at;
      if constexpr (kCount > 1) __builtin_prefetch(row + i + kFetchAheadBytes);
      return Three(hn::LoadU(d, row + left), hn::LoadU(d, row + i), hn::LoadU(d, row + right));
    };
    Three upper = across(0), middle = across(1);
    _Pragma("GCC unroll 2") for (int64_t y = 0; y < image.count; ++y) {
      const Three lower = across(y + 2);
      const Three lows(upper.low, middle.low, lower.low),
          highs(upper.high, middle.high, lower.high);
      const Three middles(upper.middle, middle.middle, lower.middle);
      uint8_t* to = reinterpret_cast<uint8_t*>(image.to + y * image.to_stride) + i + at;
      if constexpr (kCount > 1) __builtin_prefetch(to + kFetchAheadBytes);
      hn::StoreU(kPick == kLeast      ? lows.low
                 : kPick == kGreatest ? highs.high
                                      : Three(lows.high, middles.middle, highs.low).middle,
                 d, to);
      upper = middle;
      middle = lower;
    }
  }
}

template <ThreeTaps kY, ThreeTaps kX, class From, class To>
void filter3x3(const Filter3x3Rows& given) {
  constexpr bool kPicks = kY >= kLeast;
  using Lane = std::conditional_t<std::is_same_v<From, float> || kPicks, From, int16_t>;
  const hn::ScalableTag<Lane> d;
  constexpr int kVectors = kPicks ? 2 : 4;
  constexpr int64_t kBlock = kVectors * kLanesOf<decltype(d)>;
  const Filter3x3Rows image = given;  // stores cannot alias a copy
  const int64_t channels = image.channels, inner_end = image.length - channels;
  const auto strip = [&]<class D>(D lanes, int64_t left, int64_t i, int64_t right)
                         SWATH_INLINE_LAMBDA {
                           constexpr int kCount = kLanesOf < D >> 1 ? kVectors : 1;
                           if constexpr (kPicks) {
                             pick_strip<kY, kCount>(lanes, image, left, i, right);
                           } else {
                             filter_strip<kY, kX, From, To, kCount>(lanes, image, left, i, right);
                           }
                         };
  const bool has_block = inner_end - channels >= kBlock;
  // The first and the last pixel go one sample at a time, as does a row without a whole block.
  for (int64_t i = 0; i < image.length; ++i) {
    if (has_block && i == channels) {
      // Blocks after the first start where the output is aligned.
      const auto misfit = static_cast<int64_t>(reinterpret_cast<uintptr_t>(image.to) / sizeof(To));
      for (const int64_t last = inner_end - kBlock;;
           i = std::min(i + kBlock - ((misfit + i) & (kBlock - 1)), last)) {
        strip(d, i - channels, i, i + channels);
        if (i == last) break;
      }
      i = inner_end;
    }
    strip(hn::CappedTag<Lane, 1>(), i < channels ? image.left + i : i - channels, i,
          i < inner_end ? i + channels : image.right + i - inner_end);
  }
}

template <ThreeTaps kY, ThreeTaps kX, class From, class To>
constexpr Kernel<Filter3x3Family> row(const char* name) {
  constexpr Filter3x3Family::Problem kProblem{kY, kX, dtype_of<From>(), dtype_of<To>()};
  return {name, accepts_only<kProblem>, filter3x3<kY, kX, From, To>};
}

constexpr Kernel<Filter3x3Family> kRows[] = {
    row<kEven, kEven, uint8_t, uint8_t>("box_u8"),
    row<kBinomial, kBinomial, uint8_t, uint8_t>("gaussian_u8"),
    row<kBinomial, kSlope, uint8_t, int16_t>("sobel_x_u8"),
    row<kSlope, kBinomial, uint8_t, int16_t>("sobel_y_u8"),
    row<kScharr, kSlope, uint8_t, int16_t>("scharr_x_u8"),
    row<kSlope, kScharr, uint8_t, int16_t>("scharr_y_u8"),
    row<kBinomial, kSlope, float, float>("sobel_x_f32"),
    row<kSlope, kBinomial, float, float>("sobel_y_f32"),
    row<kScharr, kSlope, float, float>("scharr_x_f32"),
    row<kSlope, kScharr, float, float>("scharr_y_f32"),
    row<kLeast, kLeast, uint8_t, uint8_t>("erode_u8"),
    row<kMedian, kMedian, uint8_t, uint8_t>("median_u8"),
    row<kGreatest, kGreatest, uint8_t, uint8_t>("dilate_u8"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(Filter3x3Family, kRows);
