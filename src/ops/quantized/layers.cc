#include "ops/quantized/layers.h"

#include "ops/conv/method.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"
#include "ops/quantized/winograd.h"

namespace swath {
namespace ops {
namespace {

// The axes before the two of a matrix.
Shape batch_of(const Shape& shape) {
  return Shape(std::span(shape.begin(), std::max(0, shape.rank() - 2)));
}

template <class View>
View as_ndhwc(const View& view, Layout layout) {
  return transposed(as_ncdhw(view, layout), channels_last_order(5));
}

}  // namespace

WeightOperands conv_weights(const QuantizedWeights& weights, const ConvOptions& options) {
  const Shape& shape = weights.levels.shape();
  check_filter(kQuantizedConv, shape, weights.bias ? &weights.bias->shape() : nullptr, options);
  require(options.method != ConvMethod::kDirect, kQuantizedConv,
          ": method is direct, which only floats have");
  check_winograd(kQuantizedConv, shape, options);
  require_addressable(shape);
  WeightShape matrices{options.groups, shape[0] / options.groups, product(shape, 2), shape[1]};
  if (options.groups > 1 && matrices.columns == 1 && matrices.depth == 1) {
    matrices = {1, options.groups, matrices.taps, 1, true};
  } else if (options.groups == 1 && options.dilation.values.back() == 1) {
    // A row of the window is then one run of bytes, which matters most with few channels.
    matrices.taps /= shape.back();
    matrices.depth *= shape.back();
  }
  matrices.groups_are_channels = true;
  WeightOperands operands{weights, kQuantizedConv, matrices};
  operands.levels = transposed(weights.levels, channels_last_order(shape.rank()));
  return operands;
}

WeightOperands matmul_weights(const QuantizedWeights& weights) {
  require(weights.levels.rank() > 0, kQuantizedMatMul, ": the weights need at least one axis");
  check_empty_weights(kQuantizedMatMul, weights.levels.shape());
  const TensorView levels =
      weights.levels.rank() == 1 ? unsqueezed(weights.levels, 1) : weights.levels;
  const int last = levels.rank() - 1;
  WeightOperands operands{
      weights,
      kQuantizedMatMul,
      {product(levels.shape(), 0, last - 1), levels.shape()[last], 1, levels.shape()[last - 1]}};
  Dims order = row_major_order(levels.rank());
  std::swap(order[last - 1], order[last]);
  operands.levels = transposed(levels, order);
  return operands;
}

std::string explain_product(const Context& context, const PackedWeights& weights,
                            const WinogradWeights* winograd, const Window& window) {
  const auto* form = winograd != nullptr ? winograd->choose(window) : nullptr;
  return form != nullptr ? winograd->explain(*form) : weights.explain(context);
}

void run_quantized_conv(const Context& context, const PackedWeights& weights,
                        const WinogradWeights* winograd, const Window& window, Layout layout,
                        const ProductCoding& coding, const ProductOperands& operands) {
  ProductOperands pixels{as_ndhwc(operands.x, layout), as_ndhwc(operands.y, layout)};
  if (operands.residual) pixels.residual = as_ndhwc(*operands.residual, layout);
  run_product(context, kQuantizedConv, weights, window, coding, pixels, winograd);
}

Shape quantized_matmul_shape(const Shape& x, const Shape& weights) {
  require_addressable(x);
  require(
      x.rank() > 0 && weights.rank() > 0 && x.back() == weights[std::max(0, weights.rank() - 2)],
      kQuantizedMatMul, ": cannot multiply ", x, " by ", weights);
  Shape shape = broadcast_shapes(kQuantizedMatMul, batch_of(x), batch_of(weights));
  if (x.rank() > 1) shape.push_back(x[x.rank() - 2]);
  if (weights.rank() > 1) shape.push_back(weights.back());
  require_addressable(shape);
  return shape;
}

void run_quantized_matmul(const Context& context, const PackedWeights& weights,
                          const Shape& weight_shape, const ProductCoding& coding,
                          const ProductOperands& operands) {
  const auto& [x, y, residual] = operands;
  if (y.elements() == 0) return;
  const Shape own_batch = batch_of(weight_shape);
  const Shape batch = broadcast_shapes(kQuantizedMatMul, batch_of(x.shape()), own_batch);
  // With one matrix of weights, all the rows are one product.
  const int64_t items = weights.groups == 1 ? 1 : product(batch);
  const int64_t rows = y.elements() / weights.columns / items;
  Shape whole = batch;
  whole.push_back(x.rank() > 1 ? x.shape()[x.rank() - 2] : 1);
  whole.push_back(weights.depth);

  const Shape x_shape{items, 1, 1, rows, weights.depth},
      y_shape{items, 1, 1, rows, weights.columns};
  const auto as_rows = [&](TensorView view, const Shape& shape, std::optional<DenseInput>& dense) {
    if (!strides_for_reshape(view, shape)) view = dense.emplace(context, view).view();
    view.reframe(shape, *strides_for_reshape(view, shape));
    return view;
  };
  std::optional<DenseInput> dense_x, dense_residual;
  std::optional<DenseOutput> dense_y;
  ProductOperands matrices{as_rows(broadcast_to(x, whole), x_shape, dense_x), y};
  if (residual) matrices.residual = as_rows(*residual, y_shape, dense_residual);
  if (!strides_for_reshape(y, y_shape)) matrices.y = dense_y.emplace(context, y).view();
  matrices.y.reframe(y_shape, *strides_for_reshape(matrices.y, y_shape));

  const auto matrix_at = [&](int64_t item) {
    int64_t matrix = 0, stride = 1;
    for (int own = own_batch.rank() - 1, axis = batch.rank() - 1; own >= 0; --own, --axis) {
      matrix += item % own_batch[own] * stride;
      stride *= own_batch[own];
      item /= batch[axis];
    }
    return matrix;
  };
  const MatrixOfItem matrix_of = matrix_at;
  run_product(context, kQuantizedMatMul, weights,
              {WindowAxis(), WindowAxis(), WindowAxis{rows, rows}}, coding, matrices, nullptr,
              weights.groups == 1 ? nullptr : &matrix_of);
  if (dense_y) dense_y->finish();
}

}  // namespace ops

namespace {

// Weights that are refused are reported by `validate`, like any other argument.
struct Layer {
  Layer(const Context& on, const QuantizedWeights& weights, const ops::ProductCoding& how,
        FunctionRef<ops::WeightOperands()> describe)
      : context(on),
        shape(weights.levels.shape()),
        coding(how),
        has_real_bias(weights.bias && weights.bias->dtype() != DType::kInt32),
        packed(attempt([&] { return ops::pack_weights(on, describe()); })) {}

