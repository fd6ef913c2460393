#include "kernels/resize/resize.h"

#include <limits>

#include "kernels/levels.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Arithmetic = ResizeFamily::Arithmetic;

// Across narrow pixels, each 128-bit block holds the same window of another row. Loads limit the
// speed, so vectors of more than two blocks would gain nothing.
using Block = hn::Full128<uint8_t>;
using Blocks = hn::CappedTag<uint8_t, 2 * kResizeWindowBytes>;
constexpr int kRowsPerVector = kLanesOf<Blocks> / kResizeWindowBytes;
constexpr int kRowVectors = kResizeRowsAtOnce / kRowsPerVector;

template <class T = uint8_t>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <class T = uint8_t>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

// Piece `i` of the vector, `kBytes` long, goes to `to + i * stride`.
template <int kBytes, class D>
HWY_INLINE void store_pieces(hn::Vec<D> value, D d, std::byte* to, int64_t stride) {
  if constexpr (kLanesOf<D> == kBytes) {
    hn::StoreU(value, d, as(to));
  } else {
    const hn::Half<D> half;
    store_pieces<kBytes>(hn::LowerHalf(half, value), half, to, stride);
    store_pieces<kBytes>(hn::UpperHalf(half, value), half, to + kLanesOf<D> / kBytes / 2 * stride,
                         stride);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> repeat_lane_weights(D d, const uint32_t* weights) {
  return hn::BitCast(d, hn::LoadDup128(hn::Repartition<uint32_t, D>(), weights));
}

template <class D>
HWY_INLINE hn::Vec<D> repeat_weight(D d, uint32_t weight) {
  return hn::BitCast(d, hn::Set(hn::Repartition<uint32_t, D>(), weight));
}

// Sums of products of int16 pairs, in the two registers that Arm needs for them.
template <class D32>
struct PairSums {
  HWY_INLINE PairSums() : first(hn::Zero(D32())), second(first) {}

  template <class V>
  HWY_INLINE void add(V pairs, V weights) {
    first = hn::ReorderWidenMulAccumulate(D32(), pairs, weights, first, second);
  }

  template <int kBits>
  HWY_INLINE hn::Vec<D32> rounded() const {
    return hn::ShiftRight<kBits>(hn::RearrangeToOddPlusEven(first, second) +
                                 hn::Set(D32(), 1 << (kBits - 1)));
  }

  hn::Vec<D32> first, second;
};

void pick_narrow(const ResizeAcross& across) {
  const ResizeAcross job = across;
  const Block d;
  const auto picked = [&](const ResizeWindow& window) HWY_ATTR {
    return hn::TableLookupBytesOr0(hn::LoadU(d, as(job.from[0] + window.from)),
                                   hn::LoadU(d, window.order));
  };
  const ResizeWindow* window = job.windows.data();
  const ResizeWindow* const end = window + job.windows.size();
  const ResizeWindow* whole = end;
  while (whole > window && whole[-1].to + kResizeWindowBytes > job.to_stride) --whole;
  _Pragma("GCC unroll 4") for (; window < whole; ++window) {
    hn::StoreU(picked(*window), d, as(job.to + window->to));
  }
  for (; window < end; ++window) {
    store_first(picked(*window), d, as(job.to + window->to), job.to_stride - window->to);
  }
}

template <class D>
HWY_INLINE void pick_pixels(D d, const ResizeAcross& job) {
  const int64_t bytes = job.pixel_bytes;
  const int64_t last = bytes - kLanesOf<D>;
  const uint8_t* const row = as(job.from[0]);
  uint8_t* to = as(job.to);
  for (const TapSpan& span : job.spans) {
    const uint8_t* from = row + span.first * bytes;
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < last; i += kLanesOf<D>) {
      hn::StoreU(hn::LoadU(d, from + i), d, to + i);
    }
    hn::StoreU(hn::LoadU(d, from + last), d, to + last);
    to += bytes;
  }
}

void pick_wide(const ResizeAcross& job) {
  const hn::ScalableTag<uint8_t> d;
  if (job.pixel_bytes >= kLanesOf<decltype(d)>) return pick_pixels(d, job);
  pick_pixels(Block(), job);
}

// A pair of bytes is a 16-bit lane already. Returns how many of `pixels` it has written.
HWY_INLINE int64_t halve_grey(const std::byte* upper, const std::byte* lower, std::byte* to,
                              int64_t pixels) {
  const hn::ScalableTag<uint16_t> d;
  const hn::Rebind<uint8_t, decltype(d)> d8;
  int64_t i = 0;
  for (; i + kLanesOf<decltype(d)> <= pixels; i += kLanesOf<decltype(d)>) {
    auto sum = hn::Set(d, 2);
    SWATH_UNROLL for (int row = 0; row < 2; ++row) {
      const uint8_t* from = as(row == 0 ? upper : lower) + 2 * i;
      const auto pairs = hn::BitCast(d, hn::LoadU(hn::ScalableTag<uint8_t>(), from));
      sum = sum + (pairs & hn::Set(d, 255)) + hn::ShiftRight<8>(pairs);
    }
    hn::StoreU(hn::TruncateTo(d8, hn::ShiftRight<2>(sum)), d8, as(to) + i);
  }
  return i;
}

// Each block shuffles the left pixels of as many pairs as it holds into lanes of type `Sum`. The
// right pixels are the same shuffle of a load one pixel on.
template <class T, class Sum>
void halve(const ResizeAcross& across) {
  const ResizeAcross job = across;
  const Blocks d8;
  const hn::Repartition<Sum, Blocks> d;
  const hn::Rebind<T, decltype(d)> stored;
  constexpr int64_t kStoredBytes = kResizeWindowBytes / sizeof(Sum) * sizeof(T);
  const auto pixel = static_cast<int>(job.pixel_bytes);
  const int pairs = std::min<int>((kResizeWindowBytes / pixel + 1) / 2, kStoredBytes / pixel);
  const int64_t done_per_block = pairs * pixel;
  uint8_t lanes[kResizeWindowBytes];
  std::memset(lanes, ResizeWindow::kZero, sizeof lanes);
  for (int pair = 0, i = 0; pair < pairs; ++pair) {
    for (int byte = 0; byte < pixel; ++byte, ++i) {
      lanes[i / sizeof(T) * sizeof(Sum) + i % sizeof(T)] = 2 * pair * pixel + byte;
    }
  }
  const auto order = hn::LoadDup128(d8, lanes);
  const std::byte* const upper = job.from[0] + job.spans[0].first * job.pixel_bytes;
  const std::byte* const lower = job.from[1] + job.spans[0].first * job.pixel_bytes;

  const auto write = [&](int64_t done, std::byte * to) HWY_ATTR __attribute__((always_inline)) {
    const auto pixels = [&](const std::byte* row) HWY_ATTR {
      const std::byte* blocks[] = {row, row + 2 * done_per_block};
      return hn::BitCast(d, hn::TableLookupBytesOr0(load_blocks(d8, blocks, 2 * done), order));
    };
    const auto sum =
        (pixels(upper) + pixels(upper + pixel)) + (pixels(lower) + pixels(lower + pixel));
    const hn::Repartition<uint8_t, decltype(stored)> bytes;
    if constexpr (std::is_integral_v<T>) {
      const auto mean = hn::DemoteTo(stored, hn::ShiftRight<2>(sum + hn::Set(d, 2)));
      store_pieces<kStoredBytes>(hn::BitCast(bytes, mean), bytes, to, done_per_block);
    } else {
      store_pieces<kStoredBytes>(hn::BitCast(bytes, sum * hn::Set(d, 0.25F)), bytes, to,
                                 done_per_block);
    }
  };
  const int64_t step = kRowsPerVector * done_per_block;
  int64_t done = sizeof(T) == 1 && pixel == 1 ? halve_grey(upper, lower, job.to, job.to_stride) : 0;
  for (; done + kLanesOf<Blocks> <= job.to_stride; done += step) write(done, job.to + done);
  std::byte rest[2 * kLanesOf<Blocks>];
  for (int64_t i = 0; done + i < job.to_stride; i += step) write(done + i, rest + i);
  std::memcpy(job.to + done, rest, job.to_stride - done);
}

// `kSteps` is 0 for any number.
template <int kSteps>
HWY_INLINE void fixed_windows(const ResizeAcross job) {
  const Blocks d8;
  const hn::Repartition<int16_t, Blocks> d16;
  using Sums = PairSums<hn::Repartition<int32_t, Blocks>>;
  constexpr int kShift = kResizeWeightBits - kResizeRowBits;
  const auto low = hn::Set(d16, job.saturates ? 0 : INT16_MIN);
  const auto high = hn::Set(d16, job.saturates ? 255 << kResizeRowBits : INT16_MAX);
  const int64_t steps = kSteps > 0 ? kSteps : job.steps;
  const uint32_t* weights = job.weights;
  for (const ResizeWindow& window : job.windows) {
    const auto order = hn::LoadDup128(d8, window.order);
    Sums sums[kRowVectors];
    _Pragma("GCC unroll 2") for (int64_t step = 0; step < steps; ++step) {
      const int64_t at = window.from + 2 * step * job.pixel_bytes;
      const auto weight = repeat_lane_weights(d16, weights);
      weights += kResizeWindowLanes;
      SWATH_UNROLL for (int v = 0; v < kRowVectors; ++v) {
        // Packing two vectors alternates their blocks, so they take alternate rows.
        const std::byte* rows[] = {job.from[v], job.from[(v + 2) % kResizeRowsAtOnce]};
        const auto pairs = hn::TableLookupBytesOr0(load_blocks(d8, rows, at), order);
        sums[v].add(hn::BitCast(d16, pairs), weight);
      }
    }
    std::byte* const to = job.to + window.to;
    SWATH_UNROLL for (int v = 0; v < kRowVectors; v += 2) {
      const auto packed = hn::ReorderDemote2To(d16, sums[v].template rounded<kShift>(),
                                               sums[v + 1].template rounded<kShift>());
      store_pieces<8>(hn::BitCast(d8, hn::Min(hn::Max(packed, low), high)), d8,
                      to + v * job.to_stride, job.to_stride);
    }
  }
}

void fixed_across(const ResizeAcross& job) {
  if (job.steps == 1) return fixed_windows<1>(job);
  if (job.steps == 2) return fixed_windows<2>(job);
  fixed_windows<0>(job);
}

// Each load serves two steps, so here the widest vectors pay.
void fixed_across_long(const ResizeAcross& across) {
  const ResizeAcross job = across;
  using Bytes = hn::CappedTag<uint8_t, kResizeRowsAtOnce * kResizeWindowBytes>;
  constexpr int kRows = kLanesOf<Bytes> / kResizeWindowBytes;
  constexpr int kVectors = kResizeRowsAtOnce / kRows;
  const Bytes d8;
  const hn::Repartition<int16_t, Bytes> d16;
  const hn::Half<Bytes> half8;
  const hn::Half<decltype(d16)> half16;
  const auto low = hn::Set(half16, job.saturates ? 0 : INT16_MIN);
  const auto high = hn::Set(half16, job.saturates ? 255 << kResizeRowBits : INT16_MAX);
  const auto one_step = hn::Set(d8, static_cast<uint8_t>(2 * job.pixel_bytes));
  const uint32_t* weights = job.weights;
  for (const ResizeWindow& window : job.windows) {
    const auto order = hn::LoadDup128(d8, window.order);
    PairSums<hn::Repartition<int32_t, Bytes>> sums[kVectors];
    const auto add_steps = [&](int64_t at, int steps) HWY_ATTR __attribute__((always_inline)) {
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto bytes = load_blocks(d8, job.from + v * kRows, at);
        SWATH_UNROLL for (int i = 0; i < steps; ++i) {
          const auto pairs = hn::TableLookupBytesOr0(bytes, i == 0 ? order : order + one_step);
          sums[v].add(hn::BitCast(d16, pairs),
                      repeat_lane_weights(d16, weights + i * kResizeWindowLanes));
        }
      }
      weights += steps * kResizeWindowLanes;
    };
    int64_t at = window.from;
    for (int64_t left = job.steps; left > 1; left -= 2, at += 4 * job.pixel_bytes) add_steps(at, 2);
    if (job.steps % 2 != 0) add_steps(at, 1);
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const auto packed =
          hn::DemoteTo(half16, sums[v].template rounded<kResizeWeightBits - kResizeRowBits>());
      store_pieces<8>(hn::BitCast(half8, hn::Min(hn::Max(packed, low), high)), half8,
                      job.to + window.to + v * kRows * job.to_stride, job.to_stride);
    }
  }
}

