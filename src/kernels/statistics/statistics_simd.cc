#include "kernels/statistics/statistics.h"

#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Doubles = hn::ScalableTag<double>;
constexpr int kDoubleLanes = kLanesOf<Doubles>;

// Sums are taken down strips of this many elements. With a strip's rows a whole number of pixels
// apart, each lane stays in one channel, however many channels there are.
template <class T>
constexpr int kStrip = sizeof(T) == 1 ? kLanesOf<hn::ScalableTag<T>> : 4 * kDoubleLanes;
// As many bytes as 16 bits can sum.
constexpr int64_t kStripRows = 256;

HWY_INLINE int64_t next_channel(int64_t channel, int64_t channels) {
  return channel + 1 == channels ? 0 : channel + 1;
}

// `channel` is that of the strip's first lane.
void add_strip(const uint8_t* from, int64_t rows, int64_t channel, int64_t channels,
               Moments* moments) {
  const hn::ScalableTag<uint16_t> d16;
  const hn::ScalableTag<uint32_t> d32;
  constexpr int kWidth = kStrip<uint8_t>;
  hn::Vec<decltype(d16)> sums[2] = {hn::Zero(d16), hn::Zero(d16)};
  // Pairs of squares are summed as they lie, and their upper halves apart; the difference at the
  // end leaves the lower halves.
  hn::Vec<decltype(d32)> pairs[2] = {hn::Zero(d32), hn::Zero(d32)};
  hn::Vec<decltype(d32)> uppers[2] = {hn::Zero(d32), hn::Zero(d32)};
  for (int64_t row = 0; row < rows; ++row, from += kWidth * channels) {
    const auto bytes = hn::BitCast(d16, hn::LoadU(hn::ScalableTag<uint8_t>(), from));
    SWATH_UNROLL for (int odd = 0; odd < 2; ++odd) {
      const auto x = odd != 0 ? hn::ShiftRight<8>(bytes) : bytes & hn::Set(d16, 255);
      const auto squares = hn::BitCast(d32, x * x);
      sums[odd] = sums[odd] + x;
      pairs[odd] = pairs[odd] + squares;
      uppers[odd] = uppers[odd] + hn::ShiftRight<16>(squares);
    }
  }
  if (channels == 1) {
    // 32 bits hold a strip's squares.
    const auto total = [&](auto lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d32, lanes)); };
    const auto halves = [&](auto both, auto upper)
                            HWY_ATTR { return both - hn::ShiftLeft<16>(upper) + upper; };
    SWATH_UNROLL for (int odd = 0; odd < 2; ++odd) {
      const auto both = hn::BitCast(d32, sums[odd]);
      moments->sum += total(halves(both, hn::ShiftRight<16>(both)));
      moments->sum_of_squares += total(halves(pairs[odd], uppers[odd]));
    }
    return;
  }
  uint16_t lane_sums[2][kWidth / 2];
  uint32_t lane_squares[4][kWidth / 4];
  SWATH_UNROLL for (int odd = 0; odd < 2; ++odd) {
    hn::StoreU(sums[odd], d16, lane_sums[odd]);
    hn::StoreU(pairs[odd] - hn::ShiftLeft<16>(uppers[odd]), d32, lane_squares[odd]);
    hn::StoreU(uppers[odd], d32, lane_squares[2 + odd]);
  }
  for (int64_t first = 0; first < std::min<int64_t>(channels, kWidth); ++first) {
    int64_t sum = 0;
    int64_t sum_of_squares = 0;
    for (uint64_t lane = first; lane < kWidth; lane += channels) {
      sum += lane_sums[lane % 2][lane / 2];
      sum_of_squares += lane_squares[lane % 4][lane / 4];
    }
    moments[channel].sum += static_cast<double>(sum);
    moments[channel].sum_of_squares += static_cast<double>(sum_of_squares);
    channel = next_channel(channel, channels);
  }
}

