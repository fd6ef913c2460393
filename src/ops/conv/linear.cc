#include "ops/conv/convolution.h"
#include "ops/conv/geometry.h"
#include "swath/matmul.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "fully_connected";

// Up to four leading axes become N, D, H and W, and the last one the channels.
template <class View>
View as_pixels(View view) {
  while (view.rank() < 5) view = unsqueezed(view, 0);
  return channels_first(view, Layout::kNHWC);
}

Window pointwise_window(const Shape& ncdhw) {
  Window window;
  for (int i = 0; i < 3; ++i) window[i].input = window[i].output = ncdhw[2 + i];
  return window;
}

void run_rows(const Filter& filter, const TensorView& x, const std::optional<TensorView>& addend,
              const MutableView& y) {
  if (x.rank() <= 5) {
    const ConvOperands operands{
        as_pixels(x), addend ? std::optional(as_pixels(*addend)) : std::nullopt, as_pixels(y)};
    return filter.run(pointwise_window(operands.y.shape()), operands);
  }
  for (int64_t i = 0; i < x.shape()[0]; ++i) {
    run_rows(filter, selected(x, 0, i), addend ? std::optional(selected(*addend, 0, i)) : addend,
             selected(y, 0, i));
  }
}

}  // namespace

Linear::Linear(const Context& context, Tensor weights, std::optional<Tensor> bias,
               const Activation& activation, const FilterUse& use)
    : weights_(std::move(weights)), bias_(std::move(bias)) {
  if (!attempt([&] { return check_constants(); })) return;  // `check` will say why
  filter_.emplace(FilterSpec{context, split_groups(weights_, 1), bias_, {}, activation}, use);
}

bool Linear::check_constants() const {
  check_filter_types(kOp, weights_, bias_);
  require(weights_.rank() == 2, kOp, ": the weights have the shape ", weights_.shape(),
          "; they need two axes");
  check_empty_weights(kOp, weights_.shape());
  if (bias_) {
    require(bias_->shape() == Shape{weights_.shape()[0]}, kOp, ": the bias has the shape ",
            bias_->shape(), "; it must be [", weights_.shape()[0], "]");
  }
  return true;
}

TensorInfo Linear::check(const TensorInfo& x) const {
  if (!filter_) check_constants();
  require_dtype(kOp, "x", x.dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
  require_addressable(x.shape);
  require(x.shape.rank() > 0 && x.shape.back() == weights_.shape()[1], kOp, ": x has the shape ",
          x.shape, "; the weights need a last axis of ", weights_.shape()[1]);
  TensorInfo y = x;
  y.shape[y.shape.rank() - 1] = weights_.shape()[0];
  require_addressable(y.shape);
  return y;
}

void Linear::run(const TensorView& x, const TensorView* addend, const MutableView& y) const {
  const TensorInfo expected = check(x.info());
  if (addend != nullptr) check_addend(kOp, addend->info(), expected);
  require_output(kOp, y, expected);
  require_apart(kOp, x, y);
  std::optional<TensorView> broadcast;
  if (addend != nullptr) {
    require_apart_or_same(kOp, *addend, y);
    broadcast = broadcast_to(*addend, y.shape());
  }
  if (y.elements() > 0) run_rows(*filter_, x, broadcast, y);
}

std::string Linear::explain(const TensorInfo& x) const {
  check(x);
  return filter_->explain({}, 1);
}

}  // namespace ops

struct FullyConnected::State : ops::Linear {
  using Linear::Linear;
};

FullyConnected::FullyConnected(const Context& context, const TensorView& weights,
                               const std::optional<TensorView>& bias,
                               const FullyConnectedOptions& options)
    : state_(std::make_shared<const State>(context, Tensor::copy_of(weights), ops::copy_of(bias),
                                           options.activation)) {}

Result<TensorInfo> FullyConnected::validate(const TensorInfo& x,
                                            const std::optional<TensorInfo>& addend) const {
  return attempt([&] {
    const TensorInfo y = state_->check(x);
    if (addend) ops::check_addend(ops::kOp, *addend, y);
    return y;
  });
}

void FullyConnected::run(const TensorView& x, const MutableView& y) const {
  state_->run(x, nullptr, y);
}

void FullyConnected::run(const TensorView& x, const TensorView& addend,
                         const MutableView& y) const {
  state_->run(x, &addend, y);
}

std::string FullyConnected::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor fully_connected(const Context& context, const TensorView& x, const TensorView& weights,
                       const std::optional<TensorView>& bias,
                       const FullyConnectedOptions& options) {
  const ops::Linear op(context, ops::borrow(weights), ops::borrow(bias), options.activation);
  Tensor y(op.check(x.info()));
  op.run(x, nullptr, y);
  return y;
}

}  // namespace swath
