// Nodes that join tensors.
#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/copy.h"

namespace swath::graph {
namespace {

Binder concat(NodeReader& node) {
  return [given_axis = node.integer("axis")](Binding& binding) -> Runner {
    TensorInfo joined = binding.info(0);
    const int axis = normalize_axis("concat", given_axis, joined.shape.rank());
    for (int i = 1; i < binding.inputs(); ++i) {
      const TensorInfo& part = binding.info(i);
      require(part.dtype == joined.dtype && part.shape.rank() == joined.shape.rank() &&
                  without_axis(part.shape, axis) == without_axis(joined.shape, axis),
              "cannot join ", part, " to ", binding.info(0), " along axis ", axis);
      joined.shape[axis] = checked_add(joined.shape[axis], part.shape[axis]);
    }
    const MutableView output = binding.output_like_inputs(0, joined);
    for (int64_t i = 0, start = 0; i < binding.inputs(); ++i) {
      const int64_t length = binding.info(static_cast<int>(i)).shape[axis];
      binding.prefer_placed(static_cast<int>(i), sliced(output, axis, start, length));
      start += length;
    }
    return [axis](const Operands& io) {
      int64_t start = 0;
      for (int i = 0; i < io.inputs(); ++i) {
        const MutableView part = sliced(io.output(), axis, start, io.input(i).shape()[axis]);
        if (!same_elements(io.input(i), part)) ops::copy(io.context(), io.input(i), part);
        start += part.shape()[axis];
      }
    };
  };
}

constexpr NodeType kTypes[] = {
    {"Concat", 4, NodeType::kAnyNumber, concat},
};

}  // namespace

NodeTable joining_nodes() { return kTypes; }

}  // namespace swath::graph
