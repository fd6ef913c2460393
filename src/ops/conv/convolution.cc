#include "ops/conv/convolution.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "conv";

}  // namespace

Convolution::Convolution(const Context& context, Tensor weights, std::optional<Tensor> bias,
                         const ConvOptions& options, FilterUse use)
    : weights_(std::move(weights)), bias_(std::move(bias)), options_(options) {
  if (!attempt([&] { return check_conv_constants(kOp, weights_, bias_, options_); }))
    return;  // `check` will say why
  use.method = options.method;
  filter_.emplace(FilterSpec{context, split_groups(weights_, options.groups), bias_,
                             kernel_window(weights_.shape(), options), options.activation},
                  use);
}

bool check_conv_constants(std::string_view op, const Tensor& weights,
                          const std::optional<Tensor>& bias, const ConvOptions& options,
                          bool transposed) {
  check_filter_types(op, weights, bias);
  check_filter(op, weights.shape(), bias ? &bias->shape() : nullptr, options, transposed);
  check_winograd(op, weights.shape(), options);
  return true;
}

ConvGeometry Convolution::resolve(const TensorInfo& x) const {
  if (!filter_) check_conv_constants(kOp, weights_, bias_, options_);
  require_dtype(kOp, "x", x.dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
  return resolve_conv(kOp, x.shape, weights_.shape(), options_);
}

void Convolution::run(const TensorView& x, const TensorView* addend, const MutableView& y) const {
  const ConvGeometry geometry = resolve(x.info());
  const bool mixes_types = filter_->use().operands == DType::kFloat16;
  require_output(kOp, y, {mixes_types ? y.dtype() : x.dtype(), geometry.output});
  require_apart(kOp, x, y);
  ConvOperands operands{as_ncdhw(x, options_.layout), {}, as_ncdhw(y, options_.layout)};
  if (addend != nullptr) {
    check_addend(kOp, {mixes_types ? y.dtype() : addend->dtype(), addend->shape()}, y.info());
    require_apart_or_same(kOp, *addend, y);
    operands.addend = as_ncdhw(broadcast_to(*addend, y.shape()), options_.layout);
  }
  filter_->run(geometry.window, operands);
}

std::string Convolution::explain(const TensorInfo& x) const {
  const ConvGeometry geometry = resolve(x);
  return filter_->explain(geometry.window, x.shape[0]);
}

}  // namespace ops

struct Conv::State : ops::Convolution {
  using Convolution::Convolution;
};

Conv::Conv(const Context& context, const TensorView& weights, const std::optional<TensorView>& bias,
           const ConvOptions& options)
    : state_(std::make_shared<const State>(context, Tensor::copy_of(weights), ops::copy_of(bias),
                                           options)) {}

Result<TensorInfo> Conv::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void Conv::run(const TensorView& x, const MutableView& y) const { state_->run(x, nullptr, y); }

std::string Conv::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor conv(const Context& context, const TensorView& x, const TensorView& weights,
            const std::optional<TensorView>& bias, const ConvOptions& options) {
  const ops::Convolution op(context, ops::borrow(weights), ops::borrow(bias), options,
                            {.once = true});
  Tensor y(op.check(x.info()));
  op.run(x, nullptr, y);
  return y;
}

}  // namespace swath