template <int kSteps>
HWY_INLINE void fixed_rows(const ResizeDown& job) {
  using Shorts = hn::ScalableTag<int16_t>;
  const Shorts d16;
  const hn::Rebind<uint8_t, Shorts> d8;
  constexpr int kShift = kResizeWeightBits + kResizeRowBits;
  constexpr int kWidth = kLanesOf<Shorts>;
  // Copies that the stores cannot alias stay in registers.
  const std::byte* own_rows[2 * kSteps + 1];
  uint32_t own_weights[kSteps + 1];
  std::copy_n(job.rows, 2 * kSteps, own_rows);
  std::copy_n(job.weights, kSteps, own_weights);
  const std::byte* const* rows = kSteps > 0 ? own_rows : job.rows;
  const uint32_t* weights = kSteps > 0 ? own_weights : job.weights;
  const int64_t steps = kSteps > 0 ? kSteps : job.steps;

  const auto levels = [&](int64_t i) HWY_ATTR __attribute__((always_inline)) {
    PairSums<hn::Repartition<int32_t, Shorts>> lower, upper;
    _Pragma("GCC unroll 2") for (int64_t step = 0; step < steps; ++step) {
      const auto a = hn::LoadU(d16, as<int16_t>(rows[2 * step]) + i);
      const auto b = hn::LoadU(d16, as<int16_t>(rows[2 * step + 1]) + i);
      const auto weight = repeat_weight(d16, weights[step]);
      lower.add(hn::InterleaveLower(d16, a, b), weight);
      upper.add(hn::InterleaveUpper(d16, a, b), weight);
    }
    return hn::DemoteTo(
        d8, hn::ReorderDemote2To(d16, lower.rounded<kShift>(), upper.rounded<kShift>()));
  };
  uint8_t* const to = as(job.to);
  const int64_t last = job.elements - kWidth;
  if (last < 0) return store_first(levels(0), d8, to, job.elements);
  for (int64_t i = 0; i < last; i += kWidth) hn::StoreU(levels(i), d8, to + i);
  hn::StoreU(levels(last), d8, to + last);
}

