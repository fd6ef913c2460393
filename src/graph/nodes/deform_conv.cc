#include "graph/nodes/products.h"
#include "ops/conv/deformable.h"

namespace swath::graph {
namespace {

Binder deform_conv(NodeReader& node) {
  const ops::DeformableOptions options{read_conv_options(node), node.integer("offset_group", 1)};
  // This takes a `Binding` or `Operands`.
  const auto operands = [](const auto& io) {
    const auto optional = [&](int i) { return io.has_input(i) ? &io.input(i) : nullptr; };
    return ops::DeformableOperands{io.input(0), io.input(1), io.input(2), optional(3), optional(4)};
  };
  return [=, kernel = node.dims("kernel_shape")](Binding& binding) -> Work {
    const TensorInfo y = ops::check_deformable_conv(options, operands(binding));
    require_kernel_shape(kernel, binding.info(1).shape);
    binding.output(0, y, channels_last_order(y.shape.rank()));
    const auto run = [=](const Operands& io) {
      ops::deformable_conv(io.context(), options, operands(io), io.output());
    };
    const auto terms = static_cast<double>(product(binding.info(1).shape, 1));
    return Closure{.run = run, .flops = 2 * terms * static_cast<double>(y.elements())};
  };
}

constexpr NodeType kTypes[] = {{"DeformConv", 19, 5, deform_conv}};

}  // namespace

NodeTable deform_conv_nodes() { return kTypes; }

}  // namespace swath::graph
