// Operators that are sums of products, in floats and in 8 bits.
#include "base/views.h"
#include "fuzz/operators.h"
#include "swath/conv.h"
#include "swath/einsum.h"
#include "swath/matmul.h"
#include "swath/quantized_conv.h"
#include "swath/quantized_lstm.h"

namespace swath::fuzz {
namespace {

DType product_type(Draw& d) {
  return d.dtype({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBFloat16});
}

// Mostly short, and sometimes past a few vectors.
int64_t length(Draw& d) { return d.rarely() ? 0 : 1 + d.byte() % (d.byte() % 4 == 0 ? 80 : 9); }

Activation fused_activation(Draw& d) { return d.byte() % 4 == 3 ? activation(d) : Activation(); }

// Shapes and options that fit each other.
struct Layer {
  explicit Layer(Draw& d) : axes(d.flag() ? 2 : 1 + d.byte() % 3) {
    enum Kind : uint8_t { kAny, kPlain3x3, kDepthwise };
    const auto kind = d.pick<Kind>(3);
    const int64_t groups = kind == kDepthwise ? length(d) : kind == kAny ? 1 + d.byte() % 3 : 1;
    options.groups = d.number(groups, groups);
    options.layout = d.pick<Layout>();
    options.padding = padding(d, axes);
    if (kind != kPlain3x3) {
      options.stride = per_axis(d, axes, 1, 3);
      options.dilation = d.flag() ? 1 : per_axis(d, axes, 1, 3);
    }
    weights = kind == kDepthwise ? Shape{groups * (1 + d.byte() % 2), 1}
                                 : Shape{groups * length(d), length(d)};
    for (int axis = 0; axis < axes; ++axis) {
      weights.push_back(kind == kPlain3x3 ? 3 : 1 + d.byte() % (axes == 3 ? 3 : 7));
    }
    inputs = groups * weights[1];
  }

  Tensor input(Draw& d, DType dtype, int64_t channels) const {
    Shape shape{1 + d.byte() % 2, channels};
    for (int axis = 0; axis < axes; ++axis) shape.push_back(1 + d.byte() % (axes == 3 ? 7 : 20));
    if (options.layout == Layout::kNHWC) shape = permuted(shape, channels_last_order(axes + 2));
    return d.tensor({dtype, shape});
  }

