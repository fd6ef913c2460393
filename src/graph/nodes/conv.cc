// Conv and ConvTranspose. Their outputs are channels-last, and the nodes after them follow suit.
#include "graph/nodes/products.h"
#include "graph/nodes/window.h"

namespace swath::graph {
namespace {

// Weights that come with the run are packed for it.
Binder with_fed_weights(const ProductSpec& given) {
  const auto layer = [given](const Context& context, const TensorView& weights,
                             const std::optional<TensorView>& bias) {
    ProductSpec spec = given;
    spec.weights = borrowed(weights);
    if (bias) spec.bias = borrowed(*bias);
    spec.use.once = true;
    return make_layer(context, spec);
  };
  return [layer](Binding& binding) -> Runner {
    // A layer copies its bias, so that must be something that can be read.
    static constexpr double kZero = 0;
    std::optional<TensorView> bias;
    if (binding.has_input(2)) {
      bias.emplace(&kZero, binding.info(2), Dims::filled(binding.input(2).rank(), 0));
    }
    const TensorInfo y = layer(binding.context(), binding.input(1), bias)->check(binding.info(0));
    binding.output(0, y, channels_last_order(y.shape.rank()));
    return [layer](const Operands& io) {
      layer(io.context(), io.input(1), io.optional_input(2))
          ->prepare(io.input(0), nullptr, io.output())
          ->run(io.input(0), nullptr, io.output());
    };
  };
}

Binder convolution(NodeReader& node) {
  ProductSpec spec{.kind = ProductKind::kConv, .options = read_conv_options(node)};
  if (is_form_of(node.op(), "ConvTranspose")) {
    spec.kind = ProductKind::kConvTranspose;
    if (const Dims extra = node.dims("output_padding"); extra.rank() > 0)
      spec.output_padding = extra;
    spec.size = node.dims("output_shape");
  }
  const Dims kernel = node.dims("kernel_shape");
  const Constant* weights = node.constant(ProductInput::kWeights);
  if (weights != nullptr) require_kernel_shape(kernel, weights->shape());
  const bool is_fixed = weights != nullptr && (node.constant(ProductInput::kBias) ||
                                               !node.has_input(ProductInput::kBias));
  return is_fixed ? product_binder(node, std::move(spec)) : with_fed_weights(spec);
}

constexpr NodeType kTypes[] = {
    {"Conv", 1, 3, convolution},
    {"ConvTranspose", 1, 3, convolution},
    {"swath.Conv", 1, ProductInput::kCount, convolution},
    {"swath.ConvTranspose", 1, ProductInput::kResidual, convolution},
};

}  // namespace

void require_kernel_shape(const Dims& kernel, const Shape& weights) {
  require(kernel.rank() == 0 || (weights.rank() == kernel.rank() + 2 &&
                                 std::equal(kernel.begin(), kernel.end(), weights.begin() + 2)),
          "kernel_shape is ", kernel, ", but the weights have the shape ", weights);
}

ConvOptions read_conv_options(NodeReader& node) {
  return {ones_unless_given(node, "strides"), read_padding(node),
          ones_unless_given(node, "dilations"), node.integer("group", 1)};
}

NodeTable conv_nodes() { return kTypes; }

}  // namespace swath::graph
