// Convolutions and matrix products of quantized tensors.
//
// Passes widen QLinearConv and QLinearMatMul to what QGemm allows: without an output scale the
// result is float32, and input 8 is a bias. The bias may also be a float.
#include "base/dtypes.h"
#include "graph/nodes/quantization.h"
#include "graph/nodes/window.h"
#include "ops/copy.h"
#include "ops/quantized/coding.h"
#include "ops/quantized/layers.h"

namespace swath::graph {
namespace {

constexpr int kNone = NodeType::kAnyNumber;

// Where a node has each operand. The first is always x.
struct Places {
  int x_scale, x_zero_point, weights, scale, zero_point, y_scale, y_zero_point, bias;
};

constexpr Places kLinear{1, 2, 3, 4, 5, 6, 7, 8};
constexpr Places kInteger{kNone, 2, 1, kNone, 3, kNone, kNone, kNone};
constexpr Places kGemm{1, 2, 3, 4, 5, 7, 8, 6};

// Where a matrix has a parameter for each row, `row` chooses one.
double parameter_at(const TensorView& parameter, int64_t row) {
  const int64_t offset =
      parameter.elements() == 1
          ? 0
          : row * parameter.strides()[parameter.rank() > 1 ? parameter.rank() - 2 : 0];
  return visit_dtype(parameter.dtype(),
                     [&]<class T>(T) { return static_cast<double>(parameter.data<T>()[offset]); });
}

// What the nodes have in common. Constant weights are packed once. The scales and zero points of x
// and y are read on each run, since dynamic quantization computes them.
class QuantizedProduct {
 public:
  using Describe = std::function<ops::WeightOperands(QuantizedWeights)>;

  QuantizedProduct(NodeReader& node, const Places& places, Describe describe)
      : at_(places), describe_(std::move(describe)), clamp_(node.fused().activation) {
    const auto is_known = [&](int i) { return !node.has_input(i) || node.constant(i); };
    if (!node.constant(at_.weights) || !is_known(at_.scale) || !is_known(at_.zero_point) ||
        !is_known(at_.bias)) {
      return;
    }
    packed_ = ops::pack_weights(
        node.context(), describe_({*node.constant(at_.weights), node.constant(at_.scale),
                                   node.constant(at_.zero_point), node.constant(at_.bias)}));
  }

  const Places& at() const { return at_; }
  const Activation& clamp() const { return clamp_; }

  // Returns the result's type. The parameters of x may have one element for each of `rows`.
  DType check(const Binding& binding, int64_t rows = 1) const {
    for (const int i : {0, at_.weights}) {
      require(ops::is_byte(binding.info(i).dtype), "input ", i, " is ", binding.info(i),
              "; it must be uint8 or int8");
    }
    require_zero_point_type(binding, 0, at_.x_zero_point);
    require_zero_point_type(binding, at_.weights, at_.zero_point);
    for (const int i : {at_.x_scale, at_.x_zero_point, at_.y_scale, at_.y_zero_point}) {
      if (!binding.has_input(i) || binding.info(i).elements() == 1) continue;
      const Shape& shape = binding.info(i).shape;
      require(i <= at_.x_zero_point && binding.info(i).elements() == rows &&
                  shape[std::max(0, shape.rank() - 2)] == rows,
              "input ", i, " is ", binding.info(i), "; it must have one element");
    }
    if (at_.y_scale == kNone) return DType::kInt32;
    if (!binding.has_input(at_.y_scale)) return DType::kFloat32;
    const DType dtype =
        binding.info(binding.has_input(at_.y_zero_point) ? at_.y_zero_point : 0).dtype;
    require_dtype("quantization", "the output's zero point", dtype, {DType::kUInt8, DType::kInt8});
    return dtype;
  }

  void describe(Binding& binding, const Shape& output, int64_t products) const {
    binding.describe([&] { return packed_ ? packed_->explain(binding.context()) : std::string(); },
                     2 * static_cast<double>(product(output)) * static_cast<double>(products));
  }

