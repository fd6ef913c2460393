// Three ways to a median: sorting networks for small windows, a search on the value's bits for any
// window, and histograms, whose cost does not grow with the window, for large ones in uint8.
#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/filter/filter.h"
#include "kernels/filter/tap_lanes.h"

namespace swath::kernels {
namespace {

struct IndexPairs {
  struct Pair {
    int first, second;
  };
  constexpr void add(int first, int second) { pairs[count++] = {first, second}; }

  Pair pairs[256]{};
  int count = 0;
};

// The exchanges of Batcher's odd-even merge sort.
constexpr IndexPairs sorting_network(int size) {
  IndexPairs network;
  for (int run = 1; run < size; run *= 2) {
    for (int gap = run; gap >= 1; gap /= 2) {
      for (int start = gap % run; start + gap < size; start += 2 * gap) {
        for (int i = start; i < start + gap && i + gap < size; ++i) {
          if (i / (2 * run) == (i + gap) / (2 * run)) network.add(i, i + gap);
        }
      }
    }
  }
  return network;
}

// The places that can hold the median of a square whose rows and columns are sorted. As many are
// ruled out below it as above, so it is the median of these too.
constexpr IndexPairs median_candidates(int side) {
  const int rank = (side * side + 1) / 2;
  IndexPairs places;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      if ((y + 1) * (x + 1) <= rank && (side - y) * (side - x) <= rank) places.add(y, x);
    }
  }
  return places;
}

template <int kSize>
constexpr IndexPairs kNetwork = sorting_network(kSize);
template <int kSide>
constexpr IndexPairs kCandidates = median_candidates(kSide);

template <DType kType, int kLeast, int kMost>
const char* needs_window(const TapProblem& problem) {
  if (problem.to != kType) return "another element type";
  return problem.side >= kLeast && problem.side <= kMost ? nullptr : "another window size";
}

}  // namespace
}  // namespace swath::kernels

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

template <int kSize, class V>
HWY_INLINE void order(V& low, V& high) {
  // AVX-512 has one port for a minimum or a maximum, and two for an exclusive or. But that needs
  // the minimum, which in the smallest networks is often not wanted.
  constexpr bool kByXor = HWY_TARGET == HWY_AVX3 && kSize > 3;
  const V least = hn::Min(low, high);
  high = kByXor ? hn::Xor3(low, high, least) : hn::Max(low, high);
  low = least;
}

template <class V, int kSize, int... kStep>
HWY_INLINE void exchange(V (&values)[kSize], std::integer_sequence<int, kStep...>) {
  (order<kSize>(values[kNetwork<kSize>.pairs[kStep].first],
                values[kNetwork<kSize>.pairs[kStep].second]),
   ...);
}

// The compiler drops the steps whose results nobody reads.
template <class V, int kSize>
HWY_INLINE void sort(V (&values)[kSize]) {
  exchange(values, std::make_integer_sequence<int, kNetwork<kSize>.count>());
}

// Each column is sorted once, for all the windows that hold it.
template <class T, class To, int kSide>
HWY_INLINE void piece_by_network(const TapRow& row, int64_t first) {
  using D = hn::ScalableTag<T>;
  const int64_t padded = row.length + (kSide - 1) * row.channels;
  const int64_t pitch = round_up(padded + kLanesOf<D>, kLanesOf<D>);
  T* const ranks = reinterpret_cast<T*>(row.state);
  const T* taps[kSide];
  for (int y = 0; y < kSide; ++y) taps[y] = reinterpret_cast<const T*>(row.taps[y]) + first;
  To* const to = reinterpret_cast<To*>(row.to) + first;

  for (int64_t i = 0; i < padded; i += kLanesOf<D>) {
    __builtin_prefetch(to + i);
    hn::Vec<D> column[kSide];
    SWATH_UNROLL for (int y = 0; y < kSide; ++y) column[y] = hn::LoadU(D(), taps[y] + i);
    sort(column);
    SWATH_UNROLL for (int y = 0; y < kSide; ++y) hn::StoreU(column[y], D(), ranks + y * pitch + i);
  }
  for_each_block<kLanesOf<D>>(row, [&](int64_t i) HWY_ATTR {
    hn::Vec<D> square[kSide][kSide];
    SWATH_UNROLL for (int y = 0; y < kSide; ++y) {
      SWATH_UNROLL for (int x = 0; x < kSide; ++x) {
        square[y][x] = hn::LoadU(D(), ranks + y * pitch + x * row.channels + i);
      }
      sort(square[y]);
    }
    constexpr int kCount = kCandidates<kSide>.count;
    hn::Vec<D> candidates[kCount];
    SWATH_UNROLL for (int c = 0; c < kCount; ++c) {
      candidates[c] = square[kCandidates<kSide>.pairs[c].first][kCandidates<kSide>.pairs[c].second];
    }
    sort(candidates);
    store_picked(candidates[kCount / 2], D(), to + i);
  });
}