  DType check(std::string_view op, DType x) const {
    const bool may_overflow = packed.value()->column.large_bias != nullptr;
    ops::input_coding(op, "x", x, coding.requantization.input);
    const DType dtype = ops::check_product(op, x, coding);
    require(dtype != DType::kInt32 || !(has_real_bias || may_overflow), op,
            ": dtype is int32; the bias must be int32 too, and leave room for any sum");
    return dtype;
  }

  Context context;
  Shape shape;
  ops::ProductCoding coding;
  bool has_real_bias;
  Result<std::shared_ptr<const ops::PackedWeights>> packed;
};

}  // namespace

struct QuantizedConv::State {
  State(const Context& context, const QuantizedWeights& weights, const Requantization& how,
        const ConvOptions& given)
      : layer(context, weights, {how, given.activation},
              [&] { return ops::conv_weights(weights, given); }),
        options(given) {
    if (!layer.packed) return;
    winograd = ops::WinogradWeights::make(context, layer.packed.value(), layer.shape, options);
  }
  std::pair<TensorInfo, ops::Window> resolve(const TensorInfo& x) const {
    const DType dtype = layer.check(ops::kQuantizedConv, x.dtype);
    const ops::ConvGeometry geometry =
        ops::resolve_conv(ops::kQuantizedConv, x.shape, layer.shape, options);
    if (winograd && options.method != ConvMethod::kAuto) winograd->choose(geometry.window);
    return {{dtype, geometry.output}, geometry.window};
  }

  Layer layer;
  ConvOptions options;
  std::shared_ptr<const ops::WinogradWeights> winograd;
};

QuantizedConv::QuantizedConv(const Context& context, const QuantizedWeights& weights,
                             const Requantization& requantization, const ConvOptions& options)
    : state_(std::make_shared<const State>(context, weights, requantization, options)) {}

Result<TensorInfo> QuantizedConv::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->resolve(x).first; });
}

void QuantizedConv::run(const TensorView& x, const MutableView& y) const {
  const auto [output, window] = state_->resolve(x.info());
  require_output(ops::kQuantizedConv, y, output);
  require_apart(ops::kQuantizedConv, x, y);
  const Layer& layer = state_->layer;
  ops::run_quantized_conv(layer.context, *layer.packed.value(), state_->winograd.get(), window,
                          state_->options.layout, layer.coding, {x, y});
}

std::string QuantizedConv::explain(const TensorInfo& x) const {
  const ops::Window window = state_->resolve(x).second;
  return ops::explain_product(state_->layer.context, *state_->layer.packed.value(),
                              state_->winograd.get(), window);
}

struct QuantizedMatMul::State {
  TensorInfo check(const TensorInfo& x) const {
    return {layer.check(ops::kQuantizedMatMul, x.dtype),
            ops::quantized_matmul_shape(x.shape, layer.shape)};
  }

  Layer layer;
};

QuantizedMatMul::QuantizedMatMul(const Context& context, const QuantizedWeights& weights,
                                 const Requantization& requantization, const Activation& activation)
    : state_(
          std::make_shared<const State>(State{{context, weights, {requantization, activation}, [&] {
                                                 return ops::matmul_weights(weights);
                                               }}})) {}

Result<TensorInfo> QuantizedMatMul::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void QuantizedMatMul::run(const TensorView& x, const MutableView& y) const {
  require_output(ops::kQuantizedMatMul, y, state_->check(x.info()));
  require_apart(ops::kQuantizedMatMul, x, y);
  const Layer& layer = state_->layer;
  ops::run_quantized_matmul(layer.context, *layer.packed.value(), layer.shape, layer.coding,
                            {x, y});
}

std::string QuantizedMatMul::explain(const TensorInfo& x) const {
  state_->check(x);
  return state_->layer.packed.value()->explain(state_->layer.context);
}

}  // namespace swath
