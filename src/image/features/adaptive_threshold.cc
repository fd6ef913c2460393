// Compares each sample with the mean of its window, straight from the row pipeline.
#include <cmath>

#include "cpu/parallel.h"
#include "image/filter/window_filter.h"
#include "kernels/features/features.h"
#include "swath/regions.h"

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
  return image::separable_stages(weights, weights);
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
