// Finds (x - mean) / sqrt(variance + epsilon) * scale + bias over the last axis, as exporters wrote
// it before ONNX had the operator.
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// What `value` is the mean of, along the last axis.
std::optional<std::string> mean_of(const Matcher& matcher, const std::string& value) {
  const auto mean = matcher.reduction(value, "ReduceMean");
  if (!mean || mean->axis != -1) return {};
  return mean->x;
}

bool is_square(const Matcher& matcher, const std::string& value, const std::string& x) {
  const Node* product = matcher.producer(value, "Mul", 2);
  return matcher.with_number(value, "Pow", 2) == x ||
         (product != nullptr && product->inputs[0] == x && product->inputs[1] == x);
}

struct Standardized {
  std::string x;
  float epsilon;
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
  const auto squares = mean_of(matcher, sum->inputs[0]);
  if (!(epsilon >= 0) || !squares || !is_square(matcher, *squares, ratio->inputs[0]) ||
      mean_of(matcher, centred->inputs[1]) != x) {
    return {};
  }
  return Standardized{x, static_cast<float>(*epsilon)};
}

// For a node on a vector of constants and a value, the position of the value.
std::optional<int> beside_a_vector(const Matcher& matcher, const Node* node) {
  for (int side = 0; side < 2 && node != nullptr; ++side) {
    const Constant* constant = matcher.float_constant(node->inputs[1 - side]);
    if (constant != nullptr && constant->rank() == 1) return side;
  }
  return {};
}

}  // namespace

void recognize_layer_norm(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    const auto scaled = matches(node, "Add", 2) ? beside_a_vector(matcher, &node) : std::nullopt;
    if (!scaled) continue;
    const Node* product = matcher.sole_producer(node.inputs[*scaled], "Mul", 2);
    const auto plain = beside_a_vector(matcher, product);
    if (!plain) continue;
    const auto found = standardized(matcher, product->inputs[*plain]);
    if (!found) continue;
    become(node, "swath.LayerNormalization", 17,
           {found->x, product->inputs[1 - *plain], node.inputs[1 - *scaled]},
           {{"epsilon", found->epsilon}});
    node.label = "LayerNormalization";
  }
}

}  // namespace swath::graph
