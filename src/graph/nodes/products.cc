#include "graph/nodes/products.h"

#include "graph/precision.h"
#include "ops/elementwise/broadcast.h"

namespace swath::graph {

Binder product_binder(NodeReader& node, ProductSpec given) {
  const auto per_channel = [&](int i) -> std::optional<Tensor> {
    const Constant* values = node.take(i);
    if (values == nullptr) return std::nullopt;
    // A Gemm's bias may be a row.
    const bool is_row = given.kind == ProductKind::kFullyConnected && values->rank() == 2;
    return is_row ? selected(values->tensor(), 0, 0) : values->tensor();
  };
  given.weights = *node.take(ProductInput::kWeights);
  given.bias = per_channel(ProductInput::kBias);
  given.scales = per_channel(ProductInput::kScales);
  given.options.activation = node.activation();
  given.use = {.low_memory = node.options().low_memory,
               .operands = cpu_operand_type(node.context(), node.options())};
  const auto stored =
      node.has("output_type") ? std::optional(node.dtype("output_type")) : std::nullopt;
  const auto spec = std::make_shared<const ProductSpec>(std::move(given));

  // Bad constants are no reason to refuse a model until the node runs: it may be in a branch.
  return [spec, stored, made = attempt([&] { return make_layer(node.context(), *spec); })](
             Binding& binding) -> Work {
    const auto as_stored = [&](TensorInfo info) {
      if (stored && ops::fits_float32(info.dtype)) info.dtype = *stored;
      return info;
    };
    ProductWork work{spec, made.value()};
    const TensorInfo own = as_stored(work.layer->check(binding.info(ProductInput::kX)));
    binding.require_within_limit(own);
    TensorInfo y = own;
    if (binding.has_input(ProductInput::kResidual)) {
      const Binary add(binding.context(), BinaryKind::kAdd);
      y = add.validate(own, as_stored(binding.info(ProductInput::kResidual))).value();
    }
    if (y != own) work.smaller_shape = own.shape;
    const bool has_pixels = spec->kind != ProductKind::kFullyConnected;
    binding.output(0, y, has_pixels ? channels_last_order(y.shape.rank()) : Dims());
    return work;
  };
}

}  // namespace swath::graph
