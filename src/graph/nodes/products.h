// What the nodes with weights share: Conv, ConvTranspose, Gemm and MatMul.
#pragma once

#include "graph/nodes/node.h"
#include "ops/conv/convolution.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/elementwise.h"

namespace swath::graph {

ops::FilterUse filter_use(const NodeReader& node);

// Whether input `i` is known at load, or absent.
inline bool is_fixed(const NodeReader& node, int i) {
  return !node.has_input(i) || node.constant(i).has_value();
}

// Reads `strides`, `dilations`, `pads`, `auto_pad`, `group` and `kernel_shape`.
ConvOptions read_conv_options(NodeReader& node);

// An operator with fixed weights, and what passes have fused into its end. Passes do not know
// shapes, so a residual may turn out to be larger than the product; the parts then run in turn.
template <class Operator>
class FusedProduct {
 public:
  // `make(activation)` gives a `shared_ptr` to an `ops::CheckedLayer`.
  template <class Make>
  FusedProduct(const Fused& fused, const Make& make)
      : activation_(fused.activation),
        output_type_(fused.output_type),
        fused_(make(activation_)),
        plain_(make(Activation())) {}

  // `order(rank)` is the output's order in memory, and `depth` the terms in each of its sums.
  Runner bind(Binding& binding, Dims (*order)(int), int64_t depth) const {
    const auto as_stored = [&](const TensorInfo& info) {
      return TensorInfo{
          ops::fits_float32(info.dtype) ? output_type_.value_or(info.dtype) : info.dtype,
          info.shape};
    };
    const TensorInfo product = as_stored(fused_->check(binding.info(0)));
    const bool adds = binding.has_input(Fused::kResidual);
    const Binary add(binding.context(), BinaryKind::kAdd);
    const TensorInfo y =
        adds ? add.validate(product, as_stored(binding.info(Fused::kResidual))).value() : product;
    binding.require_within_limit(product);
    const MutableView output = binding.output(0, y, order(y.shape.rank()));
    const TensorView& x = binding.input(0);
    const auto op = y == product ? fused_->prepared(
                                       x, adds ? &binding.input(Fused::kResidual) : nullptr, output)
                                 : plain_->prepared(x, nullptr, ops::without_data(product));
    binding.describe([&] { return op->explain(); },
                     2 * static_cast<double>(product.elements()) * static_cast<double>(depth));
    if (y == product) {
      binding.may_overwrite(Fused::kResidual);
      binding.allow_bands([&] { return op->band_stage(); });
      return [op, adds](const Operands& io) {
        op->run(io.input(0), adds ? &io.input(Fused::kResidual) : nullptr, io.output());
      };
    }
    return
        [op, add, product, finish = Activate(binding.context(), activation_)](const Operands& io) {
          const ops::ScratchTensor small(product);
          op->run(io.input(0), nullptr, small);
          const ops::DenseInput residual(io.context(), io.input(Fused::kResidual), product.dtype);
          add.run(small, residual.view(), io.output());
          finish.run(io.output(), io.output());
        };
  }

 private:
  Activation activation_;
  std::optional<DType> output_type_;
  std::shared_ptr<const ops::CheckedLayer<Operator>> fused_, plain_;
};

// Before this opset, a Gemm's first input and its result are matrices.
constexpr int kGemmTakesAnyRank = 29;

// The weights, as [outputs, inputs], and the bias of a Gemm or MatMul that is a fully connected
// layer with both known at load.
struct LinearWeights {
  Tensor weights;
  std::optional<Tensor> bias;
};
std::optional<LinearWeights> read_linear(NodeReader& node);

}  // namespace swath::graph