template <class T>
void add_strip(const T* from, int64_t rows, int64_t channel, int64_t channels, Moments* moments) {
  const Doubles d;
  constexpr int kVectors = kStrip<T> / kDoubleLanes;
  double origins[kStrip<T>];
  if (channels == 1) {
    std::fill_n(origins, kStrip<T>, moments->origin);
  } else {
    for (int64_t lane = 0, c = channel; lane < kStrip<T>; ++lane, c = next_channel(c, channels)) {
      origins[lane] = moments[c].origin;
    }
  }
  hn::Vec<Doubles> sums[kVectors], squares[kVectors];
  SWATH_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = squares[v] = hn::Zero(d);
  for (int64_t row = 0; row < rows; ++row, from += kStrip<T> * channels) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const auto x =
          load_widened(d, from + v * kDoubleLanes) - hn::LoadU(d, origins + v * kDoubleLanes);
      sums[v] = sums[v] + x;
      squares[v] = hn::MulAdd(x, x, squares[v]);
    }
  }
  if (channels == 1) {
    static_assert(kVectors == 4);
    moments->sum += hn::GetLane(hn::SumOfLanes(d, sums[0] + sums[1] + sums[2] + sums[3]));
    moments->sum_of_squares +=
        hn::GetLane(hn::SumOfLanes(d, squares[0] + squares[1] + squares[2] + squares[3]));
    return;
  }
  double lane_sums[kStrip<T>], lane_squares[kStrip<T>];
  SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
    hn::StoreU(sums[v], d, lane_sums + v * kDoubleLanes);
    hn::StoreU(squares[v], d, lane_squares + v * kDoubleLanes);
  }
  for (int64_t first = 0; first < std::min<int64_t>(channels, kStrip<T>); ++first) {
    Moments total = moments[channel];
    for (int64_t lane = first; lane < kStrip<T>; lane += channels) {
      total.sum += lane_sums[lane];
      total.sum_of_squares += lane_squares[lane];
    }
    moments[channel] = total;
    channel = next_channel(channel, channels);
  }
}

template <class T>
void add_moments(const std::byte* bytes, int64_t length, int64_t channels, Moments* moments) {
  const T* from = reinterpret_cast<const T*>(bytes);
  const int64_t period = kStrip<T> * channels;
  while (length >= period) {
    const int64_t rows = std::min(length / period, kStripRows);
    for (int64_t first = 0; first < period; first += kStrip<T>) {
      add_strip(from + first, rows, first % channels, channels, moments);
    }
    from += rows * period;
    length -= rows * period;
  }
  for (int64_t i = 0, c = 0; i < length; ++i, c = next_channel(c, channels)) {
    const double x = from[i] - moments[c].origin;
    moments[c].sum += x;
    moments[c].sum_of_squares += x * x;
  }
}

template <class T>
Extremes extremes(const std::byte* bytes, int64_t length) {
  using D = hn::ScalableTag<T>;
  constexpr int kVectors = 4;
  constexpr int kBlock = kVectors * kLanesOf<D>;
  const T* from = reinterpret_cast<const T*>(bytes);
  T padded[kBlock];
  if (length < kBlock) {
    std::fill(std::copy_n(from, length, padded), padded + kBlock, from[0]);
    from = padded;
  }
  auto least = hn::Set(D(), from[0]);
  auto greatest = least;
  auto nans = hn::Zero(D());
  for_each_block<kBlock>(length, [&](int64_t i) HWY_ATTR {
    hn::Vec<D> x[kVectors];
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      x[v] = hn::LoadU(D(), from + i + v * kLanesOf<D>);
      if constexpr (std::is_same_v<T, float>) nans = nans | hn::VecFromMask(D(), hn::IsNaN(x[v]));
    }
    least = hn::Min(least, hn::Min(hn::Min(x[0], x[1]), hn::Min(x[2], x[3])));
    greatest = hn::Max(greatest, hn::Max(hn::Max(x[0], x[1]), hn::Max(x[2], x[3])));
  });
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (!hn::AllTrue(D(), nans == hn::Zero(D()))) return {kNan, kNan};
  T lows[kLanesOf<D>], highs[kLanesOf<D>];
  hn::StoreU(least, D(), lows);
  hn::StoreU(greatest, D(), highs);
  T low = lows[0], high = highs[0];
  for (int lane = 0; lane < kLanesOf<D>; ++lane) {
    low = std::min(low, lows[lane]);
    high = std::max(high, highs[lane]);
  }
  return {static_cast<float>(low), static_cast<float>(high)};
}

template <class T>
int64_t find(const std::byte* bytes, int64_t length, float value) {
  const hn::ScalableTag<T> d;
  const T* from = reinterpret_cast<const T*>(bytes);
  const auto wanted = static_cast<T>(value);
  int64_t i = 0;
  for (; i + kLanesOf<decltype(d)> <= length; i += kLanesOf<decltype(d)>) {
    const auto x = hn::LoadU(d, from + i);
    if (!hn::AllTrue(d, hn::AndNot(x == hn::Set(d, wanted), x == x))) break;
  }
  while (i < length && from[i] != wanted && from[i] == from[i]) ++i;
  return i;
}