void fixed_down(const ResizeDown& job) {
  if (job.steps == 1) return fixed_rows<1>(job);
  if (job.steps == 2) return fixed_rows<2>(job);
  fixed_rows<0>(job);
}

// Cuts the first pass off at the range of an integer type, if the job asks for that.
template <class T, class D>
class Saturation {
 public:
  HWY_INLINE explicit Saturation(bool on)
      : low_(hn::Set(D(), on ? 0 : -kLargest)),
        high_(hn::Set(D(), on ? std::numeric_limits<T>::max() : kLargest)) {}

  HWY_INLINE hn::Vec<D> operator()(hn::Vec<D> value) const {
    return std::is_integral_v<T> ? hn::Min(hn::Max(value, low_), high_) : value;
  }

 private:
  static constexpr float kLargest = std::numeric_limits<float>::max();

  hn::Vec<D> low_, high_;
};

template <class T, int kSteps>
HWY_INLINE void float_windows(const ResizeAcross job) {
  const Blocks d8;
  const hn::Repartition<float, Blocks> d;
  const hn::Repartition<int32_t, Blocks> d32;
  const Saturation<T, decltype(d)> saturated(job.saturates);
  const int64_t steps = kSteps > 0 ? kSteps : job.steps;
  const uint32_t* weights = job.weights;
  for (const ResizeWindow& window : job.windows) {
    const auto order = hn::LoadDup128(d8, window.order);
    hn::Vec<decltype(d)> sums[kRowVectors];
    SWATH_UNROLL for (auto& sum : sums) sum = hn::Zero(d);
    _Pragma("GCC unroll 2") for (int64_t step = 0; step < steps; ++step) {
      const auto weight = repeat_lane_weights(d, weights);
      weights += kResizeWindowLanes;
      // A lane that has run out of taps shuffles in zeros: what lies there may be NaN.
      const auto spent = hn::BitCast(d8, hn::VecFromMask(d, weight == hn::Zero(d)));
      const auto live_order = std::is_integral_v<T> ? order : order | spent;
      const int64_t at = window.from + step * job.pixel_bytes;
      SWATH_UNROLL for (int v = 0; v < kRowVectors; ++v) {
        const auto lanes =
            hn::TableLookupBytesOr0(load_blocks(d8, job.from + v * kRowsPerVector, at), live_order);
        const auto values = std::is_integral_v<T> ? hn::ConvertTo(d, hn::BitCast(d32, lanes))
                                                  : hn::BitCast(d, lanes);
        sums[v] = sums[v] + values * weight;
      }
    }
    std::byte* const to = job.to + window.to;
    SWATH_UNROLL for (int v = 0; v < kRowVectors; ++v) {
      store_pieces<kResizeWindowBytes>(hn::BitCast(d8, saturated(sums[v])), d8,
                                       to + v * kRowsPerVector * job.to_stride, job.to_stride);
    }
  }
}

