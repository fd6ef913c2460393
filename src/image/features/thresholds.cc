// Otsu's threshold, and adaptive ones.
#include <cmath>

#include "cpu/parallel.h"
#include "image/features/lists.h"
#include "image/filter/window_filter.h"
#include "kernels/features/features.h"
#include "ops/movement/copy.h"
#include "swath/regions.h"
#include "swath/statistics.h"

namespace swath {
namespace {

constexpr const char* kOp = "adaptive_threshold";

// A Gaussian mean can lie half way between two levels. It stays a float, so that the kernel can
// round it to the even one, as OpenCV does.
DType mean_type(AdaptiveMethod method) {
  return method == AdaptiveMethod::kMean ? DType::kUInt8 : DType::kFloat32;
}

std::vector<image::Stage> mean_stages(AdaptiveMethod method, int64_t size) {
  if (method == AdaptiveMethod::kMean) return image::box_stages({size, size}, DType::kUInt8);
  const std::vector<double> weights = image::gaussian_weights(size, 0);
  return {image::weighted_line(image::kImageRing, image::Axis::kY, weights),
          image::weighted_line(1, image::Axis::kX, weights)};
}

// OpenCV rounds the offset up for one mode and down for the other.
kernels::AdaptiveRule rule_of(double offset, const AdaptiveThresholdOptions& options) {
  const bool inverse = options.mode == ThresholdMode::kBinaryInverse;
  const double limit = -(inverse ? std::floor(offset) : std::ceil(offset));
  kernels::AdaptiveRule rule{static_cast<int16_t>(std::clamp(limit, -256.0, 256.0)), 0, 0};
  image::store_saturated({&options.value, 1}, DType::kUInt8,
                         inverse ? &rule.otherwise : &rule.above);
  return rule;
}

TensorInfo check_adaptive(const TensorInfo& image) {
  image::check_image(kOp, image, {DType::kUInt8});
  return image;
}

}  // namespace

int64_t otsu_threshold(const Context& context, const TensorView& image) {
  image::check_grey("otsu_threshold", image.info(), {DType::kUInt8, DType::kUInt16});
  const int64_t values = int64_t{1} << (8 * size_of(image.dtype()));
  const ops::ScratchTensor histogram({DType::kInt64, {1, values}});
  Histogram(context, {values}).run(image::as_hwc(image), histogram);
  const int64_t* counts = histogram.data<int64_t>();
  int64_t total = 0;
  for (int64_t value = 0; value < values; ++value) total += value * counts[value];

  const FloatMode mode(Denormals::kKeep);
  const int64_t pixels = image.elements();
  int64_t limit = 0, dark_pixels = 0, dark_total = 0;
  double widest = 0;
  for (int64_t value = 0; value < values; ++value) {
    dark_pixels += counts[value];
    dark_total += value * counts[value];
    if (counts[value] == 0 || dark_pixels == pixels) continue;
    const auto dark = static_cast<double>(dark_pixels);
    const auto bright = static_cast<double>(pixels - dark_pixels);
    const double gap =
        static_cast<double>(total - dark_total) / bright - static_cast<double>(dark_total) / dark;
    // The variance between the two classes, but for a constant factor.
    const double spread = dark * bright * gap * gap;
    if (spread > widest) std::tie(widest, limit) = std::pair(spread, value);
  }
  return limit;
}

struct AdaptiveThreshold::State {
  Context context;
  int64_t size;
  image::RowPipeline means;
  int last_stage;
  kernels::AdaptiveRule rule;
  kernels::AdaptiveFamily::Function kernel;
};

AdaptiveThreshold::AdaptiveThreshold(Context context, int64_t size, double offset,
                                     const AdaptiveThresholdOptions& options) {
  require(size >= 3 && size <= image::kMaxWindowSide && size % 2 == 1, kOp, ": size is ", size,
          "; it must be odd, from 3 to ", image::kMaxWindowSide);
  require(!std::isnan(offset), kOp, ": offset is NaN; it must be a number");
  image::require_option(kOp, options.method, {AdaptiveMethod::kMean, AdaptiveMethod::kGaussian});
  image::require_option(kOp, options.mode, {ThresholdMode::kBinary, ThresholdMode::kBinaryInverse});
  const FloatMode mode(Denormals::kKeep);
  const DType type = mean_type(options.method);
  const std::vector<image::Stage> stages = mean_stages(options.method, size);
  const int64_t divisor = options.method == AdaptiveMethod::kMean ? size * size : 1;
  const image::Scaling scaling{.divisor = static_cast<double>(divisor), .is_rounded_later = true};
  state_.reset(new State{context, size,
                         image::linear_pipeline(context, DType::kUInt8, type, stages, scaling),
                         static_cast<int>(stages.size()) - 1, rule_of(offset, options),
                         kernels::select<kernels::AdaptiveFamily>(context, type).function()});
}

Result<TensorInfo> AdaptiveThreshold::validate(const TensorInfo& image) const {
  return attempt([&] { return check_adaptive(image); });
}

void AdaptiveThreshold::run(const TensorView& image, const MutableView& out) const {
  const State& state = *state_;
  require_output(kOp, out, check_adaptive(image.info()));
  if (out.elements() == 0) return;
  const image::InputRows from(state.context, image, may_overlap(image, out));
  const image::OutputRows to(state.context, out);
  const PerChannel no_fill;
  const image::WindowPlacement placement{state.size / 2,     state.size / 2,     from.width(),
                                         Border::kReplicate, Border::kReplicate, no_fill};
  const int64_t bands = state.means.band_count(state.context, from.height(), from.length());
  parallel_for(state.context, bands, {state.means.scratch_bytes(from, placement)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(from.height(), bands, index);
                 image::RowBand band(state.means, from, placement, rows.begin, scratch);
                 for (int64_t y = rows.begin; y < rows.end; ++y) {
                   band.fetch_during(0, {to.row(y), 1});
                   band.advance();
                   state.kernel(reinterpret_cast<const uint8_t*>(from.row(y)),
                                band.row_of(state.last_stage),
                                reinterpret_cast<uint8_t*>(to.row(y)), from.length(), state.rule);
                 }
               });
  to.finish();
}

}  // namespace swath
