#include "swath/einsum.h"

#include "graph/nodes/node.h"
#include "ops/einsum/plan.h"

namespace swath::graph {
namespace {

constexpr int kMostOperands = ops::EinsumPlan::kMostOperands;

Binder einsum_binder(NodeReader& node) {
  return [op = Einsum(node.context(), node.string("equation"))](Binding& binding) -> Runner {
    std::vector<TensorInfo> operands(binding.inputs());
    for (int i = 0; i < binding.inputs(); ++i) operands[i] = binding.info(i);
    binding.output(0, op.validate(operands).value());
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