template <class T>
void float_across_narrow(const ResizeAcross& job) {
  if (job.steps == 2) return float_windows<T, 2>(job);
  float_windows<T, 0>(job);
}

// Weighted sums of `kVectors` vectors from each of `taps` places.
template <class T, int kVectors, class Place>
HWY_INLINE void weigh(const Place& place, const uint32_t* weights, int64_t taps, int64_t at,
                      FloatVec (&sums)[kVectors]) {
  const hn::Rebind<T, Floats> d;
  SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
    sums[v] = levels_to_floats(hn::LoadU(d, place(0) + at + v * kLanes)) *
              repeat_weight(kFloats, weights[0]);
  }
  for (int64_t tap = 1; tap < taps; ++tap) {
    const FloatVec weight = repeat_weight(kFloats, weights[tap]);
    const T* from = place(tap) + at;
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[v] = sums[v] + levels_to_floats(hn::LoadU(d, from + v * kLanes)) * weight;
    }
  }
}

constexpr int kFloatVectors = 4;

template <class T>
void float_across_wide(const ResizeAcross& across) {
  const ResizeAcross job = across;
  const int64_t channels = job.pixel_bytes / static_cast<int64_t>(sizeof(T));
  const Saturation<T, Floats> saturated(job.saturates);
  const uint32_t* weights = job.weights;
  float* to = as<float>(job.to);
  for (const TapSpan span : job.spans) {
    const T* first = as<T>(job.from[0]) + span.first * channels;
    const auto pixel = [&](int64_t tap) { return first + tap * channels; };
    int64_t i = 0;
    for (; i + kFloatVectors * kLanes <= channels; i += kFloatVectors * kLanes) {
      FloatVec sums[kFloatVectors];
      weigh<T>(pixel, weights, span.count, i, sums);
      SWATH_UNROLL for (int v = 0; v < kFloatVectors; ++v) {
        hn::StoreU(saturated(sums[v]), kFloats, to + i + v * kLanes);
      }
    }
    for (; i < channels; i += kLanes) {
      FloatVec sum[1];
      weigh<T>(pixel, weights, span.count, i, sum);
      hn::StoreU(saturated(sum[0]), kFloats, to + i);
    }
    weights += job.steps;
    to += channels;
  }
}

