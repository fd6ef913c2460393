// PyTorch's exporters write atan2(y, x) as atan(y / x), moved by pi where x < 0. That is NaN at the
// origin, where PyTorch gives 0. The phase of a spectrum gets there wherever a bin is exactly zero.
#include <numbers>

#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// Whether `value` is `op(x, wanted)`, as far as the constant's type can tell.
bool is_with_about(const Matcher& matcher, const std::string& value, std::string_view op,
                   const std::string& x, double wanted) {
  const Node* node = matcher.producer(value, op, 2);
  const Constant* constant = node != nullptr ? matcher.constant(node->inputs[1]) : nullptr;
  return constant != nullptr && node->inputs[0] == x && constant->elements() == 1 &&
         std::abs(elements_as<double>(constant->tensor())[0] - wanted) <= 1e-3 * wanted;
}

// For Where(x < 0, Where(y > 0, angle + pi, angle - pi), angle), gives the Div that is y / x.
const Node* slope_in(const Matcher& matcher, const Node& node) {
  if (!matches(node, "Where", 3)) return nullptr;
  const std::string& angle = node.inputs[2];
  const Node* atan = matcher.producer(angle, "Atan");
  const Node* slope = atan != nullptr ? matcher.producer(atan->inputs[0], "Div", 2) : nullptr;
  const Node* behind = matcher.producer(node.inputs[1], "Where", 3);
  if (slope == nullptr || behind == nullptr) return nullptr;
  const std::string &y = slope->inputs[0], &x = slope->inputs[1];
  const bool is_atan2 = is_with_about(matcher, node.inputs[0], "Less", x, 0) &&
                        (is_with_about(matcher, behind->inputs[0], "Greater", y, 0) ||
                         is_with_about(matcher, behind->inputs[0], "GreaterOrEqual", y, 0)) &&
                        is_with_about(matcher, behind->inputs[1], "Add", angle, std::numbers::pi) &&
                        is_with_about(matcher, behind->inputs[2], "Sub", angle, std::numbers::pi);
  return is_atan2 ? slope : nullptr;
}

}  // namespace

void recognize_atan2(const Environment& environment, Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.op == "Atan"; })) return;
  Matcher matcher(environment, graph);
  std::vector<Node> nodes;
  for (Node node : graph.nodes) {
    if (const Node* slope = slope_in(matcher, node)) {
      const auto add = [&](const char* op, std::vector<std::string> inputs) {
        const std::string name = matcher.unused_name(text(node.outputs[0], "/", op));
        return nodes.emplace_back(Node{node.name, op, 16, std::move(inputs), {name}}).outputs[0];
      };
      const std::string& zero = matcher.producer(node.inputs[0])->inputs[1];
      const std::string is_origin = add(
          "And", {add("Equal", {slope->inputs[0], zero}), add("Equal", {slope->inputs[1], zero})});
      node.inputs[2] = add("Where", {is_origin, zero, node.inputs[2]});
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace swath::graph
