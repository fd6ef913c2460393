#include "ops/gemm/determinant.h"

#include "graph/nodes/node.h"

namespace swath::graph {
namespace {

Binder determinant(NodeReader&) {
  return [](Binding& binding) -> Runner {
    binding.output(0, ops::check_determinant(binding.info(0)));
    return [](const Operands& io) { ops::determinant(io.context(), io.input(0), io.output()); };
  };
}

constexpr NodeType kTypes[] = {{"Det", 11, 1, determinant}};

}  // namespace

NodeTable determinant_nodes() { return kTypes; }

}  // namespace swath::graph