template <class T>
void float_down(const ResizeDown& down) {
  const ResizeDown job = down;
  const hn::Rebind<T, Floats> d;
  const auto row = [&](int64_t tap) { return as<float>(job.rows[tap]); };
  T* const to = as<T>(job.to);
  int64_t i = 0;
  for (; i + kFloatVectors * kLanes <= job.elements; i += kFloatVectors * kLanes) {
    FloatVec sums[kFloatVectors];
    weigh<float>(row, job.weights, job.steps, i, sums);
    SWATH_UNROLL for (int v = 0; v < kFloatVectors; ++v) {
      hn::StoreU(floats_to_levels<T>(sums[v]), d, to + i + v * kLanes);
    }
  }
  for (; i < job.elements; i += kLanes) {
    const int64_t at = std::max<int64_t>(std::min(i, job.elements - kLanes), 0);
    FloatVec sum[1];
    weigh<float>(row, job.weights, job.steps, at, sum);
    if (job.elements < kLanes) return store_first(floats_to_levels<T>(sum[0]), d, to, job.elements);
    hn::StoreU(floats_to_levels<T>(sum[0]), d, to + at);
  }
}

template <bool kWide>
const char* needs_width(const ResizeFamily::Problem& problem) {
  if (problem.wide == kWide) return nullptr;
  return kWide ? "pixels that fill a vector" : "pixels of a few channels";
}

