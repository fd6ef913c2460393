// Finds (x - mean) / sqrt(variance + epsilon) * scale + bias along one axis. That is a layer
// norm, as exporters wrote it before ONNX had the operator, or an adaptive instance norm.
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

struct Standardized {
  std::string x;
  float epsilon;
  int64_t axis;
};

std::optional<Standardized> standardized(const Matcher& matcher, const std::string& value) {
  const Node* ratio = matcher.sole_producer(value, "Div", 2);
  if (ratio == nullptr) return {};
  const Node* centred = matcher.producer(ratio->inputs[0], "Sub", 2);
  const Node* root = matcher.producer(ratio->inputs[1], "Sqrt");
  const Node* sum = root != nullptr ? matcher.producer(root->inputs[0], "Add", 2) : nullptr;
  if (centred == nullptr || sum == nullptr) return {};
  const std::string& x = centred->inputs[0];
  const auto epsilon = matcher.number(sum->inputs[1], x);
  const auto mean = matcher.reduction(centred->inputs[1], "ReduceMean");
  const auto variance = matcher.reduction(sum->inputs[0], "ReduceMean");
  if (!(epsilon >= 0) || !mean || !variance || mean->x != x || mean->axis != variance->axis ||
      matcher.squared(variance->x) != ratio->inputs[0]) {
    return {};
  }
  return Standardized{x, static_cast<float>(*epsilon), mean->axis};
}

void recognize_affine(const Matcher& matcher, Node& sum, int scaled, int plain) {
  const Node* product = matcher.sole_producer(sum.inputs[scaled], "Mul", 2);
  const auto found =
      product != nullptr ? standardized(matcher, product->inputs[plain]) : std::nullopt;
  if (!found) return;
  const auto is_vector = [&](const std::string& value) {
    const Constant* constant = matcher.float_constant(value);
    return constant != nullptr && constant->rank() == 1;
  };
  const std::vector<std::string> inputs{found->x, product->inputs[1 - plain],
                                        sum.inputs[1 - scaled]};
  if (found->axis == -1 && is_vector(inputs[1]) && is_vector(inputs[2])) {
    become(sum, "swath.LayerNormalization", 17, inputs, {{"epsilon", found->epsilon}});
    sum.label = "LayerNormalization";
  } else {
    become(sum, "swath.Standardization", 1, inputs,
           {{"epsilon", found->epsilon}, {"axis", found->axis}});
    sum.label = "Standardization";
  }
}

}  // namespace

void recognize_layer_norm(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    for (int sides = 0; sides < 4 && matches(node, "Add", 2); ++sides) {
      recognize_affine(matcher, node, sides / 2, sides % 2);
    }
  }
}

}  // namespace swath::graph
