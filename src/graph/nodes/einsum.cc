#include "swath/einsum.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/einsum/plan.h"

namespace swath::graph {
namespace {

constexpr int kMostOperands = ops::EinsumPlan::kMostOperands;

// The order of the axes, if the equation only moves those of its one operand.
std::optional<Dims> as_transpose(const std::string& equation, const TensorInfo& x) {
  const ops::EinsumPlan plan(equation, 1, [&](int) -> const TensorInfo& { return x; });
  const Dims& from = plan.input_labels[0];
  Dims order = plan.output_labels;
  if (order.rank() != from.rank()) return std::nullopt;
  for (int64_t& label : order) label = std::ranges::find(from, label) - from.begin();
  return order;
}

Binder einsum_binder(NodeReader& node) {
  const std::string equation = node.string("equation");
  return [equation, op = Einsum(node.context(), equation)](Binding& binding) -> Runner {
    std::vector<TensorInfo> operands(binding.inputs());
    for (int i = 0; i < binding.inputs(); ++i) operands[i] = binding.info(i);
    const TensorInfo y = op.validate(operands).value();
    if (const auto order =
            operands.size() == 1 ? as_transpose(equation, operands[0]) : std::nullopt) {
      binding.alias(0, 0, transposed(binding.input(0), *order));
      return {};
    }
    binding.output(0, y);
    return [op](const Operands& io) {
      std::array<TensorView, kMostOperands> views;
      for (int i = 0; i < io.inputs(); ++i) views[i] = io.input(i);
      op.run(std::span(views).first(io.inputs()), io.output());
    };
  };
}

constexpr NodeType kTypes[] = {{"Einsum", 12, kMostOperands, einsum_binder}};

}  // namespace

NodeTable einsum_nodes() { return kTypes; }

}  // namespace swath::graph
