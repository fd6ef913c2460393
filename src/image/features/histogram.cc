// Histograms, and equalization by them.
#include <cmath>
#include <cstring>

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "image/pixels/map_pixels.h"
#include "kernels/statistics/statistics.h"
#include "ops/movement/copy.h"
#include "swath/statistics.h"

namespace swath {
namespace {

using kernels::Bins;

constexpr int64_t kMaxBins = 1 << 20;
// Samples whose bins are worked out at a time.
constexpr int64_t kChunk = 2048;

// Neighbours tend to share a bin, and adding to a counter must wait for the last addition to it.
// So consecutive samples count in different tables: at least this many, and whole pixels' worth.
constexpr int64_t kLeastTables = 4;

// Sample `i` counts in table `i % tables`. The tables are interleaved, to share cache lines.
template <int kTables, class Index>
void count_in_tables(const Index* bins, int64_t length, int64_t given_tables, int64_t* counts) {
  const int64_t tables = kTables > 0 ? kTables : given_tables;
  int64_t i = 0;
  for (; i + tables <= length; i += tables) {
    _Pragma("GCC unroll 8") for (int64_t t = 0; t < tables; ++t)++ counts[bins[i + t] * tables + t];
  }
  for (int64_t t = 0; i + t < length; ++t) ++counts[bins[i + t] * tables + t];
}

template <class Index>
void count(const Index* bins, int64_t length, int64_t tables, int64_t* counts) {
  if (tables == 4) return count_in_tables<4>(bins, length, tables, counts);
  if (tables == 6) return count_in_tables<6>(bins, length, tables, counts);
  count_in_tables<0>(bins, length, tables, counts);
}

// A large grey image of bytes is counted two samples at a time, which halves the additions. The
// tables are large, but neighbours in a photograph are alike, so little of them is used.
constexpr int64_t kLeastSamplesForPairs = 1'000'000;

// Adds to 256 counts, `stride` apart. There are fewer than 2^32 samples.
void count_by_pairs(const image::InputRows& image, Interval rows, int64_t* counts, int64_t stride) {
  // The gap keeps the two tables' like entries in different sets of the cache.
  constexpr int64_t kSecondTable = 256 * 256 + 64;
  const Scratch memory(2 * kSecondTable * size_of(DType::kUInt32));
  uint32_t* const pairs = memory.data<uint32_t>();
  std::fill_n(pairs, 2 * kSecondTable, 0);
  image.for_each_run(rows, [&](const std::byte* run, int64_t length) {
    int64_t i = 0;
    for (; i + 16 <= length; i += 16) {
      _Pragma("GCC unroll 8") for (int64_t p = 0; p < 8; ++p) {
        uint16_t pair = 0;
        std::memcpy(&pair, run + i + 2 * p, sizeof(pair));
        ++(pairs + p % 2 * kSecondTable)[pair];
      }
    }
    for (; i < length; ++i) ++counts[static_cast<int64_t>(run[i]) * stride];
  });
  uint32_t by_column[256] = {};
  for (int64_t row = 0; row < 256; ++row) {
    uint32_t total = 0;
    for (int64_t column = 0; column < 256; ++column) {
      const uint32_t count = pairs[row * 256 + column] + pairs[kSecondTable + row * 256 + column];
      by_column[column] += count;
      total += count;
    }
    counts[row * stride] += total;
  }
  for (int64_t column = 0; column < 256; ++column) counts[column * stride] += by_column[column];
}

Bins whole_range(DType dtype, int64_t count) {
  const double low = dtype == DType::kInt16 ? INT16_MIN : 0;
  return {low, low + (dtype == DType::kUInt8 ? 256 : 65536), static_cast<int32_t>(count)};
}

// Writes `[channels, bins.count]` totals.
void count_samples(const Context& context, const TensorView& image, const Bins& bins,
                   int64_t* totals) {
  const FloatMode mode(Denormals::kKeep);
  const image::InputRows from(context, image);
  const int64_t channels = from.channels();
  std::fill_n(totals, channels * bins.count, 0);
  if (image.elements() == 0) return;
  const auto assign_bins =
      kernels::select<kernels::StatisticsFamily>(context, image.dtype()).function().assign_bins;

  // Bytes are counted as they are, and sorted into bins afterwards.
  const bool by_value = image.dtype() == DType::kUInt8;
  const int64_t slots = by_value ? 256 : bins.count + 1;
  const int64_t tables = slots <= 4096 ? round_up(kLeastTables, channels) : channels;
  const int64_t chunk = round_up(kChunk, tables);
  const int64_t band_size = round_up(checked_mul(slots, tables), kCacheLine);
  const int64_t bands =
      std::clamp<int64_t>(image.elements() / std::max(4 * band_size, kCyclesPerTask), 1,
                          std::min<int64_t>(context.threads(), from.height()));
  const Scratch counters(checked_mul(band_size, bands * static_cast<int64_t>(sizeof(int64_t))));
  const int64_t sample_bytes = size_of(image.dtype());
  parallel_for(context, bands, {chunk * static_cast<int64_t>(sizeof(int32_t))},
               [&](int64_t band, std::byte* scratch) {
                 int64_t* counts = counters.data<int64_t>() + band * band_size;
                 std::fill_n(counts, band_size, 0);
                 const Interval rows = even_part(from.height(), bands, band);
                 const int64_t samples = rows.size() * from.length();
                 if (by_value && channels == 1 && samples >= kLeastSamplesForPairs &&
                     samples <= UINT32_MAX) {
                   return count_by_pairs(from, rows, counts, tables);
                 }
                 from.for_each_run(rows, [&](const std::byte* run, int64_t length) {
                   if (by_value)
                     return count(reinterpret_cast<const uint8_t*>(run), length, tables, counts);
                   auto* assigned = reinterpret_cast<int32_t*>(scratch);
                   for (int64_t i = 0; i < length; i += chunk) {
                     assign_bins(run + i * sample_bytes, std::min(chunk, length - i), bins,
                                 assigned);
                     count(assigned, std::min(chunk, length - i), tables, counts);
                   }
                 });
               });

  int32_t bin_of_byte[256];
  if (by_value) {
    std::byte bytes[256];
    for (int value = 0; value < 256; ++value) bytes[value] = static_cast<std::byte>(value);
    assign_bins(bytes, 256, bins, bin_of_byte);
  }
  for (int64_t band = 0; band < bands; ++band) {
    for (int64_t table = 0; table < tables; ++table) {
      const int64_t* counts = counters.data<int64_t>() + band * band_size + table;
      int64_t* total = totals + table % channels * bins.count;
      for (int64_t slot = 0; slot < slots; ++slot) {
        const int64_t bin = by_value ? bin_of_byte[slot] : slot;
        if (bin < bins.count) total[bin] += counts[slot * tables];
      }
    }
  }
}

TensorInfo check_histogram(const TensorInfo& image, const HistogramOptions& options) {
  const int64_t channels = image::check_image("histogram", image, image::kSampleTypes).channels;
  require(options.range || image.dtype != DType::kFloat32,
          "histogram: image is float32, which needs a range");
  const Shape shape = image.shape.rank() == 2 ? Shape{options.bins} : Shape{channels, options.bins};
  require_addressable(shape);
  return {DType::kInt64, shape};
}

TensorInfo check_equalize(const TensorInfo& image) {
  image::check_image("equalize_histogram", image, {DType::kUInt8, DType::kUInt16});
  return image;
}

// The darkest value goes to zero, and the others by the share of the rest that is no brighter. The
// arithmetic is OpenCV's float32, so that halves fall the same way.
template <class T>
void write_equalizing_table(const int64_t* counts, int64_t pixels, T* table, int64_t stride) {
  const FloatMode mode(Denormals::kKeep);
  constexpr int64_t kHighest = (1 << (8 * sizeof(T))) - 1;
  const int64_t darkest = *std::find_if(counts, counts + kHighest, [](int64_t n) { return n > 0; });
  const float scale = kHighest / static_cast<float>(std::max<int64_t>(pixels - darkest, 1));
  int64_t brighter = -darkest;
  for (int64_t value = 0; value <= kHighest; ++value) {
    brighter += counts[value];
    const int64_t level = std::llrint(static_cast<float>(brighter) * scale);
    table[value * stride] =
        static_cast<T>(darkest == pixels ? value : std::clamp<int64_t>(level, 0, kHighest));
  }
}

}  // namespace

Histogram::Histogram(Context context, const HistogramOptions& options)
    : context_(std::move(context)), options_(options) {
  require(options.bins >= 1 && options.bins <= kMaxBins, "histogram: bins is ", options.bins,
          "; it must be from 1 to ", kMaxBins);
  const auto [low, high] = options.range.value_or(std::pair(0.0, 1.0));
  require(low < high && std::isfinite((high - low) * kMaxBins), "histogram: range is (", low, ", ",
          high, "); it must be finite and rising");
}

Result<TensorInfo> Histogram::validate(const TensorInfo& image) const {
  return attempt([&] { return check_histogram(image, options_); });
}

void Histogram::run(const TensorView& image, const MutableView& out) const {
  require_output("histogram", out, check_histogram(image.info(), options_));
  require_apart("histogram", image, out);
  Bins bins = whole_range(image.dtype(), options_.bins);
  if (options_.range) std::tie(bins.low, bins.high) = *options_.range;
  const ops::DenseOutput totals(context_, out);
  count_samples(context_, image, bins, totals.view().data<int64_t>());
  totals.finish();
}

Result<TensorInfo> EqualizeHistogram::validate(const TensorInfo& image) const {
  return attempt([&] { return check_equalize(image); });
}

void EqualizeHistogram::run(const TensorView& image, const MutableView& out) const {
  require_output("equalize_histogram", out, check_equalize(image.info()));
  if (out.elements() == 0) return;
  const bool bytes = image.dtype() == DType::kUInt8;
  const int64_t values = bytes ? 256 : 65536;
  const int64_t channels = image::as_hwc(image).shape()[2];
  const int64_t pixels = image.elements() / channels;
  const Scratch counts(TensorInfo{DType::kInt64, {channels, values}}.bytes());
  const Scratch table(TensorInfo{image.dtype(), {values, channels}}.bytes());
  count_samples(context_, image, whole_range(image.dtype(), values), counts.data<int64_t>());
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t* channel = counts.data<int64_t>() + c * values;
    if (bytes) {
      write_equalizing_table(channel, pixels, table.data<uint8_t>() + c, channels);
    } else {
      write_equalizing_table(channel, pixels, table.data<uint16_t>() + c, channels);
    }
  }
  image::look_up_pixels(context_, image, table.data(), channels, out);
}

}  // namespace swath
