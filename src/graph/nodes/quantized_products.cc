// Convolutions and matrix products of quantized tensors.
//
// Passes widen QLinearConv and QLinearMatMul to what QGemm allows: without an output scale the
// result is float32, and input 8 is a bias. The bias may also be a float.
#include "base/dtypes.h"
#include "graph/nodes/quantization.h"
#include "graph/nodes/window.h"
#include "ops/movement/copy.h"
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
  QuantizedProduct(NodeReader& node, const Places& places, const ops::QuantizedSpec& spec)
      : at_(places), spec_(spec), clamp_(node.fused().activation) {
    const auto is_known = [&](int i) { return !node.has_input(i) || node.constant(i); };
    if (!node.constant(at_.weights) || !is_known(at_.scale) || !is_known(at_.zero_point) ||
        !is_known(at_.bias)) {
      return;
    }
    constant_ = std::make_shared<const ops::CachedLayer<ops::QuantizedLayer>>(
        node.context(),
        ops::QuantizedConstants{std::make_shared<const ops::Weights>(*node.constant(at_.weights)),
                                node.constant(at_.scale), node.constant(at_.zero_point),
                                node.constant(at_.bias)},
        spec);
    constant_->layer();  // refuses bad weights at load
  }

  const Places& at() const { return at_; }
  const Activation& clamp() const { return clamp_; }
  Shape output_shape(const Binding& binding, const Shape& x) const {
    return layer(binding).check({DType::kUInt8, x}, DType::kFloat32).shape;
  }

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

  // `terms` are the products in one sum, and `outputs` the sums in the whole node.
  auto prepare(Binding& binding, const TensorView& x, const TensorView* residual,
               const TensorView& y, int64_t terms, int64_t outputs) const {
    const auto prepared =
        constant_ ? constant_->prepared(x, residual, y) : layer(binding).prepare(x, residual, y);
    binding.describe([&] { return prepared->explain(); },
                     2 * static_cast<double>(outputs) * static_cast<double>(terms));
    return [prepared, at = at_](const Operands& io, const ops::ProductCoding& coding,
                                const TensorView& from, const TensorView* added,
                                const MutableView& to) {
      const QuantizedWeights weights{io.input(at.weights), io.optional_input(at.scale),
                                     io.optional_input(at.zero_point), io.optional_input(at.bias)};
      prepared->run(coding, from, added, to, &weights);
    };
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

 private:
  ops::QuantizedLayer layer(const Binding& binding) const {
    return constant_ ? constant_->layer()
                     : ops::QuantizedLayer(binding.context(), binding.info(at_.weights), spec_);
  }

  Places at_;
  ops::QuantizedSpec spec_;
  Activation clamp_;
  std::shared_ptr<const ops::CachedLayer<ops::QuantizedLayer>> constant_;
};

// A pass may fuse a QLinearAdd into the product. Its other operand and its output's quantization
// are then the last inputs, and the clamp is its own.
Runner bind_product(Binding& binding, const QuantizedProduct& op, const TensorInfo& own,
                    bool channels_last, int64_t terms) {
  constexpr int kResidual = kQuantizedResidual;
  const auto order = [channels_last](const TensorInfo& info) {
    return channels_last ? channels_last_order(info.shape.rank()) : Dims();
  };
  const auto prepare = [&](const TensorView* residual, const TensorView& y) {
    return op.prepare(binding, binding.input(0), residual, y, terms, own.elements());
  };
  if (!binding.has_input(kResidual)) {
    return [=, run = prepare(nullptr, binding.output(0, own, order(own)))](const Operands& io) {
      run(io, op.coding(io, own.dtype), io.input(0), nullptr, io.output());
    };
  }

  const QuantizedBinaryOptions addition{
      read_quantization(binding, op.at().y_scale), read_input_quantization(binding, kResidual),
      read_quantization(binding, kResidual + 3), binding.info(kResidual + 4).dtype, op.clamp()};
  const QuantizedBinary add(binding.context(), BinaryKind::kAdd, addition);
  const TensorInfo output = add.validate(own, binding.info(kResidual)).value();
  const MutableView y = binding.output(0, output, order(output));
  const auto run = output.shape == own.shape ? prepare(&binding.input(kResidual), y)
                                             : prepare(nullptr, ops::without_data(own));
  if (binding.info(kResidual).shape == own.shape) binding.may_overwrite(kResidual);
  return [=](const Operands& io) {
    ops::ProductCoding coding = op.coding(io, own.dtype);
    coding.clamp = {};
    coding.addition = addition;
    const TensorView& residual = io.input(kResidual);
    if (output.shape == own.shape) return run(io, coding, io.input(0), &residual, io.output());
    const ops::ScratchTensor levels(own);
    run(io, coding, io.input(0), nullptr, levels);
    add.run(levels, residual, io.output());
  };
}

