// Nodes that join tensors, and those that take them apart, which copy nothing.
#include <numeric>

#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/shape.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

Binder concat(NodeReader& node) {
  return [axis = node.integer("axis")](Binding& binding) -> Work {
    std::vector<int> inputs(binding.inputs());
    std::iota(inputs.begin(), inputs.end(), 0);
    ConcatWork work = bind_concat(binding, axis, inputs);
    binding.extends(0, 0);
    return work;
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

ConcatWork bind_concat(Binding& binding, int64_t given_axis, std::span<const int> inputs) {
  TensorInfo joined = binding.info(inputs.empty() ? 0 : inputs[0]);
  const int axis = normalize_axis("concat", given_axis, joined.shape.rank());
  ConcatWork work{axis};
  int64_t length = 0;
  for (const int i : inputs) {
    const TensorInfo& part = binding.info(i);
    require(part.shape.rank() == joined.shape.rank(), "cannot join ", part, " to ",
            binding.info(inputs[0]), "; they need the same number of axes");
    // As in ONNX Runtime, a part that adds nothing may have any other lengths. A loop without trips
    // gives such a part.
    const bool fits = length == 0 || part.shape[axis] == 0 ||
                      without_axis(part.shape, axis) == without_axis(joined.shape, axis);
    require(part.dtype == joined.dtype && fits, "cannot join ", part, " to ", joined,
            " along axis ", axis);
    if (part.shape[axis] == 0) continue;
    if (length == 0) joined.shape = part.shape;
    work.parts.push_back({i, {length, checked_add(length, part.shape[axis])}});
    joined.shape[axis] = length = work.parts.back().span.end;
  }
  binding.output_like_inputs(0, joined);
  return work;
}

NodeTable joining_nodes() { return kTypes; }

}  // namespace swath::graph
