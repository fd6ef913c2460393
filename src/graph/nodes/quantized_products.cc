// Convolutions and matrix products of quantized tensors.
#include "graph/nodes/products.h"
#include "graph/nodes/quantization.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"

namespace swath::graph {
namespace {

using Levels = QuantizedProductInput;
constexpr int kNone = QuantizedPlaces::kNone;

constexpr QuantizedPlaces kLinear{Levels::kXScale,     Levels::kXZeroPoint, Levels::kWeights,
                                  Levels::kScale,      Levels::kZeroPoint,  Levels::kYScale,
                                  Levels::kYZeroPoint, Levels::kBias};
constexpr QuantizedPlaces kInteger{kNone, 2, 1, kNone, 3, kNone, kNone, kNone};
constexpr QuantizedPlaces kGemm{1, 2, 3, 4, 5, 7, 8, 6};

// What the nodes have in common.
class QuantizedProduct {
 public:
  QuantizedProduct(NodeReader& node, QuantizedProductSpec spec) {
    const QuantizedPlaces& at = spec.at;
    const auto are_fixed = [&](std::initializer_list<int> inputs) {
      return std::ranges::all_of(inputs,
                                 [&](int i) { return !node.has_input(i) || node.constant(i); });
    };
    const auto contents = [&](int i) {
      return node.has_input(i) ? std::optional(node.constant(i)->tensor()) : std::nullopt;
    };
    spec.clamp = node.activation();
    spec.layer.low_memory = node.options().low_memory;
    spec.has_fixed_coding = are_fixed({at.x_scale, at.x_zero_point, at.y_scale, at.y_zero_point});
    if (node.constant(at.weights) && are_fixed({at.scale, at.zero_point, at.bias})) {
      spec.weights = *node.take(at.weights);
      spec.scale = contents(at.scale);
      spec.zero_point = contents(at.zero_point);
      spec.bias = contents(at.bias);
      layer_ = attempt([&] {
        return std::make_shared<const ops::QuantizedLayer>(
            node.context(),
            ops::QuantizedConstants{spec.weights->weights(), spec.scale, spec.zero_point,
                                    spec.bias},
            spec.layer);
      });
    }
    spec_ = std::make_shared<const QuantizedProductSpec>(std::move(spec));
  }

  const QuantizedProductSpec& spec() const { return *spec_; }
  const TensorInfo& weights(const Binding& binding) const {
    return spec_->weights ? spec_->weights->info() : binding.info(spec_->at.weights);
  }

  // Declares the output. `x` is input 0 as the product sees it, and its parameters may have one
  // element for each of `rows`.
  QuantizedProductWork bind(Binding& binding, const Shape& x, int64_t terms,
                            int64_t rows = 1) const {
    QuantizedProductWork work{spec_, layer_.value(), {}, terms};
    if (work.layer == nullptr) {
      work.layer = std::make_shared<const ops::QuantizedLayer>(binding.context(), weights(binding),
                                                               spec_->layer);
    }
    work.own = work.layer->check({DType::kUInt8, x}, DType::kFloat32);
    work.own.dtype = check_types(binding);
    work.goes_by_rows = check_parameters(binding, rows);
    binding.require_within_limit(work.own);
    TensorInfo y = work.own;
    if (binding.has_input(Levels::kResidual)) {
      work.addition = {read_quantization(binding, Levels::kYScale),
                       read_input_quantization(binding, Levels::kResidual),
                       read_quantization(binding, Levels::kSumScale),
                       binding.info(Levels::kSumZeroPoint).dtype, spec_->clamp};
      const QuantizedBinary add(binding.context(), BinaryKind::kAdd, *work.addition);
      y = add.validate(work.own, binding.info(Levels::kResidual)).value();
    }
    const bool has_pixels = spec_->layer.kind == ops::ProductKind::kConv;
    binding.output(0, y, has_pixels ? channels_last_order(y.shape.rank()) : Dims());
    return work;
  }

 private:
  // Returns the result's type.
  DType check_types(const Binding& binding) const {
    const QuantizedPlaces& at = spec_->at;
    const auto check = [&](int i, const TensorInfo& levels, int zero_point) {
      require(ops::is_byte(levels.dtype), "input ", i, " is ", levels,
              "; it must be uint8 or int8");
      require_zero_point_type(binding, levels.dtype, zero_point);
    };
    check(0, binding.info(0), at.x_zero_point);
    check(at.weights, weights(binding), at.zero_point);
    if (at.y_scale == kNone) return DType::kInt32;
    if (!binding.has_input(at.y_scale)) return DType::kFloat32;
    const DType dtype =
        binding.info(binding.has_input(at.y_zero_point) ? at.y_zero_point : 0).dtype;
    require_dtype("quantization", "the output's zero point", dtype, {DType::kUInt8, DType::kInt8});
    return dtype;
  }

  // Returns whether any has an element for each row.
  bool check_parameters(const Binding& binding, int64_t rows) const {
    const QuantizedPlaces& at = spec_->at;
    bool varies = false;
    for (const int i : {at.x_scale, at.x_zero_point, at.y_scale, at.y_zero_point}) {
      if (!binding.has_input(i) || binding.info(i).elements() == 1) continue;
      const Shape& shape = binding.info(i).shape;
      require(i <= at.x_zero_point && binding.info(i).elements() == rows &&
                  shape[std::max(0, shape.rank() - 2)] == rows,
              "input ", i, " is ", binding.info(i), "; it must have one element");
      varies = true;
    }
    return varies;
  }

