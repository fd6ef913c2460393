// Finds SiLU, hard-swish and GELU where they are written as x times a gate of x, and the Snake of
// speech synthesizers.
#include <cmath>
#include <numbers>

#include "graph/nodes/activation.h"
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

using Values = std::vector<std::string>;

bool is_activation(const Matcher& matcher, const Node* node, const Activation& wanted) {
  if (node == nullptr) return false;
  NodeReader reader = matcher.reader(*node);
  const std::optional<Activation> found = read_activation(reader);
  return found && std::abs(found->alpha - wanted.alpha) <= 1e-6 * wanted.alpha &&
         found->beta == wanted.beta;
}

bool is_hard_swish(const Matcher& matcher, const Factors& product, const std::string& x,
                   const std::string& gate) {
  const Node* sigmoid = matcher.producer(gate, "HardSigmoid");
  if (is_activation(matcher, sigmoid, ActivationKind::kHardSigmoid)) {
    return product.has_coefficient(1) && sigmoid->inputs[0] == x;
  }
  const Node* clip = matcher.producer(gate, "Clip");
  return is_activation(matcher, clip, ActivationKind::kRelu6) && product.has_coefficient(1.0 / 6) &&
         matcher.with_number(clip->inputs[0], "Add", 3) == x;
}

// x + 0.044715 x^3
bool is_gelu_cubic(const Matcher& matcher, const std::string& value, const std::string& x) {
  const Node* sum = matcher.producer(value, "Add", 2);
  if (sum == nullptr || (sum->inputs[0] != x && sum->inputs[1] != x)) return false;
  const Factors term = matcher.factors(sum->inputs[sum->inputs[0] == x ? 1 : 0]);
  return term.has_coefficient(0.044715) &&
         (term.values == Values{x, x, x} ||
          (term.values.size() == 1 && matcher.with_number(term.values[0], "Pow", 3) == x));
}

// Gelu's `approximate`, if `gate` is 1 + erf(...) or 1 + tanh(...) as it needs.
const char* gelu_form(const Matcher& matcher, const std::string& x, const std::string& gate) {
  const std::string function = matcher.with_number(gate, "Add", 1).value_or("");
  if (const Node* erf = matcher.producer(function, "Erf")) {
    const Factors argument = matcher.factors(erf->inputs[0]);
    if (argument.values == Values{x} && argument.has_coefficient(std::sqrt(0.5))) return "none";
  }
  if (const Node* tanh = matcher.producer(function, "Tanh")) {
    const Factors argument = matcher.factors(tanh->inputs[0]);
    if (argument.values.size() == 1 && argument.has_coefficient(std::sqrt(2 / std::numbers::pi)) &&
        is_gelu_cubic(matcher, argument.values[0], x)) {
      return "tanh";
    }
  }
  return nullptr;
}

bool recognize(const Matcher& matcher, Node& node, const Factors& product, const std::string& x,
               const std::string& gate) {
  const Node* sigmoid = matcher.producer(gate, "Sigmoid");
  const Factors argument = sigmoid != nullptr ? matcher.factors(sigmoid->inputs[0]) : Factors();
  const char* form = product.has_coefficient(0.5) ? gelu_form(matcher, x, gate) : nullptr;
  if (argument.values == Values{x} && product.has_coefficient(1)) {
    become(node, "Swish", 24, {x}, {{"alpha", static_cast<float>(argument.coefficient)}});
  } else if (is_hard_swish(matcher, product, x, gate)) {
    become(node, "HardSwish", 14, {x});
  } else if (form != nullptr) {
    become(node, "Gelu", 20, {x}, {{"approximate", std::string(form)}});
  } else {
    return false;
  }
  return true;
}

// The two factors of a product with a constant, if nothing else reads it. Otherwise both are "".
std::array<std::string, 2> constant_and_other(const Matcher& matcher, const std::string& value) {
  const Node* product = matcher.sole_producer(value, "Mul", 2);
  for (int side = 0; side < 2 && product != nullptr; ++side) {
    if (matcher.float_constant(product->inputs[side]) == nullptr) continue;
    return {product->inputs[side], product->inputs[1 - side]};
  }
  return {};
}

// x + b * sin(a * x)^2, for constants a and b. `side` is that of x in the sum.
bool recognize_snake(const Matcher& matcher, Node& sum, int side) {
  const std::string x = sum.inputs[side];
  const auto [b, square] = constant_and_other(matcher, sum.inputs[1 - side]);
  const Node* sine = matcher.producer(matcher.squared(square).value_or(""), "Sin");
  if (sine == nullptr) return false;
  const auto [a, argument] = constant_and_other(matcher, sine->inputs[0]);
  if (argument != x || x.empty()) return false;
  become(sum, "swath.Snake", 1, {x, a, b});
  sum.label = "Snake";
  return true;
}

}  // namespace

void recognize_activations(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    if (matches(node, "Add", 2) && !recognize_snake(matcher, node, 0)) {
      recognize_snake(matcher, node, 1);
    }
    const Factors product = matcher.factors(node);
    const Values& values = product.values;
    if (values.size() == 2 && !recognize(matcher, node, product, values[0], values[1])) {
      recognize(matcher, node, product, values[1], values[0]);
    }
  }
}

}  // namespace swath::graph
