// Dynamic quantization turns a layer's int32 sums into floats with a Cast, a Mul by the product of
// two scales, and an Add of the bias. This does the same arithmetic in the layer's epilogue.
#include "base/views.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

// Whether floats broadcast against a layer's result as one number for each output channel.
bool is_per_channel(const Constant* values, const Constant* weights, bool is_conv) {
  if (values == nullptr || weights == nullptr || values->dtype() != DType::kFloat32) return false;
  const int rank = weights->rank();
  if (!is_conv) return rank == 2 && values->shape() == Shape{weights->shape()[1]};
  const int axis = values->rank() - rank + 1;
  return rank >= 3 && (axis == 0 || axis == 1) && values->shape()[axis] == weights->shape()[0] &&
         values->elements() == weights->shape()[0];
}

// The ConvInteger or MatMulInteger whose sums are cast to float32, for one reader, as `value`.
const Node* layer_before(const Matcher& matcher, const std::string& value) {
  const Node* cast = matcher.sole_producer(value, "Cast");
  if (cast == nullptr || matcher.reader(*cast).dtype("to") != DType::kFloat32) return nullptr;
  const Node* conv = matcher.sole_producer(cast->inputs[0], "ConvInteger", 2);
  return conv != nullptr ? conv : matcher.sole_producer(cast->inputs[0], "MatMulInteger", 2);
}

bool is_dynamic_scale(const Matcher& matcher, const std::string& value) {
  const Node* quantizer = matcher.producer(value);
  return quantizer != nullptr && quantizer->op == "DynamicQuantizeLinear" &&
         quantizer->outputs.size() > 1 && quantizer->outputs[1] == value;
}

std::optional<Node> with_scales(const Matcher& matcher, const Node& mul, int side) {
  enum IntegerInput : uint8_t { kX, kWeights, kXZeroPoint, kZeroPoint };
  const Node* layer = layer_before(matcher, mul.inputs[side]);
  const Node* scales = matcher.producer(mul.inputs[1 - side], "Mul", 2);
  if (layer == nullptr || scales == nullptr) return std::nullopt;
  const bool is_conv = layer->op == "ConvInteger";
  const int known = matcher.constant(scales->inputs[0]) != nullptr ? 0 : 1;
  const std::string& x_scale = scales->inputs[1 - known];
  const Constant* scale = matcher.constant(scales->inputs[known]);
  const Constant* weights = matcher.constant(layer->input(kWeights));
  if (!is_dynamic_scale(matcher, x_scale) || scale == nullptr) return std::nullopt;
  const bool is_one = scale->dtype() == DType::kFloat32 &&
                      (scale->rank() == 0 ||
                       (scale->shape() == Shape{1} && weights != nullptr && weights->rank() > 1));
  if (!is_one && !is_per_channel(scale, weights, is_conv)) return std::nullopt;
  Node fused{display_name(*layer),
             is_conv ? "QLinearConv" : "QLinearMatMul",
             layer->opset,
             {layer->input(kX), x_scale, layer->input(kXZeroPoint), layer->input(kWeights),
              scales->inputs[known], layer->input(kZeroPoint)},
             mul.outputs,
             layer->attributes};
  become_fused(fused);
  return fused;
}

void fuse_bias(Matcher& matcher, Node& add, int side) {
  using enum QuantizedProductInput::Position;
  Node* conv = matcher.sole_producer(add.inputs[side], "swath.QLinearConv");
  Node* layer =
      conv != nullptr ? conv : matcher.sole_producer(add.inputs[side], "swath.QLinearMatMul");
  if (layer == nullptr || !layer->input(kYScale).empty() || !layer->input(kBias).empty()) return;
  const std::string& name = add.inputs[1 - side];
  const Constant* bias = matcher.constant(name);
  if (!is_per_channel(bias, matcher.constant(layer->input(kWeights)), conv != nullptr)) return;
  const Tensor flat = reshaped(Tensor::copy_of(bias->tensor()), {bias->elements()});
  layer->set_input(kBias, matcher.add_constant(name + "/flat", flat));
  matcher.absorb(*layer, add);
}

}  // namespace

void fuse_dynamic_quantized(const Environment& environment, Graph& graph) {
  Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    for (int side = 0; side < 2; ++side) {
      if (matches(node, "Add", 2)) fuse_bias(matcher, node, side);
      if (!matches(node, "Mul", 2)) continue;
      if (std::optional<Node> fused = with_scales(matcher, node, side)) node = *std::move(fused);
    }
  }
}

}  // namespace swath::graph
