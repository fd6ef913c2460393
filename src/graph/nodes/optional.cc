// Nodes on optionals. One that holds something is simply that tensor or sequence.
#include "graph/nodes/shape.h"

namespace swath::graph {
namespace {

bool holds_something(const Binding& binding) {
  return binding.has_input(0) && !(binding.is_sequence(0) && is_nothing(binding.value(0)));
}

Binder make_optional(NodeReader& node) {
  node.ignore("type");
  return [](Binding& binding) {
    if (binding.has_input(0)) return bind_identity(binding);
    binding.set(0, nothing());
    return NoWork();
  };
}

Binder get_element(NodeReader&) {
  return [](Binding& binding) {
    require(holds_something(binding), "the optional is empty");
    return bind_identity(binding);
  };
}

Binder has_element(NodeReader&) {
  return [](Binding& binding) {
    binding.set(0, Tensor::of<bool>({}, {holds_something(binding)}));
    return NoWork();
  };
}

constexpr NodeType kTypes[] = {
    {"Optional", 15, 1, make_optional},
    {"OptionalGetElement", 15, 1, get_element},
    {"OptionalHasElement", 15, 1, has_element},
};

}  // namespace

NodeTable optional_nodes() { return kTypes; }

}  // namespace swath::graph