// Dividing, where a reciprocal would be quicker, puts a value on an edge into the right bin.
template <class T>
void assign_bins(const std::byte* bytes, int64_t length, const Bins& given, int32_t* to) {
  const Bins bins = given;
  const T* from = reinterpret_cast<const T*>(bytes);
  const auto assign = [&](auto d, int64_t i) HWY_ATTR {
    const auto x = load_widened(d, from + i);
    const auto low = hn::Set(d, bins.low);
    const auto count = hn::Set(d, bins.count);
    const auto bin =
        hn::Min((x - low) * count / hn::Set(d, bins.high - bins.low), hn::Set(d, bins.count - 1));
    const auto inside = hn::And(x >= low, x < hn::Set(d, bins.high));
    const hn::Rebind<int32_t, decltype(d)> d32;
    hn::StoreU(hn::DemoteTo(d32, hn::IfThenElse(inside, bin, count)), d32, to + i);
  };
  int64_t i = 0;
  for (; i + kDoubleLanes <= length; i += kDoubleLanes) assign(Doubles(), i);
  for (; i < length; ++i) assign(hn::CappedTag<double, 1>(), i);
}

template <class T, class Sum>
void add_row(const std::byte* bytes, std::byte* sum_bytes, int64_t length, bool squared) {
  const hn::ScalableTag<Sum> d;
  const T* from = reinterpret_cast<const T*>(bytes);
  Sum* sums = reinterpret_cast<Sum*>(sum_bytes);
  int64_t i = 0;
  for (; i + kLanesOf<decltype(d)> <= length; i += kLanesOf<decltype(d)>) {
    auto x = load_widened(d, from + i);
    if (std::is_floating_point_v<Sum> && squared) x = x * x;
    hn::StoreU(hn::LoadU(d, sums + i) + x, d, sums + i);
  }
  for (; i < length; ++i) sums[i] += squared ? static_cast<Sum>(from[i]) * from[i] : from[i];
}

template <class Sum>
void running_totals(const std::byte* sum_bytes, std::byte* to_bytes, int64_t length,
                    int64_t channels) {
  const Sum* sums = reinterpret_cast<const Sum*>(sum_bytes);
  Sum* to = reinterpret_cast<Sum*>(to_bytes);
  int64_t done = 0;
  // The stores fill their buffer before the hardware has fetched far enough ahead.
  constexpr int64_t kAhead = 2048 / sizeof(Sum);
  if (channels == 1) {
    const hn::ScalableTag<Sum> d;
    const hn::RebindToSigned<decltype(d)> di;
    constexpr int kStep = kLanesOf<decltype(d)>;
    const auto lane = hn::Iota(di, 0);
    const auto last = hn::Set(di, kStep - 1);
    for (auto total = hn::Zero(d); done + kStep <= length; done += kStep) {
      __builtin_prefetch(to + done + kAhead);
      auto x = hn::LoadU(d, sums + done);
      SWATH_UNROLL for (int shift = 1; shift < kStep; shift *= 2) {
        const auto earlier = hn::IndicesFromVec(d, (lane - hn::Set(di, shift)) & last);
        x = x + hn::IfThenZeroElse(hn::FirstN(d, shift), hn::TableLookupLanes(x, earlier));
      }
      hn::StoreU(x + total, d, to + done);
      total = total + hn::TableLookupLanes(x, hn::IndicesFromVec(d, last));
    }
  }
  // A vector holds one pixel, and what it spills the next pixel overwrites.
  const hn::CappedTag<Sum, 4> pixel;
  if (constexpr int kWidth = kLanesOf<decltype(pixel)>; channels > 1 && channels <= kWidth) {
    for (auto total = hn::Zero(pixel); done + kWidth <= length; done += channels) {
      __builtin_prefetch(to + done + kAhead);
      total = total + hn::LoadU(pixel, sums + done);
      hn::StoreU(total, pixel, to + done);
    }
  }
  for (int64_t first = done; first < std::min(done + channels, length); ++first) {
    Sum total = done > 0 ? to[first - channels] : 0;
    for (int64_t i = first; i < length; i += channels) to[i] = total += sums[i];
  }
}

template <class T>
constexpr Kernel<StatisticsFamily> statistics(const char* name) {
  return {
      name, accepts_only<dtype_of<T>()>, {add_moments<T>, extremes<T>, find<T>, assign_bins<T>}};
}

constexpr Kernel<StatisticsFamily> kStatisticsRows[] = {
    statistics<uint8_t>("u8"), statistics<uint16_t>("u16"), statistics<int16_t>("i16"),
    statistics<float>("f32")};

template <class T, class Sum>
constexpr Kernel<IntegralFamily> integral(const char* name) {
  return {name,
          accepts_only<IntegralFamily::Problem{dtype_of<T>(), dtype_of<Sum>()}>,
          {add_row<T, Sum>, running_totals<Sum>}};
}

constexpr Kernel<IntegralFamily> kIntegralRows[] = {
    integral<uint8_t, int32_t>("u8_to_i32"), integral<uint8_t, double>("u8_to_f64"),
    integral<uint16_t, double>("u16_to_f64"), integral<float, double>("f32_to_f64")};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(StatisticsFamily, kStatisticsRows);
SWATH_EXPORT_ROWS(IntegralFamily, kIntegralRows);
