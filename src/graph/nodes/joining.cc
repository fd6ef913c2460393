// Nodes that join tensors, and those that take them apart, which copy nothing.
#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/shape.h"
#include "ops/movement/copy.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

// As in ONNX Runtime, a part that adds nothing may have any other lengths. A loop without trips
// gives such a part.
TensorInfo joined_info(const Binding& binding, int axis) {
  TensorInfo joined = binding.info(0);
  for (int i = 1; i < binding.inputs(); ++i) {
    const TensorInfo& part = binding.info(i);
    require(part.shape.rank() == joined.shape.rank(), "cannot join ", part, " to ", binding.info(0),
            "; they need the same number of axes");
    const int64_t before = joined.shape[axis];
    const bool fits = before == 0 || part.shape[axis] == 0 ||
                      without_axis(part.shape, axis) == without_axis(joined.shape, axis);
    require(part.dtype == joined.dtype && fits, "cannot join ", part, " to ", joined,
            " along axis ", axis);
    if (before == 0 && part.shape[axis] > 0) joined.shape = part.shape;
    joined.shape[axis] = checked_add(before, part.shape[axis]);
  }
  return joined;
}

Binder concat(NodeReader& node) {
  return [given_axis = node.integer("axis")](Binding& binding) -> Runner {
    const int axis = normalize_axis("concat", given_axis, binding.input(0).rank());
    const TensorInfo joined = joined_info(binding, axis);
    const MutableView output = binding.output_like_inputs(0, joined);
    for (int64_t i = 0, start = 0; i < binding.inputs(); ++i) {
      const int64_t length = binding.info(static_cast<int>(i)).shape[axis];
      if (length == 0) continue;
      binding.prefer_placed(static_cast<int>(i), sliced(output, axis, start, length));
      start += length;
    }
    return [axis](const Operands& io) {
      int64_t start = 0;
      for (int i = 0; i < io.inputs(); ++i) {
        if (io.input(i).shape()[axis] == 0) continue;
        const MutableView part = sliced(io.output(), axis, start, io.input(i).shape()[axis]);
        if (!same_elements(io.input(i), part)) ops::copy(io.context(), io.input(i), part);
        start += part.shape()[axis];
      }
    };
  };
}

Binder split(NodeReader& node) {
  const int parts = node.outputs();
  const int64_t declared = node.integer("num_outputs", parts);
  require(declared == parts, "num_outputs is ", declared, ", but there are ", parts, " outputs");
  return [parts, given_axis = node.integer("axis", 0), given = MovedList(node, "split", 1, 13),
          last_may_be_short = node.opset() >= 18](Binding& binding) {
    const TensorView& x = binding.input(0);
    const int axis = normalize_axis("split", given_axis, x.rank());
    std::vector<int64_t> lengths = given(binding);
    if (lengths.empty()) {
      const int64_t total = x.shape()[axis];
      require(last_may_be_short || total % parts == 0, "axis ", axis, " of ", x.shape(),
              " does not divide into ", parts, " equal parts");
      for (int64_t left = total; std::ssize(lengths) < parts; left -= lengths.back()) {
        lengths.push_back(std::min(left, ceil_div(total, parts)));
      }
    }
    require(std::ssize(lengths) == parts, "there are ", lengths.size(), " lengths for ", parts,
            " outputs");
    ops::require_split(x.shape(), axis, lengths);
    int64_t start = 0;
    for (int i = 0; i < parts; start += lengths[i++]) {
      binding.alias(i, 0, sliced(x, axis, start, lengths[i]));
    }
    return Runner();
  };
}

Binder slice(NodeReader& node) {
  return
      [given_starts = MovedList(node, "starts", 1, 10), given_ends = MovedList(node, "ends", 2, 10),
       given_axes = MovedList(node, "axes", 3, 10)](Binding& binding) {
        TensorView view = binding.input(0);
        const Dims starts(given_starts(binding));
        const Dims ends(given_ends(binding));
        Dims axes(given_axes(binding));
        if (axes.rank() == 0) axes = row_major_order(starts.rank());
        const Dims steps = binding.has_input(4) ? binding.dims(4) : Dims::filled(starts.rank(), 1);
        require(ends.rank() == starts.rank() && axes.rank() == starts.rank() &&
                    steps.rank() == starts.rank(),
                "starts ", starts, ", ends ", ends, ", axes ", axes, " and steps ", steps,
                " must have one length");
        std::vector<SliceRange> ranges;
        for (int i = 0; i < starts.rank(); ++i) {
          // Unlike Python, ONNX moves a start before the axis onto it even when going backwards.
          const int64_t length = view.shape()[normalize_axis("slice", axes[i], view.rank())];
          ranges.push_back({axes[i], std::max(starts[i], -length), ends[i], steps[i]});
        }
        ops::narrow(view, ranges);
        binding.alias(0, 0, view);
        return Runner();
      };
}

constexpr NodeType kTypes[] = {
    {"Concat", 4, NodeType::kAnyNumber, concat},
    {"Slice", 1, 5, slice},
    {"Split", 2, 2, split},
};

}  // namespace

NodeTable joining_nodes() { return kTypes; }

}  // namespace swath::graph
