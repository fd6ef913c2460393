// Finds exp(x - max) / sum, and x - max - log(sum), along one axis. The operators take one pass
// where these take five or six, and log-softmax keeps what log(1 + tiny) would round away.
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// If `value` is the sum of exp(x - max) along the axis that the maximum was taken along.
struct SumOfExponentials {
  std::string x, shifted, exponentials;
  int64_t axis;
};

std::optional<SumOfExponentials> sum_of_exponentials(const Matcher& matcher,
                                                     const std::string& value) {
  const auto sum = matcher.reduction(value, "ReduceSum");
  if (!sum) return {};
  const Node* exp = matcher.producer(sum->x, "Exp");
  const Node* shift = exp != nullptr ? matcher.producer(exp->inputs[0], "Sub", 2) : nullptr;
  if (shift == nullptr) return {};
  const auto greatest = matcher.reduction(shift->inputs[1], "ReduceMax");
  if (!greatest || greatest->x != shift->inputs[0] || greatest->axis != sum->axis) return {};
  return SumOfExponentials{greatest->x, exp->inputs[0], sum->x, sum->axis};
}

}  // namespace

void recognize_softmax(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    const Node* log = matches(node, "Sub", 2) ? matcher.producer(node.inputs[1], "Log") : nullptr;
    if (log == nullptr && !matches(node, "Div", 2)) continue;
    const auto sum = sum_of_exponentials(matcher, log != nullptr ? log->inputs[0] : node.inputs[1]);
    if (!sum || node.inputs[0] != (log != nullptr ? sum->shifted : sum->exponentials)) continue;
    become(node, log != nullptr ? "LogSoftmax" : "Softmax", 13, {sum->x}, {{"axis", sum->axis}});
  }
}

}  // namespace swath::graph
