// Dynamic quantization turns a layer's int32 sums into floats with a Cast, a Mul by the product of
// two scales, and an Add of the bias. This does the same arithmetic in the layer's epilogue.
#include "base/views.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

constexpr int64_t kOnnxFloat = 1;
constexpr int kBias = 8;

const Tensor* constant(const Graph& graph, const std::string& name) {
  const auto found = graph.constants.find(name);
  return found != graph.constants.end() ? &found->second : nullptr;
}

// Whether floats broadcast against a layer's result as one number for each output channel.
bool is_per_channel(const Tensor* values, const Tensor* weights, bool is_conv) {
  if (values == nullptr || weights == nullptr || values->dtype() != DType::kFloat32) return false;
  const int rank = weights->rank();
  if (!is_conv) return rank == 2 && values->shape() == Shape{weights->shape()[1]};
  const int axis = values->rank() - rank + 1;
  return rank >= 3 && (axis == 0 || axis == 1) && values->shape()[axis] == weights->shape()[0] &&
         values->elements() == weights->shape()[0];
}

std::optional<Node> with_scales(const Graph& graph, const Links& links, const Node& mul, int side) {
  const Node* cast = links.producer(mul.inputs[side]);
  const Node* scales = links.producer(mul.inputs[1 - side]);
  if (cast == nullptr || cast->op != "Cast" || links.sole_reader(cast->outputs[0]) != &mul ||
      scales == nullptr || scales->op != "Mul" || scales->inputs.size() != 2) {
    return std::nullopt;
  }
  const auto to = cast->attributes.find("to");
  const int64_t* type = to != cast->attributes.end() ? std::get_if<int64_t>(&to->second) : nullptr;
  const Node* layer = links.producer(input_name(*cast, 0));
  if (type == nullptr || *type != kOnnxFloat || layer == nullptr ||
      (layer->op != "ConvInteger" && layer->op != "MatMulInteger") ||
      links.sole_reader(layer->outputs[0]) != cast) {
    return std::nullopt;
  }
  const bool is_conv = layer->op == "ConvInteger";
  const int known = constant(graph, scales->inputs[0]) != nullptr ? 0 : 1;
  const std::string& x_scale = scales->inputs[1 - known];
  const Node* quantizer = links.producer(x_scale);
  const Tensor* scale = constant(graph, scales->inputs[known]);
  const Tensor* weights = constant(graph, input_name(*layer, 1));
  if (quantizer == nullptr || quantizer->op != "DynamicQuantizeLinear" ||
      quantizer->outputs.size() < 2 || quantizer->outputs[1] != x_scale || scale == nullptr) {
    return std::nullopt;
  }
  const bool is_one = scale->dtype() == DType::kFloat32 &&
                      (scale->rank() == 0 ||
                       (scale->shape() == Shape{1} && weights != nullptr && weights->rank() > 1));
  if (!is_one && !is_per_channel(scale, weights, is_conv)) return std::nullopt;
  return Node{display_name(*layer),
              is_conv ? "QLinearConv" : "QLinearMatMul",
              layer->opset,
              {input_name(*layer, 0), x_scale, input_name(*layer, 2), input_name(*layer, 1),
               scales->inputs[known], input_name(*layer, 3)},
              mul.outputs,
              layer->attributes};
}

std::optional<Node> with_bias(Graph& graph, Links& links, const Node& add, int side) {
  const Node* layer = links.producer(add.inputs[side]);
  if (layer == nullptr || (layer->op != "QLinearConv" && layer->op != "QLinearMatMul") ||
      !input_name(*layer, 6).empty() || !input_name(*layer, kBias).empty() ||
      links.sole_reader(layer->outputs[0]) != &add) {
    return std::nullopt;
  }
  const Tensor* bias = constant(graph, add.inputs[1 - side]);
  if (!is_per_channel(bias, constant(graph, input_name(*layer, 3)), layer->op == "QLinearConv")) {
    return std::nullopt;
  }
  Node fused = *layer;
  fused.inputs.resize(kBias + 1);
  fused.inputs[kBias] = links.unused_name(add.inputs[1 - side] + "/flat");
  graph.constants[fused.inputs[kBias]] = reshaped(Tensor::copy_of(*bias), {bias->elements()});
  fused.outputs = add.outputs;
  fused.fused.label = "+Add";
  return fused;
}

}  // namespace

void fuse_dynamic_quantized(const Environment&, Graph& graph) {
  Links links(graph);
  for (Node& node : graph.nodes) {
    for (int side = 0; side < 2 && node.inputs.size() == 2; ++side) {
      std::optional<Node> fused;
      if (node.op == "Mul") fused = with_scales(graph, links, node, side);
      if (node.op == "Add") fused = with_bias(graph, links, node, side);
      if (fused) node = *std::move(fused);
    }
  }
}

}  // namespace swath::graph