  int axes;
  ConvOptions options;
  Shape weights;
  int64_t inputs = 0;
};

void convolution(Draw& d, const Context& context) {
  Layer layer(d);
  layer.options.activation = fused_activation(d);
  if (d.flag()) layer.options.method = d.pick<ConvMethod>();
  const Tensor weights = d.tensor({product_type(d), layer.weights});
  const auto bias = d.maybe(d.tensor({weights.dtype(), {layer.weights[0]}}));
  exercise(d, Conv(context, weights, bias, layer.options),
           layer.input(d, weights.dtype(), layer.inputs));
}

void transposed_convolution(Draw& d, const Context& context) {
  const Layer layer(d);
  const ConvOptions& o = layer.options;
  const ConvTransposeOptions options{o.stride,
                                     o.padding,
                                     per_axis(d, layer.axes, 0, 1),
                                     o.dilation,
                                     o.groups,
                                     fused_activation(d),
                                     o.layout,
                                     d.flag() ? o.method : d.pick<ConvMethod>()};
  const Tensor weights = d.tensor({product_type(d), layer.weights});
  const auto bias = d.maybe(d.tensor({weights.dtype(), {layer.inputs}}));
  exercise(d, ConvTranspose(context, weights, bias, options),
           layer.input(d, weights.dtype(), layer.weights[0]));
}

// A stack of matrices, whose leading axes broadcast to `batch`.
Shape matrices(Draw& d, const Shape& batch, int64_t rows, int64_t columns) {
  Shape shape = d.broadcastable(batch);
  shape.push_back(rows);
  shape.push_back(columns);
  return shape;
}

Shape batch_axes(Draw& d) { return Shape::filled(d.byte() % 3, 1 + d.byte() % 3); }

void matrix_product(Draw& d, const Context& context) {
  const DType dtype = d.flag() ? product_type(d) : d.pick<DType>();
  const Shape batch = batch_axes(d);
  const int64_t depth = length(d);
  const Shape a = d.byte() % 8 == 7 ? Shape{depth} : matrices(d, batch, length(d), depth);
  const Shape b = d.byte() % 8 == 7 ? Shape{depth} : matrices(d, batch, depth, length(d));
  exercise(d, MatMul(context), d.tensor({dtype, a}), d.tensor({dtype, b}));
}

void gemm_with_addend(Draw& d, const Context& context) {
  const GemmOptions options{d.single(-2, 2), d.single(-2, 2), d.flag(), d.flag()};
  const Shape y{length(d), length(d)};
  const int64_t depth = length(d);
  const Tensor a =
      d.tensor({product_type(d), options.transpose_a ? Shape{depth, y[0]} : Shape{y[0], depth}});
  const Tensor b =
      d.tensor({a.dtype(), options.transpose_b ? Shape{y[1], depth} : Shape{depth, y[1]}});
  exercise(d, Gemm(context, options), a, b, d.tensor({a.dtype(), d.broadcastable(y)}));
}

void dense_layer(Draw& d, const Context& context) {
  const Shape shape{length(d), length(d)};
  const Tensor weights = d.tensor({product_type(d), shape});
  const auto bias = d.maybe(d.tensor({weights.dtype(), {shape[0]}}));
  exercise(d, FullyConnected(context, weights, bias, {fused_activation(d)}),
           d.tensor({weights.dtype(), matrices(d, batch_axes(d), length(d), shape[1])}));
}

void attending(Draw& d, const Context& context) {
  const Attention op(context, {d.maybe(d.single(0, 2)), d.flag(), d.flag() ? 0 : d.single(0, 9)});
  const DType dtype = product_type(d);
  const Shape batch = batch_axes(d);
  const Shape scores{length(d), length(d)};
  const int64_t depth = length(d);
  const Tensor q = d.tensor({dtype, matrices(d, batch, scores[0], depth)});
  const Tensor k = d.tensor({dtype, matrices(d, batch, scores[1], depth)});
  const Tensor v = d.tensor({dtype, matrices(d, batch, scores[1], length(d))});
  if (d.flag()) return exercise(d, op, q, k, v);
  exercise(d, op, q, k, v, d.tensor({d.dtype({dtype, DType::kBool}), d.broadcastable(scores)}));
}

// The tensors behind a `QuantizedWeights`.
struct WeightTensors {
  WeightTensors(Draw& d, const Shape& shape, int64_t outputs)
      : levels(d.tensor({byte_type(d), shape}, -128, 127)),
        scale(d.maybe(d.tensor({DType::kFloat32, d.broadcastable({outputs})}, 0.01, 1))),
        zero_point(d.maybe(d.tensor({levels.dtype(), d.broadcastable({outputs})}, 0, 9))),
        bias(d.maybe(d.tensor({d.dtype({DType::kInt32, DType::kFloat32}), {outputs}}))) {}
  operator QuantizedWeights() const { return {levels, scale, zero_point, bias}; }