template <bool kWide>
const char* needs_single_taps(const ResizeFamily::Problem& problem) {
  if (problem.arithmetic != Arithmetic::kNone) return "one source pixel for each output";
  return needs_width<kWide>(problem);
}

template <class T>
const char* needs_halving(const ResizeFamily::Problem& problem) {
  if (problem.arithmetic != Arithmetic::kHalve) return "exactly half the size, and few channels";
  return problem.dtype == dtype_of<T>() ? nullptr : "its own element type";
}

const char* needs_fixed_point(const ResizeFamily::Problem& problem) {
  return problem.arithmetic == Arithmetic::kFixed ? nullptr : "uint8, few channels, short filters";
}

const char* needs_long_filter(const ResizeFamily::Problem& problem) {
  return problem.two_steps_per_load ? nullptr : "uint8, up to four channels, four taps or more";
}

template <class T, bool kWide>
const char* needs_type(const ResizeFamily::Problem& problem) {
  return problem.dtype == dtype_of<T>() ? needs_width<kWide>(problem) : "its own element type";
}

template <class T, bool kWide>
constexpr Kernel<ResizeFamily> float_row(const char* name) {
  return {name,
          needs_type<T, kWide>,
          {kWide ? float_across_wide<T> : float_across_narrow<T>, float_down<T>}};
}

constexpr Kernel<ResizeFamily> kRows[] = {
    {"pick_narrow", needs_single_taps<false>, {pick_narrow, nullptr}},
    {"pick_wide", needs_single_taps<true>, {pick_wide, nullptr}},
    {"u8_halve", needs_halving<uint8_t>, {halve<uint8_t, int16_t>, nullptr}},
    {"u16_halve", needs_halving<uint16_t>, {halve<uint16_t, int32_t>, nullptr}},
    {"f32_halve", needs_halving<float>, {halve<float, float>, nullptr}},
    {"u8_fixed_long", needs_long_filter, {fixed_across_long, fixed_down}},
    {"u8_fixed", needs_fixed_point, {fixed_across, fixed_down}},
    float_row<uint8_t, false>("u8_narrow"),
    float_row<uint8_t, true>("u8_wide"),
    float_row<uint16_t, false>("u16_narrow"),
    float_row<uint16_t, true>("u16_wide"),
    float_row<float, false>("f32_narrow"),
    float_row<float, true>("f32_wide"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ResizeFamily, kRows);
