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

// Whether `value` is one number that is worked out from the length of an axis.
bool is_from_a_length(const Matcher& matcher, const std::string& value, int depth = 8) {
  const auto only = [&](const std::string& name) -> std::optional<double> {
    const Constant* constant = matcher.constant(name);
    if (constant == nullptr || constant->rank() > 1 || constant->elements() != 1) return {};
    return elements_as<double>(constant->tensor())[0];
  };
  if (only(value)) return true;
  const Node* node = depth > 0 ? matcher.producer(value) : nullptr;
  if (node == nullptr) return false;
  if (matcher.producer(node->input(0), "Shape") != nullptr) {
    return (matches(*node, "Gather", 2) && only(node->inputs[1])) ||
           (matches(*node, "Slice", 3) && node->inputs.size() < 5 && only(node->inputs[1]) == -1 &&
            only(node->inputs[2]) >= kMaxRank);
  }
  return (matches(*node, "Sqrt") || matches(*node, "Cast") || matches(*node, "Div", 2)) &&
         std::ranges::all_of(node->inputs, [&](const std::string& input) {
           return is_from_a_length(matcher, input, depth - 1);
         });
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
  return is_guard && matcher.reads(where->inputs[2]) == 2
             ? matcher.producer(where->inputs[2], "Softmax")
             : nullptr;
}

// What stands between a softmax and the product with the values.
struct Weights {
  const Node* softmax;
  bool zeroes_masked_rows, is_cast;
};

// Exporters cast the weights to the type of the queries, even where they have it. In a model with
// float16 that changes types, which `widen_float16` must go on seeing.
Weights find_weights(const Matcher& matcher, std::string value, bool skips_casts) {
  bool is_cast = false;
  while (const Node* cast = skips_casts ? matcher.sole_producer(value, "Cast") : nullptr) {
    if (matcher.reader(*cast).dtype("to") != DType::kFloat32) break;
    value = cast->inputs[0];
    is_cast = true;
  }
  const Node* plain = matcher.sole_producer(value, "Softmax");
  return {plain != nullptr ? plain : softmax_with_nan_zeroed(matcher, value), plain == nullptr,
          is_cast};
}

bool recognize_from_scores(const Matcher& matcher, Node& node, const Weights& weights,
                           const std::string& scores, const std::string& mask) {
  double scale = 1;
  Node* product = matcher.sole_producer(unscaled(matcher, scores, scale), "MatMul", 2);
  // Constant weights are better off packed once.
  if (product == nullptr || has_fixed_weights(matcher, *product)) return false;
  std::string q = unscaled(matcher, product->inputs[0], scale);
  std::string k = unscaled(matcher, product->inputs[1], scale);
  if (std::abs(std::log2(std::abs(scale))) > 16) return false;
  // A factor that is known only with the shapes goes from the keys, which may be a whole cache, to
  // the queries.
  const Node* scaling = matcher.sole_producer(k, "Mul", 2);
  if (scaling != nullptr && matcher.constant(scaling->inputs[1]) == nullptr &&
      is_from_a_length(matcher, scaling->inputs[1])) {
    become(*product, "Mul", scaling->opset, {q, scaling->inputs[1]});
    q = product->outputs[0];
    k = scaling->inputs[0];
  }
  const bool flattens = weights.softmax->opset < 13;
  become(node, "swath.Attention", 1, {q, k, node.inputs[1], mask},
         {{"scale", static_cast<float>(scale)},
          {"axis", matcher.reader(*weights.softmax).integer("axis", flattens ? 1 : -1)},
          {"flattens", int64_t{flattens}},
          {"zeroes_masked_rows", int64_t{weights.zeroes_masked_rows}},
          {"casts_weights", int64_t{weights.is_cast}}});
  return true;
}

}  // namespace

void recognize_attention(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  const bool has_float16 = std::ranges::any_of(
      graph.constants, [](const auto& entry) { return entry.second.dtype() == DType::kFloat16; });
  for (Node& node : graph.nodes) {
    if (!matches(node, "MatMul", 2) || has_fixed_weights(matcher, node)) continue;
    const Weights weights = find_weights(matcher, node.inputs[0], !has_float16);
    if (weights.softmax == nullptr) continue;
    const std::string& scores = weights.softmax->inputs[0];
    const Node* sum = matcher.sole_producer(scores, "Add", 2);
    if (sum == nullptr) {
      recognize_from_scores(matcher, node, weights, scores, "");
    } else if (!recognize_from_scores(matcher, node, weights, sum->inputs[0], sum->inputs[1])) {
      recognize_from_scores(matcher, node, weights, sum->inputs[1], sum->inputs[0]);
    }
  }
}

}  // namespace swath::graph