template <const Places& kPlaces>
Binder quantized_convolution(NodeReader& node) {
  const ConvOptions options{ones_unless_given(node, "strides"), read_padding(node),
                            ones_unless_given(node, "dilations"), node.integer("group", 1)};
  const QuantizedProduct conv(node, kPlaces,
                              {ops::ProductKind::kConv, options, node.options().low_memory});
  return [conv, kernel = node.dims("kernel_shape")](Binding& binding) -> Runner {
    const Shape& filter = binding.info(kPlaces.weights).shape;
    const TensorInfo output{conv.check(binding), conv.output_shape(binding, binding.info(0).shape)};
    require(kernel.rank() == 0 ||
                std::equal(kernel.begin(), kernel.end(), filter.begin() + 2, filter.end()),
            "kernel_shape is ", kernel, ", but the weights have the shape ", filter);
    return bind_product(binding, conv, output, true, product(filter, 1));
  };
}

template <const Places& kPlaces>
Binder quantized_matmul(NodeReader& node) {
  return [op = QuantizedProduct(node, kPlaces, {ops::ProductKind::kMatMul})](
             Binding& binding) -> Runner {
    const Shape& x = binding.info(0).shape;
    const Shape& right = binding.info(kPlaces.weights).shape;
    const int64_t rows = x.rank() > 1 && right.rank() > 1 ? x[x.rank() - 2] : 1;
    const Shape shape = op.output_shape(binding, x);
    const TensorInfo output{op.check(binding, rows), shape};
    const auto varies = [&](int i) {
      return binding.has_input(i) && binding.info(i).elements() > 1;
    };
    if (!varies(kPlaces.x_scale) && !varies(kPlaces.x_zero_point)) {
      return bind_product(binding, op, output, false, x.back());
    }
    const auto part = [](const auto& view, int64_t row) {
      return sliced(view, view.rank() - 2, row, 1);
    };
    const auto run = op.prepare(binding, part(binding.input(0), 0), nullptr,
                                part(binding.output(0, output), 0), x.back(), output.elements());
    return [=](const Operands& io) {
      for (int64_t row = 0; row < rows; ++row) {
        run(io, op.coding(io, io.output().dtype(), row), part(io.input(0), row), nullptr,
            part(io.output(), row));
      }
    };
  };
}

TensorView matrix(const TensorView& view, bool transpose) {
  require(view.rank() == 2, "an operand is ", view.info(), "; it must be a matrix");
  return transpose ? transposed(view, {1, 0}) : view;
}

Binder quantized_gemm(NodeReader& node) {
  const bool transpose_a = node.flag("transA"), transpose_b = node.flag("transB");
  const QuantizedProduct op(
      node, kGemm, {transpose_b ? ops::ProductKind::kTransposedMatMul : ops::ProductKind::kMatMul});
  return [=, alpha = node.real("alpha", 1)](Binding& binding) -> Runner {
    const int64_t terms = matrix(binding.input(kGemm.weights), transpose_b).shape()[0];
    require(!binding.has_input(kGemm.bias) || binding.input(kGemm.bias).rank() < 2 ||
                binding.info(kGemm.bias).shape[0] == 1,
            "the bias must be the same for every row");
    const TensorView x = matrix(binding.input(0), transpose_a);
    const MutableView y =
        binding.output(0, {op.check(binding), op.output_shape(binding, x.shape())});
    const auto run = op.prepare(binding, x, nullptr, y, terms, y.elements());
    return [=](const Operands& io) {
      ops::ProductCoding coding = op.coding(io, io.output().dtype());
      coding.requantization.input.scale *= alpha;
      run(io, coding, matrix(io.input(0), transpose_a), nullptr, io.output());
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