// Goes along the row in pieces whose sorted columns stay in the L1 cache.
template <class T, class To, int kSide>
void by_network(const TapRow& row) {
  const int64_t length = std::max<int64_t>(1024 / sizeof(T), 4 * kSide * row.channels);
  TapRow piece = row;  // stores cannot alias a copy
  for (int64_t first = 0; first < row.length; first += piece.length) {
    piece.length = row.length - first < 2 * length ? row.length - first : length;
    piece.upcoming.first = row.upcoming.first + first * row.upcoming.bytes;
    piece_by_network<T, To, kSide>(piece, first);
  }
}

// The median is the highest value that no more than half of the window is below. A lane must be
// able to count the window. Under a mask each tap is one sample, and otherwise a row of the square.
template <class T, class To, bool kMasked = false>
void by_bits(const TapRow& given) {
  using D = hn::ScalableTag<T>;
  constexpr int kVectors = 4;
  constexpr int kStep = kLanesOf<D>;
  const TapRow row = given;
  const int64_t columns = kMasked ? 1 : row.count;
  for_each_block<kVectors * kStep>(row, [&](int64_t i) HWY_ATTR {
    const D d;
    const auto half = hn::Set(d, static_cast<T>(row.count * columns / 2));
    hn::Vec<D> trial[kVectors];
    SWATH_UNROLL for (auto& value : trial) value = hn::Set(d, std::numeric_limits<T>::min());
    for (uint32_t bit = 1U << (8 * sizeof(T) - 1); bit != 0; bit /= 2) {
      const auto step = hn::Set(d, static_cast<T>(bit));
      hn::Vec<D> below[kVectors];
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        trial[v] = trial[v] ^ step;
        below[v] = hn::Zero(d);
      }
      for (int64_t y = 0; y < row.count; ++y) {
        const T* tap = reinterpret_cast<const T*>(row.taps[y]) + i;
        for (int64_t x = 0; x < columns; ++x, tap += row.channels) {
          SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
            below[v] = below[v] - hn::VecFromMask(d, hn::LoadU(d, tap + v * kStep) < trial[v]);
          }
        }
      }
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        trial[v] = trial[v] ^ hn::IfThenElseZero(below[v] > half, step);
      }
    }
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_picked(trial[v], d, reinterpret_cast<To*>(row.to) + i + v * kStep);
    }
  });
}

// Histograms are cumulative: bin `v` counts the samples up to `v`. That makes every step a plain
// pass over the bins, and the median the number of bins that hold less than its rank.
constexpr int kBins = 256;

// The histogram of the one sample `v` starts at `kBins - v`.
alignas(64) constexpr auto kStaircase = [] {
  std::array<uint8_t, 2 * kBins> steps{};
  for (int i = kBins; i < 2 * kBins; ++i) steps[i] = 1;
  return steps;
}();

template <bool kAdd>
HWY_INLINE void count_sample(uint8_t* histogram, std::byte sample) {
  const hn::ScalableTag<uint8_t> d;
  const uint8_t* one = kStaircase.data() + kBins - std::to_integer<int>(sample);
  SWATH_UNROLL for (int bin = 0; bin < kBins; bin += kLanesOf<decltype(d)>) {
    const auto counts = hn::Load(d, histogram + bin);
    const auto change = hn::LoadU(d, one + bin);
    hn::Store(kAdd ? counts + change : counts - change, d, histogram + bin);
  }
}

