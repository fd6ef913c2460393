// Softmax, its logarithm, and its limit.
#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/copy.h"
#include "swath/indexing.h"
#include "swath/normalization.h"
#include "swath/reduction.h"

namespace swath::graph {
namespace {

// Marks the first greatest element along an axis with 1, and the others with 0.
class Hardmax {
 public:
  Hardmax(const Context& context, int64_t axis)
      : context_(context),
        find_(context, Extreme::kMax, {.axis = axis, .keep_dims = true}),
        mark_(context, {.axis = axis, .indexing = Indexing::kElements}) {}

  Result<TensorInfo> validate(const TensorInfo& x) const { return x; }

  void run(const TensorView& x, const MutableView& y) const {
    if (x.elements() == 0) return;
    const ops::ScratchTensor places(find_.validate(x.info()).value());
    find_.run(x, places);
    const float levels[] = {0, 1};
    const ops::ScratchTensor one({y.dtype(), {}});
    ops::copy(context_, TensorView(levels + 1, {}), one);
    ops::copy(context_, TensorView(levels, {}), y);
    mark_.run(y, places, broadcast_to<TensorView>(one, places.shape()), y);
  }

 private:
  Context context_;
  ArgReduce find_;
  Scatter mark_;
};

// `make(axis)` gives the operator. Before opset 13, all the axes from `axis` on counted as one.
template <class Make>
Binder along_axis(NodeReader& node, Make make) {
  const bool flattens = node.opset() < 13;
  const int64_t given = node.integer("axis", flattens ? 1 : -1);
  return [=](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    const int axis = normalize_axis("softmax", given, x.shape.rank());
    if (!flattens || product(x.shape, axis + 1) == 1) {
      Runner runner = bind_operator<1>(binding, make(axis));
      binding.may_overwrite(0);
      return runner;
    }
    const auto op = make(1);
    const Shape matrix{product(x.shape, 0, axis), product(x.shape, axis)};
    op.validate({x.dtype, matrix}).value();
    binding.output(0, x);
    return [op, matrix](const Operands& io) {
      const ops::DenseInput input(io.context(), io.input(0));
      const ops::DenseOutput output(io.context(), io.output());
      op.run(reshaped(input.view(), matrix), reshaped(output.view(), matrix));
      output.finish();
    };
  };
}

Binder softmax(NodeReader& node) {
  return along_axis(node, [context = node.context(), log = node.op() == "LogSoftmax"](int axis) {
    return Softmax(context, {.axis = axis, .log = log});
  });
}

Binder hardmax(NodeReader& node) {
  return along_axis(node, [context = node.context()](int axis) { return Hardmax(context, axis); });
}

constexpr NodeType kTypes[] = {
    {"Hardmax", 1, 1, hardmax},
    {"LogSoftmax", 1, 1, softmax},
    {"Softmax", 1, 1, softmax},
};

}  // namespace

NodeTable softmax_nodes() { return kTypes; }

}  // namespace swath::graph
