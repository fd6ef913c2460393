// Integral images, moments and extremes.
#include "swath/statistics.h"

#include <cmath>
#include <cstring>

#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "kernels/statistics/statistics.h"

namespace swath {
namespace {

using kernels::Extremes;
using kernels::Moments;
using kernels::StatisticsFamily;

// Blocks of whole rows. Their size depends on the shape alone, and so does the order of each sum.
class RowBlocks {
 public:
  explicit RowBlocks(const image::InputRows& image)
      : height_(image.height()), rows_(ceil_div(kElements, image.length())) {}

  int64_t count() const { return ceil_div(height_, rows_); }
  Interval rows(int64_t block) const {
    return {block * rows_, std::min((block + 1) * rows_, height_)};
  }

  template <class Task>
  void in_parallel(const Context& context, const Task& task) const {
    parallel_ranges(context, count(), 0.1 * kElements, [&](Interval blocks) {
      for (int64_t block = blocks.begin; block < blocks.end; ++block) task(block);
    });
  }

 private:
  static constexpr int64_t kElements = 1 << 15;

  int64_t height_, rows_;
};

TensorInfo check_integral(const TensorInfo& image, const IntegralOptions& options) {
  const image::ImageShape shape =
      image::check_image("integral", image, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
  const bool allows_int32 = image.dtype == DType::kUInt8 && !options.squared;
  const DType dtype = options.dtype.value_or(allows_int32 ? DType::kInt32 : DType::kFloat64);
  require(dtype == DType::kFloat64 || (dtype == DType::kInt32 && allows_int32),
          "integral: dtype is ", dtype, "; it must be float64, or int32 for plain sums of uint8");
  require(dtype != DType::kInt32 || checked_mul(shape.height, shape.width) <= INT32_MAX / 255,
          "integral: image is ", image, ", whose sum could overflow int32; ask for dtype float64");
  return image::with_size({dtype, image.shape},
                          {checked_add(shape.height, 1), checked_add(shape.width, 1)});
}

TensorInfo check_mean_stddev(const TensorInfo& image) {
  const int64_t channels = image::check_image("mean_stddev", image, image::kSampleTypes).channels;
  return {DType::kFloat64, image.shape.rank() == 2 ? Shape{2} : Shape{2, channels}};
}

double origin_of(const image::InputRows& image, int64_t channel) {
  if (image.dtype() == DType::kUInt8) return 0;
  const double first = visit_dtype_among<uint16_t, int16_t, float>(image.dtype(), [&]<class T>(T) {
    return static_cast<double>(reinterpret_cast<const T*>(image.row(0))[channel]);
  });
  return std::isfinite(first) ? first : 0;
}

// NaN beats everything but an earlier NaN.
bool beats(float challenger, float holder, bool wants_less) {
  if (std::isnan(holder)) return false;
  return std::isnan(challenger) || (wants_less ? challenger < holder : challenger > holder);
}

}  // namespace

Result<TensorInfo> Integral::validate(const TensorInfo& image) const {
  return attempt([&] { return check_integral(image, options_); });
}

void Integral::run(const TensorView& image, const MutableView& out) const {
  require_output("integral", out, check_integral(image.info(), options_));
  require_apart("integral", image, out);
  if (out.elements() == 0) return;
  const auto kernel =
      kernels::select<kernels::IntegralFamily>(context_, {image.dtype(), out.dtype()}).function();
  const image::InputRows from(context_, image);
  const image::OutputRows to(context_, out);
  const int64_t sum_bytes = size_of(out.dtype());
  const int64_t pixel_bytes = to.channels() * sum_bytes;
  const int64_t height = from.height();
  const int64_t bands = std::min<int64_t>(
      {task_count(context_, static_cast<double>(image.elements())), context_.threads(), height});
  const int64_t pitch = round_up(from.length() * sum_bytes, kCacheLine);
  const Scratch column_sums(checked_mul(bands + 1, pitch));
  std::memset(column_sums.data(), 0, pitch);
  std::memset(to.row(0), 0, to.width() * pixel_bytes);

  // Each band starts from the sums of the columns above it, added up in the order of one thread.
  const double column_cycles = 0.2 * static_cast<double>(height);
  parallel_ranges(context_, bands > 1 ? from.length() : 0, column_cycles, [&](Interval columns) {
    for (int64_t band = 1; band < bands; ++band) {
      std::byte* sums = column_sums.data() + band * pitch + columns.begin * sum_bytes;
      std::memcpy(sums, sums - pitch, columns.size() * sum_bytes);
      const Interval above = even_part(height, bands, band - 1);
      for (int64_t y = above.begin; y < above.end; ++y) {
        kernel.add_row(from.row(y) + columns.begin * size_of(from.dtype()), sums, columns.size(),
                       options_.squared);
      }
    }
  });
  parallel_for(context_, bands, {}, [&](int64_t band, std::byte*) {
    std::byte* sums = column_sums.data() + band * pitch;
    const Interval rows = even_part(height, bands, band);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      kernel.add_row(from.row(y), sums, from.length(), options_.squared);
      std::memset(to.row(y + 1), 0, pixel_bytes);
      kernel.running_totals(sums, to.row(y + 1) + pixel_bytes, from.length(), from.channels());
    }
  });
  to.finish();
}

Result<TensorInfo> MeanStdDev::validate(const TensorInfo& image) const {
  return attempt([&] { return check_mean_stddev(image); });
}

void MeanStdDev::run(const TensorView& image, const MutableView& out) const {
  require_output("mean_stddev", out, check_mean_stddev(image.info()));
  require_apart("mean_stddev", image, out);
  const image::InputRows from(context_, image);
  const int64_t channels = from.channels();
  const auto write = [&](int64_t channel, double mean, double deviation) {
    double* first = out.data<double>() + channel * out.strides().back();
    first[0] = mean;
    first[out.strides()[0]] = deviation;
  };
  if (image.elements() == 0) {
    for (int64_t c = 0; c < channels; ++c) write(c, NAN, NAN);
    return;
  }

  const auto add_moments =
      kernels::select<StatisticsFamily>(context_, image.dtype()).function().add_moments;
  const RowBlocks blocks(from);
  const Scratch partial(checked_mul(blocks.count() * channels, sizeof(Moments)));
  blocks.in_parallel(context_, [&](int64_t block) {
    Moments* moments = partial.data<Moments>() + block * channels;
    for (int64_t c = 0; c < channels; ++c) moments[c] = {origin_of(from, c), 0, 0};
    const auto add = [&](const std::byte* run, int64_t length) {
      add_moments(run, length, channels, moments);
    };
    // Sums that round go row by row, so that a crop gives the bits that its copy would.
    const Interval rows = blocks.rows(block);
    if (image.dtype() != DType::kFloat32) return from.for_each_run(rows, add);
    for (int64_t y = rows.begin; y < rows.end; ++y) add(from.row(y), from.length());
  });
  const auto pixels = static_cast<double>(from.height() * from.width());
  for (int64_t c = 0; c < channels; ++c) {
    Moments total = partial.data<Moments>()[c];
    for (int64_t block = 1; block < blocks.count(); ++block) {
      total.sum += partial.data<Moments>()[block * channels + c].sum;
      total.sum_of_squares += partial.data<Moments>()[block * channels + c].sum_of_squares;
    }
    // Sums of integers are exact, and stay so as their origin moves to the nearest whole mean.
    const double move = image.dtype() == DType::kFloat32 ? 0 : std::round(total.sum / pixels);
    if (move != 0) {
      const double moved_sum = total.sum - move * pixels;
      total = {total.origin + move, moved_sum,
               total.sum_of_squares - move * (total.sum + moved_sum)};
    }
    const double shift = total.sum / pixels;
    const double variance = total.sum_of_squares / pixels - shift * shift;
    write(c, total.origin + shift, variance < 0 ? 0 : std::sqrt(variance));
  }
}

MinMax min_max(const Context& context, const TensorView& image) {
  const FloatMode mode(Denormals::kKeep);
  image::check_image("min_max", image.info(), image::kSampleTypes);
  require(image.elements() > 0, "min_max: image is ", image.info(), "; it must have a sample");
  const auto kernel = kernels::select<StatisticsFamily>(context, image.dtype()).function();
  const image::InputRows from(context, image);
  const RowBlocks blocks(from);
  const Scratch partial(blocks.count() * static_cast<int64_t>(sizeof(Extremes)));
  Extremes* const of_block = partial.data<Extremes>();
  blocks.in_parallel(context, [&](int64_t block) {
    Extremes best{INFINITY, -INFINITY};
    from.for_each_run(blocks.rows(block), [&](const std::byte* run, int64_t length) {
      const Extremes found = kernel.extremes(run, length);
      if (beats(found.least, best.least, true)) best.least = found.least;
      if (beats(found.greatest, best.greatest, false)) best.greatest = found.greatest;
    });
    of_block[block] = best;
  });

  // Only the winning block is searched for the place.
  const auto locate = [&](float Extremes::*which, double& value, Dims& place) {
    int64_t winner = 0;
    for (int64_t block = 1; block < blocks.count(); ++block) {
      if (beats(of_block[block].*which, of_block[winner].*which, which == &Extremes::least))
        winner = block;
    }
    value = of_block[winner].*which;
    const Interval rows = blocks.rows(winner);
    for (int64_t y = rows.begin; y < rows.end && place.rank() == 0; ++y) {
      const int64_t i = kernel.find(from.row(y), from.length(), of_block[winner].*which);
      if (i == from.length()) continue;
      place = {y, i / from.channels()};
      if (image.rank() == 3) place.push_back(i % from.channels());
    }
  };
  MinMax result{};
  locate(&Extremes::least, result.min, result.min_at);
  locate(&Extremes::greatest, result.max, result.max_at);
  return result;
}

}  // namespace swath
