#include "swath/pixels.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/dtypes.h"
#include "image/image.h"
#include "image/pixels/map_pixels.h"
#include "swath/edges.h"

namespace swath {
namespace {

using kernels::PixelOp;

TensorInfo check_threshold(const TensorInfo& image) {
  image::check_image("threshold", image, image::kSampleTypes);
  return image;
}

template <class T>
kernels::PixelParameters threshold_parameters(double limit, const ThresholdOptions& options) {
  const auto stored = [](double value) {
    T sample;
    image::write_fill(value, dtype_of<T>(), 1, &sample);
    return static_cast<float>(sample);
  };
  constexpr bool kWhole = std::is_integral_v<T>;
  const ThresholdMode mode = options.mode;
  const float value = stored(options.value.value_or(kWhole ? std::numeric_limits<T>::max() : 1));
  kernels::PixelParameters p{.limit = stored(kWhole ? std::floor(limit) : limit)};
  if (mode == ThresholdMode::kBinary) p.above.value = value;
  if (mode == ThresholdMode::kBinaryInverse) p.otherwise.value = value;
  if (mode == ThresholdMode::kTruncate) p.above.value = p.limit;
  p.above.keeps = mode == ThresholdMode::kToZero;
  p.otherwise.keeps = mode == ThresholdMode::kTruncate || mode == ThresholdMode::kToZeroInverse;
  if (kWhole && limit < std::numeric_limits<T>::min()) p.otherwise = p.above;
  return p;
}

TensorInfo check_look_up(const TensorInfo& image, const TensorInfo& table) {
  const int64_t channels =
      image::check_image("look_up", image, {DType::kUInt8, DType::kUInt16}).channels;
  const int64_t rows = image.dtype == DType::kUInt8 ? 256 : 65536;
  require(table.shape[0] == rows, "look_up: table is ", table, "; for ", image.dtype,
          " it must have ", rows, " rows");
  require(table.shape.rank() == 1 || table.shape[1] == 1 || table.shape[1] == channels,
          "look_up: table is ", table, "; it must have one column, or one for each of the ",
          channels, " channels");
  return {table.dtype, image.shape};
}

TensorInfo check_abs_diff(const TensorInfo& a, const TensorInfo& b) {
  image::check_image("abs_diff", a, image::kSampleTypes, "a");
  require(a == b, "abs_diff: a is ", a, " and b is ", b, "; they must be alike");
  return a;
}

TensorInfo check_accumulate_weighted(const TensorInfo& image, const TensorInfo& accumulator) {
  image::check_image("accumulate_weighted", image,
                     {DType::kUInt8, DType::kUInt16, DType::kFloat32});
  require(accumulator.shape == image.shape &&
              (accumulator.dtype == image.dtype || accumulator.dtype == DType::kFloat32),
          "accumulate_weighted: accumulator is ", accumulator, "; it must be like the image, ",
          image, ", or that in float32");
  return accumulator;
}

TensorInfo check_accumulate(const TensorInfo& image, const TensorInfo& accumulator) {
  image::check_image("accumulate", image, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
  const bool is_whole = image.dtype == DType::kUInt8 && accumulator.dtype == DType::kInt16;
  require(accumulator.shape == image.shape && (is_whole || accumulator.dtype == DType::kFloat32),
          "accumulate: accumulator is ", accumulator, "; it must have the shape of the image, ",
          image, ", and be float32, or int16 for uint8");
  return accumulator;
}

TensorInfo check_gradient(const char* op, const TensorInfo& dx, const TensorInfo& dy) {
  image::check_image(op, dx, {DType::kInt16, DType::kFloat32}, "dx");
  require(dx == dy, op, ": dx is ", dx, " and dy is ", dy, "; they must be alike");
  return {DType::kFloat32, dx.shape};
}

}  // namespace

Threshold::Threshold(Context context, double limit, const ThresholdOptions& options)
    : context_(std::move(context)), limit_(limit), options_(options) {
  require(!std::isnan(limit), "threshold: limit is NaN; it must be a number");
  require(!options.value || options.mode <= ThresholdMode::kBinaryInverse, "threshold: mode '",
          options.mode, "' takes no value");
}

Result<TensorInfo> Threshold::validate(const TensorInfo& image) const {
  return attempt([&] { return check_threshold(image); });
}

void Threshold::run(const TensorView& image, const MutableView& out) const {
  require_output("threshold", out, check_threshold(image.info()));
  const auto parameters = visit_dtype_among<uint8_t, uint16_t, int16_t, float>(
      image.dtype(), [&]<class T>(T) { return threshold_parameters<T>(limit_, options_); });
  image::map_pixels(context_, PixelOp::kThreshold, image, image, out, parameters);
}

LookUp::LookUp(Context context, const TensorView& table) : context_(std::move(context)) {
  require((table.rank() == 1 || table.rank() == 2) &&
              (table.shape()[0] == 256 || table.shape()[0] == 65536),
          "look_up: table is ", table.info(), "; it must be 1-D or 2-D, with 256 or 65536 rows");
  require(size_of(table.dtype()) <= 4, "look_up: table is ", table.dtype(),
          "; convert it to the type that the result should have, of at most four bytes");
  table_ = Tensor::copy_of(table);
}

Result<TensorInfo> LookUp::validate(const TensorInfo& image) const {
  return attempt([&] { return check_look_up(image, table_.info()); });
}

void LookUp::run(const TensorView& image, const MutableView& out) const {
  require_output("look_up", out, check_look_up(image.info(), table_.info()));
  image::look_up_pixels(context_, image, table_.data(), table_.rank() == 2 ? table_.shape()[1] : 1,
                        out);
}

Result<TensorInfo> AbsDiff::validate(const TensorInfo& a, const TensorInfo& b) const {
  return attempt([&] { return check_abs_diff(a, b); });
}

void AbsDiff::run(const TensorView& a, const TensorView& b, const MutableView& out) const {
  require_output("abs_diff", out, check_abs_diff(a.info(), b.info()));
  image::map_pixels(context_, PixelOp::kAbsDiff, a, b, out);
}

AccumulateWeighted::AccumulateWeighted(Context context, double alpha)
    : context_(std::move(context)) {
  require(alpha >= 0 && alpha <= 1, "accumulate_weighted: alpha is ", alpha,
          "; it must be from 0 to 1");
  // A plain cast would round as the caller's floating-point mode says.
  image::store_saturated({&alpha, 1}, DType::kFloat32, &alpha_);
}

Result<TensorInfo> AccumulateWeighted::validate(const TensorInfo& image,
                                                const TensorInfo& accumulator) const {
  return attempt([&] { return check_accumulate_weighted(image, accumulator); });
}

void AccumulateWeighted::run(const TensorView& image, const MutableView& accumulator) const {
  require_output("accumulate_weighted", accumulator,
                 check_accumulate_weighted(image.info(), accumulator.info()));
  image::map_pixels(context_, PixelOp::kBlend, image, accumulator, accumulator, {.weight = alpha_});
}

struct Accumulate::State {
  Context context;
  AccumulateOptions options;
};

Accumulate::Accumulate(Context context, const AccumulateOptions& options)
    : state_(std::make_shared<const State>(State{std::move(context), options})) {
  require(options.shift >= 0 && options.shift <= 15, "accumulate: shift is ", options.shift,
          "; it must be from 0 to 15");
}

Result<TensorInfo> Accumulate::validate(const TensorInfo& image,
                                        const TensorInfo& accumulator) const {
  return attempt([&] { return check_accumulate(image, accumulator); });
}

void Accumulate::run(const TensorView& image, const MutableView& accumulator) const {
  require_output("accumulate", accumulator, check_accumulate(image.info(), accumulator.info()));
  const auto& [squared, shift] = state_->options;
  image::map_pixels(state_->context, squared ? PixelOp::kAccumulateSquare : PixelOp::kAccumulate,
                    image, accumulator, accumulator, {.shift = static_cast<int>(shift)});
}

Result<TensorInfo> Magnitude::validate(const TensorInfo& dx, const TensorInfo& dy) const {
  return attempt([&] { return check_gradient("magnitude", dx, dy); });
}

void Magnitude::run(const TensorView& dx, const TensorView& dy, const MutableView& out) const {
  require_output("magnitude", out, check_gradient("magnitude", dx.info(), dy.info()));
  const PixelOp op = norm_ == GradientNorm::kL1 ? PixelOp::kMagnitudeL1 : PixelOp::kMagnitudeL2;
  image::map_pixels(context_, op, dx, dy, out);
}

Result<TensorInfo> Phase::validate(const TensorInfo& dx, const TensorInfo& dy) const {
  return attempt([&] { return check_gradient("phase", dx, dy); });
}

void Phase::run(const TensorView& dx, const TensorView& dy, const MutableView& out) const {
  require_output("phase", out, check_gradient("phase", dx.info(), dy.info()));
  const float full_turn = options_.degrees ? 360 : 2 * std::numbers::pi_v<float>;
  image::map_pixels(context_, PixelOp::kPhase, dx, dy, out, {.full_turn = full_turn});
}

}  // namespace swath
