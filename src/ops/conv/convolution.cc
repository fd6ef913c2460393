#include "ops/conv/convolution.h"

#include "ops/checks.h"
#include "ops/operator_parts.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "conv";

}  // namespace

void PreparedConvolution::run_after(const Prologue* prologue, const TensorView& x,
                                    const TensorView* addend, const MutableView& y) const {
  driver_.run(conv_operands(layout_, x, addend, y, nullptr, prologue));
}

std::optional<BandStage> PreparedConvolution::band_stage() const {
  std::optional<BandStage> stage = stage_;
  if (stage) {
    stage->run = [driver = driver_](const Context& context, const Band& band) {
      driver.run_band(context, band);
    };
  }
  return stage;
}

void check_addend(std::string_view op, const TensorInfo& addend, const TensorInfo& y) {
  require(addend.dtype == y.dtype && broadcast_shapes(op, addend.shape, y.shape) == y.shape, op,
          ": the addend is ", addend, "; it must broadcast to ", y);
}

void FloatLayer::check_operands(std::string_view op, const TensorView& x, const TensorView* addend,
                                const TensorView& y) const {
  require_fits_float32(op, "y", y.dtype());
  require_output(op, y, {y.dtype(), check(x.info()).shape});
  if (addend == nullptr) return;
  require_fits_float32(op, "the addend", addend->dtype());
  check_addend(op, addend->info(), {addend->dtype(), y.shape()});
}

Tensor run_once(const FloatLayer& layer, const TensorView& x) {
  Tensor y(layer.check(x.info()));
  layer.prepare(x, nullptr, y)->run(x, nullptr, y);
  return y;
}

Convolution::Convolution(const Context& context, const FloatConstants& constants,
                         const ConvOptions& options, FilterUse use)
    : options_(options), filter_(conv_filter(kOp, context, constants, options, use, false)) {}

ConvGeometry Convolution::resolve(const TensorInfo& x) const {
  require_fits_float32(kOp, "x", x.dtype);
  return resolve_conv(kOp, x.shape, filter_.weights->info().shape, options_);
}

std::optional<BandStage> Convolution::band_stage(const TensorInfo& x, DType y) const {
  return filter_.band_stage(resolve(x).window, x.shape[0], x.dtype, y);
}

std::shared_ptr<const PreparedConvolution> Convolution::prepare_after(const Prologue* prologue,
                                                                      const TensorView& x,
                                                                      const TensorView* addend,
                                                                      const TensorView& y) const {
  check_operands(kOp, x, addend, y);
  return std::make_shared<const PreparedConvolution>(
      filter_.prepare(resolve(x.info()).window, conv_operands(options_.layout, x, addend,
                                                              without_data(y), nullptr, prologue)),
      options_.layout, band_stage(x.info(), y.dtype()));
}

}  // namespace ops

struct Conv::State : ops::CheckedLayer<ops::Convolution> {
  using CheckedLayer::CheckedLayer;
};

Conv::Conv(const Context& context, const TensorView& weights, const std::optional<TensorView>& bias,
           const ConvOptions& options)
    : state_(std::make_shared<const State>(
          context, ops::FloatConstants{ops::copied_weights(weights), bias}, options)) {}

const ops::Convolution& OperatorParts::of(const Conv& conv) { return conv.state_->layer(); }

Result<TensorInfo> Conv::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void Conv::run(const TensorView& x, const MutableView& y) const {
  state_->run(ops::kOp, x, nullptr, y);
}

std::string Conv::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor conv(const Context& context, const TensorView& x, const TensorView& weights,
            const std::optional<TensorView>& bias, const ConvOptions& options) {
  return run_once(
      ops::Convolution(context, {ops::borrowed_weights(weights), bias}, options, {.once = true}),
      x);
}

}  // namespace swath
