// Finds softmax(scale * q * k + mask) * v.
#include <cmath>

#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// Strips numbers from `value`, into `scale`.
std::string unscaled(const Matcher& matcher, const std::string& value, double& scale) {
  const Factors factors = matcher.factors(value);
  if (factors.values.size() != 1) return value;
  scale *= factors.coefficient;
  return factors.values[0];
}

// PyTorch gives zeros for a query that sees no key, and exports that as Where(IsNaN(p), 0, p).
const Node* softmax_with_nan_zeroed(const Matcher& matcher, const std::string& value) {
  const Node* where = matcher.sole_producer(value, "Where", 3);
  if (where == nullptr) return nullptr;
  const Node* test = matcher.sole_producer(where->inputs[0], "IsNaN");
  const Constant* zero = matcher.float_constant(where->inputs[1]);
  const bool is_guard = test != nullptr && test->inputs[0] == where->inputs[2] && zero != nullptr &&
                        zero->rank() <= 1 && zero->elements() == 1 &&
                        elements_as<double>(zero->tensor())[0] == 0;
  return is_guard ? matcher.producer(where->inputs[2], "Softmax") : nullptr;
}

bool recognize_from_scores(const Matcher& matcher, Node& node, const Node& softmax,
                           const std::string& scores, const std::string& mask) {
  double scale = 1;
  const Node* product = matcher.sole_producer(unscaled(matcher, scores, scale), "MatMul", 2);
  // Constant weights are better off packed once.
  if (product == nullptr || has_fixed_weights(matcher, *product)) return false;
  const std::string q = unscaled(matcher, product->inputs[0], scale);
  const std::string k = unscaled(matcher, product->inputs[1], scale);
  if (std::abs(std::log2(std::abs(scale))) > 16) return false;
  const bool flattens = softmax.opset < 13;
  become(node, "swath.Attention", 1, {q, k, node.inputs[1], mask},
         {{"scale", static_cast<float>(scale)},
          {"axis", matcher.reader(softmax).integer("axis", flattens ? 1 : -1)},
          {"flattens", int64_t{flattens}},
          {"zeroes_masked_rows", int64_t{node.inputs[0] != softmax.outputs[0]}}});
  return true;
}

}  // namespace

void recognize_attention(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    if (!matches(node, "MatMul", 2) || has_fixed_weights(matcher, node)) continue;
    const Node* softmax = matcher.sole_producer(node.inputs[0], "Softmax");
    if (softmax == nullptr) softmax = softmax_with_nan_zeroed(matcher, node.inputs[0]);
    if (softmax == nullptr) continue;
    const Node* sum = matcher.sole_producer(softmax->inputs[0], "Add", 2);
    if (sum == nullptr) {
      recognize_from_scores(matcher, node, *softmax, softmax->inputs[0], "");
    } else if (!recognize_from_scores(matcher, node, *softmax, sum->inputs[0], sum->inputs[1])) {
      recognize_from_scores(matcher, node, *softmax, sum->inputs[1], sum->inputs[0]);
    }
  }
}

}  // namespace swath::graph
