// Conversion to and from quantized tensors, and ONNX Runtime's operators on them that have no
// weights.
#include "graph/nodes/quantization.h"

#include "base/dtypes.h"
#include "base/views.h"
#include "graph/nodes/fused.h"
#include "graph/nodes/shape.h"
#include "graph/nodes/window.h"
#include "ops/movement/copy.h"
#include "ops/normalization/batch_norm.h"
#include "ops/quantized/channel_scale.h"
#include "ops/quantized/quantize.h"
#include "ops/quantized/softmax.h"
#include "swath/pooling.h"
#include "swath/quantized.h"

namespace swath::graph {
namespace {

constexpr uint8_t kNoZeroPoint = 0;

QuantizeOptions read_conversion(NodeReader& node) {
  QuantizeOptions options{node.integer("axis", 1), node.integer("block_size", 0)};
  if (node.integer("output_dtype", 0) != 0) options.dtype = node.dtype("output_dtype");
  return options;
}

// This takes a `Binding` or `Operands`.
template <class Inputs>
TensorView zero_point_of(const Inputs& node) {
  return node.has_input(2) ? node.input(2) : TensorView(&kNoZeroPoint, Shape());
}

template <class Conversion>
void declare_converted(Binding& binding, const Conversion& op) {
  binding.output_like_inputs(
      0, op.validate(binding.info(0), binding.info(1), zero_point_of(binding).info()).value());
}

Binder quantize_linear(NodeReader& node) {
  node.ignore("saturate");  // concerns only the 8-bit floats
  // The type that the division is done in. Since opset 23 it is the scale's, unless it is stated.
  std::optional<DType> precision;
  if (node.opset() < 23) precision = DType::kFloat32;
  if (node.integer("precision", 0) != 0) precision = node.dtype("precision");
  require(!precision || is_float(*precision), "precision must be a float type");
  return [given = read_conversion(node), precision](Binding& binding) -> Runner {
    QuantizeOptions options = given;
    if (binding.has_input(2)) {
      const DType dtype = binding.info(2).dtype;
      require(options.dtype.value_or(dtype) == dtype, "output_dtype is not the zero point's type, ",
              dtype);
      options.dtype = dtype;
    }
    declare_converted(binding, Quantize(binding.context(), options));
    return [options, type = precision.value_or(binding.info(1).dtype)](const Operands& io) {
      ops::quantize_in(type, io.context(), io.input(0), io.input(1), zero_point_of(io), options,
                       io.output());
    };
  };
}

Requantization read_requantization(const Binding& binding) {
  using enum QuantizedUnaryInput::Position;
  return {read_input_quantization(binding, kX), read_quantization(binding, kYScale),
          binding.info(binding.has_input(kYZeroPoint) ? kYZeroPoint : kX).dtype};
}

Binder by_table(const Activation& activation) {
  return [activation](Binding& binding) {
    const QuantizedActivationWork work{activation, read_requantization(binding)};
    declare_result<1>(binding,
                      QuantizedActivate(binding.context(), activation, work.requantization));
    return work;
  };
}

Binder qlinear_activation(NodeReader& node) { return by_table(node.activation()); }

Binder dequantize_linear(NodeReader& node) {
  return [given = read_conversion(node)](Binding& binding) {
    require_zero_point_type(binding, binding.info(0).dtype, 2);
    QuantizeOptions options = given;
    if (!options.dtype) options.dtype = binding.info(1).dtype;
    const Dequantize op(binding.context(), options);
    declare_converted(binding, op);
    return Runner([op](const Operands& io) {
      op.run(io.input(0), io.input(1), zero_point_of(io), io.output());
    });
  };
}

Binder byte_table(NodeReader& node) {
  const DType source = node.flag("signed") ? DType::kInt8 : DType::kUInt8;
  const Tensor results = node.take(TableInput::kTable)->tensor();
  const auto table = std::make_shared<std::array<uint8_t, 256>>();
  ops::copy(node.context(), results, MutableView(table->data(), results.info()));
  return [source, table, dtype = results.dtype(),
          least_rank = node.integer("least_rank")](Binding& binding) {
    require(binding.info(0).dtype == source, "input 0 is ", binding.info(0),
            "; a zero point must have its tensor's type, and this one's is ", source);
    TensorInfo output{dtype, binding.info(0).shape};
    while (output.shape.rank() < least_rank) output.shape = with_axis(output.shape, 0, 1);
    binding.output_like_inputs(0, output);
    return TableWork{table};
  };
}

Binder dynamic_quantize_linear(NodeReader&) {
  return [](Binding& binding) -> Runner {
    const DynamicQuantize op(binding.context());
    const TensorInfo levels = op.validate(binding.info(0)).value();
    require(binding.has_output(0), "output 0 has no name");
    binding.output_like_inputs(0, levels);
    binding.output(1, {DType::kFloat32, {}});
    binding.output(2, {DType::kUInt8, {}});
    return [op](const Operands& io) {
      const Quantization chosen = op.run(io.input(0), io.output(0));
      if (io.has_output(1)) *io.output(1).data<float>() = chosen.scale;
      if (io.has_output(2)) *io.output(2).data<uint8_t>() = static_cast<uint8_t>(chosen.zero_point);
    };
  };
}

Binder sigmoid(NodeReader&) { return by_table(ActivationKind::kSigmoid); }

Binder leaky_relu(NodeReader& node) {
  return by_table({ActivationKind::kLeakyRelu, node.real("alpha", 0.01F)});
}

template <BinaryKind kKind>
Binder qlinear_binary(NodeReader& node) {
  return [clamp = node.activation()](Binding& binding) {
    using enum QuantizedBinaryInput::Position;
    const QuantizedBinaryOptions options{
        read_input_quantization(binding, kA), read_input_quantization(binding, kB),
        read_quantization(binding, kYScale),
        binding.info(binding.has_input(kYZeroPoint) ? kYZeroPoint : kA).dtype, clamp};
    const QuantizedBinary op(binding.context(), kKind, options);
    binding.output_like_inputs(0, op.validate(binding.info(kA), binding.info(kB)).value());
    return QuantizedBinaryWork{kKind, options};
  };
}

// The output's quantization comes first, and then each part with its own.
Binder qlinear_concat(NodeReader& node) {
  require(node.inputs() >= 5 && node.inputs() % 3 == 2, "it has ", node.inputs(),
          " inputs; it needs two, and three for each part");
  return [axis = node.integer("axis")](Binding& binding) {
    const Quantization to = read_quantization(binding, 0);
    std::vector<int> inputs;
    for (int i = 2; i < binding.inputs(); i += 3) inputs.push_back(i);
    ConcatWork work = bind_concat(binding, axis, inputs);
    for (ConcatWork::Part& part : work.parts) {
      require_zero_point_type(binding, binding.info(part.input).dtype, 1);
      const Requantization change{read_input_quantization(binding, part.input), to};
      QuantizedActivate(binding.context(), {}, change).validate(binding.info(part.input)).value();
      if (change.input.scale != to.scale || change.input.zero_point != to.zero_point) {
        part.conversion = change;
      }
    }
    return work;
  };
}

Binder qlinear_average_pool(NodeReader& node) {
  PoolOptions given = read_pool_windows(node);
  given.count_include_pad =
      node.op() == "com.microsoft.QLinearAveragePool" && node.flag("count_include_pad");
  given.layout = node.flag("channels_last") ? Layout::kNHWC : Layout::kNCHW;
  return [given](Binding& binding) {
    require_zero_point_type(binding, binding.info(0).dtype, 4);
    PoolOptions options = given;
    options.input_quantization = read_input_quantization(binding, 0);
    options.output_quantization = read_quantization(binding, 3);
    return bind_pooling(binding, {PoolKind::kAvg, options});
  };
}

// Before opset 13, all the axes from `axis` on counted as one.
Binder qlinear_softmax(NodeReader& node) {
  const bool flattens = node.integer("opset") < 13;
  return [flattens, given = node.integer("axis", flattens ? 1 : -1)](Binding& binding) -> Runner {
    const ops::QuantizedSoftmax op(binding.context(), binding.info(0).dtype,
                                   read_requantization(binding));
    const Shape& shape = binding.info(0).shape;
    const int axis = normalize_axis("softmax", given, shape.rank());
    Dims order = row_major_order(shape.rank());
    if (!flattens) order = with_axis(without_axis(order, axis), shape.rank() - 1, axis);
    binding.output(0, {op.output_dtype(), shape}, order);
    return [op, order, length = flattens ? product(shape, axis) : shape[axis]](const Operands& io) {
      const ops::DenseInput x(io.context(), io.input(0), io.input(0).dtype(), order);
      const ops::DenseOutput y(io.context(), io.output(), op.output_dtype(), order);
      op.run(x.view(), y.view(), length);
      y.finish();
    };
  };
}

Binder qlinear_batch_norm(NodeReader& node) {
  return [epsilon = node.real("epsilon", 1e-5F), clamp = node.activation()](Binding& binding) {
    using enum QuantizedBatchNormInput::Position;
    const auto [dtype, shape] = binding.info(0);
    const Affine affine{binding.tensor(kScale), binding.tensor(kBias)};
    const Tensor &mean = binding.tensor(kMean), &variance = binding.tensor(kVariance);
    BatchNorm(binding.context(), mean, variance, affine, {.epsilon = epsilon})
        .validate({DType::kFloat32, shape})
        .value();
    std::vector<double> factors(shape[1]), offsets(shape[1]);
    ops::fold_batch_norm(binding.context(), mean, variance, affine, epsilon,
                         {factors.data(), {shape[1]}}, {offsets.data(), {shape[1]}});
    const ops::QuantizedChannelScale op(binding.context(), factors, offsets, dtype,
                                        read_requantization(binding), clamp);
    const Dims order = channels_last_order(shape.rank());
    binding.output(0, {op.output_dtype(), shape}, order);
    return in_place({[op, order](const Operands& io) {
      const ops::DenseInput x(io.context(), io.input(0), io.input(0).dtype(), order);
      const ops::DenseOutput y(io.context(), io.output(), op.output_dtype(), order);
      op.run(x.view(), y.view());
      y.finish();
    }});
  };
}

Binder qlinear_where(NodeReader&) {
  return [](Binding& binding) -> Runner {
    const auto converter = [&](int x) {
      return QuantizedActivate(
          binding.context(), {},
          {read_input_quantization(binding, x), read_quantization(binding, 7)});
    };
    const std::array conversions{converter(1), converter(4)};
    const Where choose(binding.context());
    require_zero_point_type(binding, binding.info(1).dtype, 8);
    binding.output_like_inputs(
        0, choose
               .validate(binding.info(0), conversions[0].validate(binding.info(1)).value(),
                         conversions[1].validate(binding.info(4)).value())
               .value());
    return [conversions, choose](const Operands& io) {
      const ops::ScratchTensor if_true(io.input(1).info());
      const ops::ScratchTensor if_false(io.input(4).info());
      conversions[0].run(io.input(1), if_true);
      conversions[1].run(io.input(4), if_false);
      choose.run(io.input(0), if_true, if_false, io.output());
    };
  };
}

constexpr NodeType kTypes[] = {
    {"DequantizeLinear", 10, 3, dequantize_linear},
    {"DynamicQuantizeLinear", 11, 1, dynamic_quantize_linear},
    {"QuantizeLinear", 10, 3, quantize_linear},
    {"com.microsoft.DequantizeLinear", 1, 3, dequantize_linear},
    {"com.microsoft.QLinearAdd", 1, 8, qlinear_binary<BinaryKind::kAdd>},
    {"com.microsoft.QLinearAveragePool", 1, 5, qlinear_average_pool},
    {"com.microsoft.QLinearConcat", 1, NodeType::kAnyNumber, qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", 1, 5, qlinear_average_pool},
    {"com.microsoft.QLinearLeakyRelu", 1, 5, leaky_relu},
    {"com.microsoft.QLinearMul", 1, 8, qlinear_binary<BinaryKind::kMul>},
    {"com.microsoft.QLinearSigmoid", 1, 5, sigmoid},
    {"com.microsoft.QLinearSoftmax", 1, 5, qlinear_softmax},
    {"com.microsoft.QLinearWhere", 1, 9, qlinear_where},
    {"com.microsoft.QuantizeLinear", 1, 3, quantize_linear},
    {"swath.QLinearActivation", 1, QuantizedUnaryInput::kCount, qlinear_activation},
    {"swath.QLinearAdd", 1, QuantizedBinaryInput::kCount, qlinear_binary<BinaryKind::kAdd>},
    {"swath.QLinearBatchNorm", 1, QuantizedBatchNormInput::kCount, qlinear_batch_norm},
    {"swath.QLinearMul", 1, QuantizedBinaryInput::kCount, qlinear_binary<BinaryKind::kMul>},
    {"swath.QLinearTable", 1, TableInput::kCount, byte_table},
};

}  // namespace

Quantization read_quantization(const Binding& binding, int scale) {
  require(is_float(binding.info(scale).dtype), "input ", scale, " is ", binding.info(scale),
          "; a scale must be a float");
  if (!binding.has_input(scale + 1)) return {static_cast<float>(binding.real(scale))};
  require_dtype("quantization", "a zero point", binding.info(scale + 1).dtype,
                {DType::kUInt8, DType::kInt8});
  return {static_cast<float>(binding.real(scale)),
          static_cast<int32_t>(binding.integer(scale + 1))};
}

Quantization read_input_quantization(const Binding& binding, int x) {
  require_zero_point_type(binding, binding.info(x).dtype, x + 2);
  return read_quantization(binding, x + 1);
}

void require_zero_point_type(const Binding& binding, DType dtype, int zero_point) {
  if (!binding.has_input(zero_point)) return;
  require(binding.info(zero_point).dtype == dtype, "input ", zero_point, " is ",
          binding.info(zero_point), "; a zero point must have its tensor's type, ", dtype);
}

NodeTable quantization_nodes() { return kTypes; }

}  // namespace swath::graph