// Between rows, each column's histogram holds all but the last row of the next window.
void by_histograms(const TapRow& given) {
  using Counts = hn::ScalableTag<int16_t>;
  constexpr int kStep = kLanesOf<Counts>;
  const Counts d;
  const TapRow row = given;
  const int64_t reach = (row.count - 1) * row.channels;
  const int64_t padded = row.length + reach;
  auto* const columns = reinterpret_cast<uint8_t*>(row.state);
  if (row.is_first_row) {
    std::memset(columns, 0, padded * kBins);
    for (int64_t i = 0; i < padded; ++i) {
      for (int64_t y = 0; y + 1 < row.count; ++y)
        count_sample<true>(columns + i * kBins, row.taps[y][i]);
    }
  }
  const std::byte* const top = row.taps[0];
  const std::byte* const bottom = row.taps[row.count - 1];
  for (int64_t channel = 0; channel < row.channels; ++channel) {
    // Counts less the median's rank, so that the sign tells which bins are below it.
    hn::Vec<Counts> window[kBins / kStep];
    for (auto& counts : window)
      counts = hn::Set(d, static_cast<int16_t>(-(row.count * row.count + 1) / 2));
    for (int64_t i = channel; i < padded; i += row.channels) {
      uint8_t* entering = columns + i * kBins;
      count_sample<true>(entering, bottom[i]);
      if (i < reach) {
        for (int v = 0; v < kBins / kStep; ++v)
          window[v] = window[v] + load_widened(d, entering + v * kStep);
        continue;
      }
      uint8_t* leaving = entering - reach * kBins;
      auto below = hn::Zero(d);
      SWATH_UNROLL for (int v = 0; v < kBins / kStep; ++v) {
        const auto counts = window[v] + load_widened(d, entering + v * kStep);
        below = below - hn::ShiftRight<15>(counts);
        window[v] = counts - load_widened(d, leaving + v * kStep);
      }
      row.to[i - reach] = static_cast<std::byte>(hn::GetLane(hn::SumOfLanes(d, below)));
      count_sample<false>(leaving, top[i - reach]);
    }
    for (int64_t i = row.length + channel; i < padded; i += row.channels) {
      count_sample<false>(columns + i * kBins, top[i]);
    }
  }
}

constexpr Kernel<MedianFamily> kRows[] = {
    {"network_3x3_u8", needs_window<DType::kUInt8, 3, 3>, by_network<uint8_t, uint8_t, 3>},
    {"network_5x5_u8", needs_window<DType::kUInt8, 5, 5>, by_network<uint8_t, uint8_t, 5>},
    {"network_7x7_u8", needs_window<DType::kUInt8, 7, 7>, by_network<uint8_t, uint8_t, 7>},
    {"histograms_u8", needs_window<DType::kUInt8, kMedianHistogramSide, 255>, by_histograms},
    {"bits_u8", needs_window<DType::kUInt8, 1, 15>, by_bits<uint8_t, uint8_t>},
    {"network_3x3_u16", needs_window<DType::kUInt16, 3, 3>, by_network<uint16_t, uint16_t, 3>},
    {"network_5x5_u16", needs_window<DType::kUInt16, 5, 5>, by_network<uint16_t, uint16_t, 5>},
    {"bits_u16", needs_window<DType::kUInt16, 1, 255>, by_bits<uint16_t, uint16_t>},
    {"network_3x3_f32", needs_window<DType::kFloat32, 3, 3>, by_network<int32_t, float, 3>},
    {"network_5x5_f32", needs_window<DType::kFloat32, 5, 5>, by_network<int32_t, float, 5>},
    {"bits_f32", needs_window<DType::kFloat32, 1, 255>, by_bits<int32_t, float>},
    {"masked_u8", needs_window<DType::kUInt8, 0, 0>, by_bits<uint8_t, uint8_t, true>},
    {"masked_u16", needs_window<DType::kUInt16, 0, 0>, by_bits<uint16_t, uint16_t, true>},
    {"masked_f32", needs_window<DType::kFloat32, 0, 0>, by_bits<int32_t, float, true>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(MedianFamily, kRows);