  ops::ProductCoding coding(const Operands& io, DType dtype, int64_t row = 0) const {
    const auto read = [&](int scale, int zero_point) -> Quantization {
      return {io.has_input(scale) ? static_cast<float>(parameter_at(io.input(scale), row)) : 1,
              io.has_input(zero_point)
                  ? static_cast<int32_t>(parameter_at(io.input(zero_point), row))
                  : 0};
    };
    return {{read(at_.x_scale, at_.x_zero_point),
             ops::is_byte(dtype) ? read(at_.y_scale, at_.y_zero_point) : Quantization(), dtype},
            clamp_};
  }

  void with_weights(const Operands& io, FunctionRef<void(const ops::PackedWeights&)> use) const {
    if (packed_) return use(*packed_);
    ops::with_packed_weights(
        io.context(),
        describe_({io.input(at_.weights), io.optional_input(at_.scale),
                   io.optional_input(at_.zero_point), io.optional_input(at_.bias)}),
        use);
  }

 private:
  Places at_;
  Describe describe_;
  Activation clamp_;
  std::shared_ptr<const ops::PackedWeights> packed_;
};

// A pass may fuse a QLinearAdd into a QLinearConv. Its other operand and its output's quantization
// are then the last inputs, and the clamp is its own.
Runner bind_with_residual(Binding& binding, const QuantizedProduct& conv, const TensorInfo& own,
                          const ops::Window& window) {
  constexpr int kResidual = kQuantizedResidual;
  const QuantizedBinaryOptions addition{
      read_quantization(binding, conv.at().y_scale), read_input_quantization(binding, kResidual),
      read_quantization(binding, kResidual + 3), binding.info(kResidual + 4).dtype, conv.clamp()};
  const QuantizedBinary add(binding.context(), BinaryKind::kAdd, addition);
  const TensorInfo output = add.validate(own, binding.info(kResidual)).value();
  binding.output(0, output, channels_last_order(output.shape.rank()));
  const bool in_epilogue = binding.info(kResidual).shape == own.shape;
  if (in_epilogue) binding.may_overwrite(kResidual);
  return [=](const Operands& io) {
    ops::ProductCoding coding = conv.coding(io, own.dtype);
    coding.clamp = {};
    coding.addition = addition;
    const auto convolve = [&](const ops::ProductOperands& operands) {
      conv.with_weights(io, [&](const ops::PackedWeights& weights) {
        ops::run_quantized_conv(io.context(), weights, window, Layout::kNCHW, coding, operands);
      });
    };
    if (in_epilogue) return convolve({io.input(0), io.output(), io.input(kResidual)});
    const ops::ScratchTensor levels(own, channels_last_order(own.shape.rank()));
    convolve({io.input(0), levels});
    add.run(levels, io.input(kResidual), io.output());
  };
}

template <const Places& kPlaces>
Binder quantized_convolution(NodeReader& node) {
  const ConvOptions options{ones_unless_given(node, "strides"), read_padding(node),
                            ones_unless_given(node, "dilations"), node.integer("group", 1)};
  const QuantizedProduct conv(node, kPlaces, [options](const QuantizedWeights& weights) {
    return ops::conv_weights(weights, options);
  });
  return [options, conv, kernel = node.dims("kernel_shape")](Binding& binding) -> Runner {
    const Shape& filter = binding.info(kPlaces.weights).shape;
    ops::check_filter(ops::kQuantizedConv, filter, nullptr, options);
    require(kernel.rank() == 0 ||
                std::equal(kernel.begin(), kernel.end(), filter.begin() + 2, filter.end()),
            "kernel_shape is ", kernel, ", but the weights have the shape ", filter);
    const ops::ConvGeometry geometry =
        ops::resolve_conv(ops::kQuantizedConv, binding.info(0).shape, filter, options);
    const TensorInfo output{conv.check(binding), geometry.output};
    conv.describe(binding, output.shape, product(filter, 1));
    if (binding.has_input(kQuantizedResidual)) {
      return bind_with_residual(binding, conv, output, geometry.window);
    }
    binding.output(0, output, channels_last_order(output.shape.rank()));
    return [conv, window = geometry.window](const Operands& io) {
      conv.with_weights(io, [&](const ops::PackedWeights& weights) {
        ops::run_quantized_conv(io.context(), weights, window, Layout::kNCHW,
                                conv.coding(io, io.output().dtype()), {io.input(0), io.output()});
      });
    };
  };
}

template <const Places& kPlaces>
Binder quantized_matmul(NodeReader& node) {
  return [op = QuantizedProduct(node, kPlaces, ops::matmul_weights)](Binding& binding) -> Runner {
    const Shape& x = binding.info(0).shape;
    const Shape& right = binding.info(kPlaces.weights).shape;
    const Shape shape = ops::quantized_matmul_shape(x, right);
    const int64_t rows = x.rank() > 1 && right.rank() > 1 ? x[x.rank() - 2] : 1;
    binding.output(0, {op.check(binding, rows), shape});
    op.describe(binding, shape, x.back());
    const auto varies = [&](int i) {
      return binding.has_input(i) && binding.info(i).elements() > 1;
    };
    return [op, right, rows,
            by_row = varies(kPlaces.x_scale) || varies(kPlaces.x_zero_point)](const Operands& io) {
      op.with_weights(io, [&](const ops::PackedWeights& weights) {
        for (int64_t row = 0; row < (by_row ? rows : 1); ++row) {
          const auto part = [&](const auto& view) {
            return by_row ? sliced(view, view.rank() - 2, row, 1) : view;
          };
          ops::run_quantized_matmul(io.context(), weights, right,
                                    op.coding(io, io.output().dtype(), row), part(io.input(0)),
                                    part(io.output()));
        }
      });
    };
  };
}

TensorView matrix(const TensorView& view, bool transpose) {
  require(view.rank() == 2, "an operand is ", view.info(), "; it must be a matrix");
  return transpose ? transposed(view, {1, 0}) : view;
}

Binder quantized_gemm(NodeReader& node) {
  const bool transpose_a = node.flag("transA"), transpose_b = node.flag("transB");
  const QuantizedProduct op(node, kGemm, [transpose_b](QuantizedWeights weights) {
    weights.levels = matrix(weights.levels, transpose_b);
    require(!weights.bias || weights.bias->rank() < 2 || weights.bias->shape()[0] == 1,
            "the bias must be the same for every row");
    return ops::matmul_weights(weights);
  });
  return [=, alpha = node.real("alpha", 1)](Binding& binding) -> Runner {
    const Shape right = matrix(binding.input(kGemm.weights), transpose_b).shape();
    const Shape shape =
        ops::quantized_matmul_shape(matrix(binding.input(0), transpose_a).shape(), right);
    binding.output(0, {op.check(binding), shape});
    op.describe(binding, shape, right[0]);
    return [=](const Operands& io) {
      ops::ProductCoding coding = op.coding(io, io.output().dtype());
      coding.requantization.input.scale *= alpha;
      op.with_weights(io, [&](const ops::PackedWeights& weights) {
        ops::run_quantized_matmul(io.context(), weights, right, coding,
                                  matrix(io.input(0), transpose_a), io.output());
      });
    };
  };
}

constexpr NodeType kTypes[] = {
    {"ConvInteger", 10, 4, quantized_convolution<kInteger>},
    {"MatMulInteger", 10, 4, quantized_matmul<kInteger>},
    {"QLinearConv", 10, 9, quantized_convolution<kLinear>},
    {"QLinearMatMul", 10, 8, quantized_matmul<kLinear>},
    {"com.microsoft.QGemm", 1, 9, quantized_gemm},
};

}  // namespace

NodeTable quantized_product_nodes() { return kTypes; }

}  // namespace swath::graph
