// An image's mean and deviation, and its extremes.
#include "swath/statistics.h"
#include "cpu/float_mode.h"

#include <cmath>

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
  const FloatMode mode(Denormals::kKeep);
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