  Tensor levels;
  std::optional<Tensor> scale, zero_point, bias;
};

Requantization product_levels(Draw& d) {
  Requantization levels = requantization(d);
  if (d.flag()) levels.dtype = d.dtype({DType::kInt32, DType::kFloat32});
  return levels;
}

void integer_convolution(Draw& d, const Context& context) {
  Layer layer(d);
  layer.options.activation = fused_activation(d);
  const WeightTensors weights(d, layer.weights, layer.weights[0]);
  if (d.flag()) layer.options.method = d.pick<ConvMethod>();
  exercise(d, QuantizedConv(context, weights, product_levels(d), layer.options),
           layer.input(d, byte_type(d), layer.inputs));
}

void integer_product(Draw& d, const Context& context) {
  const Shape batch = batch_axes(d);
  const int64_t depth = length(d);
  const Shape shape = matrices(d, batch, depth, length(d));
  const WeightTensors weights(d, shape, shape.back());
  exercise(d, QuantizedMatMul(context, weights, product_levels(d), fused_activation(d)),
           d.tensor({byte_type(d), matrices(d, batch, length(d), depth)}, -128, 127));
}

void summation(Draw& d, const Context& context) {
  const DType dtype = d.flag() ? DType::kFloat32 : d.pick<DType>();
  const int64_t lengths[] = {length(d), 1 + d.byte() % 4, 1 + d.byte() % 4, d.byte() % 4};
  std::string equation;
  const auto add_term = [&] {
    Shape shape;
    if (d.byte() % 4 == 3) {
      equation += "...";
      shape = batch_axes(d);
    }
    for (int axes = d.byte() % 4; axes > 0; --axes) {
      const int letter = d.byte() % 4;
      equation += static_cast<char>(d.rarely() ? d.byte() : 'i' + letter);
      shape.push_back(d.byte() % 8 == 7 ? 1 : lengths[letter]);
    }
    return shape;
  };
  std::vector<Tensor> operands;
  for (int count = 1 + d.byte() % 3; count > 0; --count) {
    operands.push_back(d.tensor({dtype, add_term()}));
    if (count > 1) equation += ',';
  }
  if (d.flag()) {
    equation += "->";
    add_term();
  }
  exercise_list(d, Einsum(context, equation), operands);
}

void recurrence(Draw& d, const Context& context) {
  const auto kind = d.pick<RecurrentKind>();
  const bool is_lstm = kind == RecurrentKind::kLstm;
  const DType dtype = d.float_type();
  const int64_t directions = 1 + d.byte() % 2;
  const int64_t units = length(d);
  const int64_t rows = units * (is_lstm ? 4 : kind == RecurrentKind::kGru ? 3 : 1);
  const Shape shape{d.byte() % 5, d.byte() % 9, length(d)};
  const auto perhaps = [&](bool suits, const TensorInfo& info) {
    return (suits ? d.flag() : d.rarely()) ? std::optional(d.tensor(info, 0, 2)) : std::nullopt;
  };
  const Tensor input = d.tensor({dtype, {directions, rows, shape[2]}});
  const Tensor hidden = d.tensor({dtype, {directions, rows, units}});
  const auto bias = perhaps(true, {dtype, {directions, 2 * rows}});
  const auto peepholes = perhaps(is_lstm, {dtype, {directions, 3 * units}});
  const RecurrentOptions options{directions == 1 && d.flag(),
                                 d.flag(),
                                 std::vector(d.flag() ? 0 : d.byte() % 7, activation(d)),
                                 d.maybe(d.single(0, 3)),
                                 kind == RecurrentKind::kGru && d.flag(),
                                 is_lstm && d.flag()};
  const Recurrent op(context, kind, {input, hidden, bias, peepholes}, options);
  const Tensor x = d.tensor({dtype, shape});
  if (d.flag()) return exercise(d, op, x);
  const TensorInfo state = op.validate_state(x.info()).value();
  const auto start = perhaps(true, state);
  const auto cell = perhaps(is_lstm, state);
  const auto lengths = perhaps(true, {DType::kInt32, {shape[options.batch_first ? 0 : 1]}});
  op.run(x, {start, cell, lengths},
         {d.maybe(d.output(op.validate(x.info()).value())), d.output(state)});
}

void integer_recurrence(Draw& d, const Context& context) {
  const int64_t units = 1 + d.byte() % 9, outputs = d.flag() ? units : 1 + d.byte() % 9;
  const Tensor x = d.tensor({byte_type(d), {d.number(0, 4), d.number(0, 3), length(d)}}, -99, 99);
  const auto levels = [&](const Shape& shape) { return d.tensor({byte_type(d), shape}, -99, 99); };
  const Tensor input = levels({4 * units, x.rank() > 0 ? x.shape().back() : 1});
  const Tensor hidden = levels({4 * units, outputs}), projection = levels({outputs, units});
  const auto peepholes = d.maybe(d.tensor({d.float_type(), {3 * units}}));
  const auto norm = d.maybe(d.tensor({d.float_type(), {2, 4 * units}}));
  QuantizedLstmWeights weights{{input}, {hidden}, {}, peepholes, norm};
  QuantizedLstmOptions options{quantization(d), quantization(d), d.single(1e-4, 1),
                               d.maybe(d.single(0, 9))};
  if (outputs != units)
    weights.projection = {projection}, options.unprojected = d.maybe(quantization(d));
  const QuantizedLstm op(context, weights, options);
  is_valid(op, enlarged(d, x.info()));
  // An empty sequence may have any number of items, and the states really have as many.
  if (x.rank() == 3 && x.shape()[0] <= 1024 && x.shape()[1] <= 1024) op(x);
}

constexpr Call kProductCalls[] = {
    integer_recurrence, integer_convolution, integer_product, summation,
    recurrence,         convolution,         convolution,     transposed_convolution,
    matrix_product,     gemm_with_addend,    dense_layer,     attending,
};

}  // namespace

std::span<const Call> product_calls() { return kProductCalls; }

}  // namespace swath::fuzz
