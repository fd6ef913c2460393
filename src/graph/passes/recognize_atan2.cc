// PyTorch's exporters write atan2(y, x) as atan(y / x), moved by pi where x < 0. Where y is exactly
// zero that is not what the network was trained with: NaN at the origin, and -pi in place of pi to
// its left. The phase of a spectrum gets there all the time, since its first bin is real.
#include <cmath>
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
  if (constant == nullptr || node->inputs[0] != x || constant->elements() != 1 ||
      constant->rank() > matcher.least_rank(x)) {
    return false;
  }
  const double precision = size_of(constant->dtype()) == 2 ? 1e-3 : 1e-6;
  return std::abs(elements_as<double>(constant->tensor())[0] - wanted) <= precision * wanted;
}

}  // namespace

// Finds Where(x < 0, Where(y > 0, angle + pi, angle - pi), angle).
void recognize_atan2(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    if (!matches(node, "Where", 3)) continue;
    const std::string& angle = node.inputs[2];
    const Node* atan = matcher.producer(angle, "Atan");
    const Node* slope = atan != nullptr ? matcher.producer(atan->inputs[0], "Div", 2) : nullptr;
    const Node* behind = matcher.producer(node.inputs[1], "Where", 3);
    if (slope == nullptr || behind == nullptr) continue;
    const std::string &y = slope->inputs[0], &x = slope->inputs[1];
    if (is_with_about(matcher, node.inputs[0], "Less", x, 0) &&
        (is_with_about(matcher, behind->inputs[0], "Greater", y, 0) ||
         is_with_about(matcher, behind->inputs[0], "GreaterOrEqual", y, 0)) &&
        is_with_about(matcher, behind->inputs[1], "Add", angle, std::numbers::pi) &&
        is_with_about(matcher, behind->inputs[2], "Sub", angle, std::numbers::pi)) {
      become(node, "swath.Atan2", 1, {y, x});
      node.label = "Atan2";
    }
  }
}

}  // namespace swath::graph
