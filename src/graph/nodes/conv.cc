// Conv and ConvTranspose. Their outputs are channels-last, and the nodes after them follow suit.
#include "graph/nodes/products.h"
#include "graph/nodes/window.h"
#include "graph/precision.h"

namespace swath::graph {
namespace {

using ops::Convolution;
using ops::TransposedConvolution;

Tensor stand_in(const TensorInfo& info) {
  static constexpr double kZero = 0;
  return borrowed({&kZero, info, Dims::filled(info.shape.rank(), 0)});
}

// For weights that come with the run. `make(constants, use)` gives the operator.
template <class Make>
Binder with_late_weights(const Make& make) {
  return [make](Binding& binding) -> Runner {
    const auto bias =
        binding.has_input(2) ? std::optional(stand_in(binding.info(2))) : std::nullopt;
    const TensorInfo y =
        make({ops::borrowed_weights(stand_in(binding.info(1))), bias}, {})->check(binding.info(0));
    binding.output(0, y, channels_last_order(y.shape.rank()));
    return [make](const Operands& io) {
      make({ops::borrowed_weights(io.input(1)), io.optional_input(2)}, {.once = true})
          ->run("conv", io.input(0), nullptr, io.output());
    };
  };
}

Binder conv(NodeReader& node) {
  const auto make = [context = node.context(), given = read_conv_options(node)](
                        const ops::FloatConstants& constants, const ops::FilterUse& use,
                        const Activation& activation = {}) {
    ConvOptions options = given;
    options.activation = activation;
    return std::make_shared<const ops::CheckedLayer<Convolution>>(context, constants, options, use);
  };
  const std::optional<Tensor> weights = node.constant(1);
  if (!weights || !is_fixed(node, 2)) return with_late_weights(make);
  const auto shared = std::make_shared<const ops::Weights>(*weights);
  const FusedProduct<Convolution> op(node.fused(), [&](const Activation& activation) {
    return make({shared, node.constant(2)}, filter_use(node), activation);
  });
  return [op, depth = product(weights->shape(), 1)](Binding& binding) {
    return op.bind(binding, channels_last_order, depth);
  };
}

Binder conv_transpose(NodeReader& node) {
  const ConvOptions common = read_conv_options(node);
  const Dims extra = node.dims("output_padding");
  const ConvTransposeOptions options{
      common.stride,   common.padding, extra.rank() > 0 ? PerAxis(extra) : PerAxis(0),
      common.dilation, common.groups,  node.fused().activation};
  const auto make = [context = node.context(), options, shape = node.dims("output_shape")](
                        const ops::FloatConstants& constants, const ops::FilterUse& use) {
    // Some exporters list the batch and the channels too.
    const int skipped =
        shape.rank() == constants.weights->info().shape.rank() && shape.rank() > 2 ? 2 : 0;
    return std::make_shared<const ops::CheckedLayer<TransposedConvolution>>(
        context, constants, options, use, Dims(std::span(shape.begin() + skipped, shape.end())));
  };
  const std::optional<Tensor> weights = node.constant(1);
  if (!weights || !is_fixed(node, 2)) return with_late_weights(make);
  return [op = make({std::make_shared<const ops::Weights>(*weights), node.constant(2)},
                    filter_use(node)),
          uses = static_cast<double>(product(weights->shape(), 1))](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    const auto prepared =
        op->prepared(binding.input(0), nullptr,
                     binding.output(0, op->check(x), channels_last_order(x.shape.rank())));
    binding.describe([&] { return prepared->explain(); },
                     2 * uses * static_cast<double>(x.elements()));
    return [prepared](const Operands& io) { prepared->run(io.input(0), nullptr, io.output()); };
  };
}

constexpr NodeType kTypes[] = {{"Conv", 1, 3, conv}, {"ConvTranspose", 1, 3, conv_transpose}};

}  // namespace

ops::FilterUse filter_use(const NodeReader& node) {
  return {.low_memory = node.options().low_memory,
          .operands = operand_type(granted_precision(node.context(), node.options()))};
}

ConvOptions read_conv_options(NodeReader& node) {
  const Dims kernel = node.dims("kernel_shape");
  if (const std::optional<Tensor> weights = node.constant(1); weights && kernel.rank() > 0) {
    const Shape& shape = weights->shape();
    require(shape.rank() == kernel.rank() + 2 &&
                std::equal(kernel.begin(), kernel.end(), shape.begin() + 2),
            "kernel_shape is ", kernel, ", but the weights have the shape ", shape);
  }
  return {ones_unless_given(node, "strides"), read_padding(node),
          ones_unless_given(node, "dilations"), node.integer("group", 1)};
}

NodeTable conv_nodes() { return kTypes; }

}  // namespace swath::graph