  std::shared_ptr<const QuantizedProductSpec> spec_;
  // Null if the weights come with each run. Bad ones are refused when the node is bound.
  Result<std::shared_ptr<const ops::QuantizedLayer>> layer_{nullptr};
};

template <const QuantizedPlaces& kPlaces>
Binder quantized_convolution(NodeReader& node) {
  const QuantizedProduct op(node, {kPlaces, {ops::ProductKind::kConv, read_conv_options(node)}});
  return [op, kernel = node.dims("kernel_shape")](Binding& binding) {
    const Shape& filter = op.weights(binding).shape;
    QuantizedProductWork work = op.bind(binding, binding.info(0).shape, product(filter, 1));
    require_kernel_shape(kernel, filter);
    return work;
  };
}

// A pass made the node from a float one. If it multiplies two activations, with so many terms that
// a sum of their levels could overflow 32 bits, it goes back to floats.
Work in_floats_if_too_long(Binding& binding, const QuantizedProductWork& work) {
  if (work.spec->weights || work.terms <= ops::kTermsThatAlwaysFit) return work;
  Quantization left = read_input_quantization(binding, Levels::kX);
  left.scale *= work.spec->alpha;
  const GemmOptions order{
      .transpose_a = work.spec->transposes_x,
      .transpose_b = work.spec->layer.kind == ops::ProductKind::kTransposedMatMul};
  const Quantization right = read_input_quantization(binding, Levels::kWeights);
  const bool is_quantized = ops::is_byte(work.own.dtype);
  const Quantization to =
      is_quantized ? read_quantization(binding, Levels::kYScale) : Quantization();
  return Closure{[=, clamp = work.spec->clamp](const Operands& io) {
    const Context& context = io.context();
    const auto floats_like = [](const TensorView& x) {
      return TensorInfo{DType::kFloat32, x.shape()};
    };
    const auto scale = [](const Quantization& q) { return TensorView(&q.scale, Shape()); };
    const auto zero = [](const Quantization& q) { return TensorView(&q.zero_point, Shape()); };
    const ops::ScratchTensor a(floats_like(io.input(Levels::kX)));
    const ops::ScratchTensor b(floats_like(io.input(Levels::kWeights)));
    const ops::ScratchTensor sums(floats_like(io.output()));
    Dequantize(context).run(io.input(Levels::kX), scale(left), zero(left), a);
    Dequantize(context).run(io.input(Levels::kWeights), scale(right), zero(right), b);
    const auto turned = [](const TensorView& x, bool turn) {
      return turn ? transposed(x, {1, 0}) : x;
    };
    MatMul(context).run(turned(a, order.transpose_a), turned(b, order.transpose_b), sums);
    Activate(context, clamp).run(sums, is_quantized ? sums : io.output());
    if (is_quantized) {
      Quantize(context, {.dtype = io.output().dtype()}).run(sums, scale(to), zero(to), io.output());
    }
  }};
}

template <const QuantizedPlaces& kPlaces>
Binder quantized_matmul(NodeReader& node) {
  return [op = QuantizedProduct(node, {kPlaces, {ops::ProductKind::kMatMul}}),
          was_float = node.op().starts_with(kFusedDomain)](Binding& binding) -> Work {
    const Shape& x = binding.info(0).shape;
    const int64_t rows = x.rank() > 1 && op.weights(binding).shape.rank() > 1 ? x[x.rank() - 2] : 1;
    QuantizedProductWork work = op.bind(binding, x, x.rank() > 0 ? x.back() : 0, rows);
    return was_float ? in_floats_if_too_long(binding, work) : work;
  };
}

template <const QuantizedPlaces& kPlaces>
Binder quantized_gemm(NodeReader& node) {
  using enum ops::ProductKind;
  const QuantizedProduct op(node, {.at = kPlaces,
                                   .layer = {node.flag("transB") ? kTransposedMatMul : kMatMul},
                                   .alpha = node.real("alpha", 1),
                                   .transposes_x = node.flag("transA")});
  return [op, was_float = node.op().starts_with(kFusedDomain)](Binding& binding) -> Work {
    for (const TensorInfo& operand : {binding.info(0), op.weights(binding)}) {
      require(operand.shape.rank() == 2, "an operand is ", operand, "; it must be a matrix");
    }
    require(!binding.has_input(kPlaces.bias) || binding.input(kPlaces.bias).rank() < 2 ||
                binding.info(kPlaces.bias).shape[0] == 1,
            "the bias must be the same for every row");
    Shape x = binding.info(0).shape;
    if (op.spec().transposes_x) std::swap(x[0], x[1]);
    const QuantizedProductWork work = op.bind(binding, x, x[1]);
    return was_float ? in_floats_if_too_long(binding, work) : work;
  };
}

constexpr NodeType kTypes[] = {
    {"ConvInteger", 10, 4, quantized_convolution<kInteger>},
    {"MatMulInteger", 10, 4, quantized_matmul<kInteger>},
    {"QLinearConv", 10, 9, quantized_convolution<kLinear>},
    {"QLinearMatMul", 10, 8, quantized_matmul<kLinear>},
    {"com.microsoft.QGemm", 1, 9, quantized_gemm<kGemm>},
    {"swath.QLinearConv", 1, Levels::kCount, quantized_convolution<kLinear>},
    {"swath.QLinearGemm", 1, Levels::kResidual, quantized_gemm<kLinear>},
    {"swath.QLinearMatMul", 1, Levels::kCount, quantized_matmul<kLinear>},
};

}  // namespace

NodeTable quantized_product_nodes() { return kTypes; }

}  // namespace swath::graph
