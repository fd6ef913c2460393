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

// For all the axes from `axis` on, taken as one. The operator works along axis 1.
template <class Operator>
Runner bind_flattened(Binding& binding, int axis, const Operator& op) {
  const TensorInfo& x = binding.info(0);
  const Shape matrix{product(x.shape, 0, axis), product(x.shape, axis)};
  op.validate({x.dtype, matrix}).value();
  binding.output(0, x);
  return [op, matrix](const Operands& io) {
    const ops::DenseInput input(io.context(), io.input(0));
    const ops::DenseOutput output(io.context(), io.output());
    op.run(reshaped(input.view(), matrix), reshaped(output.view(), matrix));
    output.finish();
  };
}

// Before opset 13, all the axes from `axis` on counted as one.
Binder softmax(NodeReader& node) {
  const bool flattens = node.opset() < 13;
  return
      [flattens, given = node.integer("axis", flattens ? 1 : -1), is_hard = node.op() == "Hardmax",
       log = node.op() == "LogSoftmax"](Binding& binding) -> Work {
        const Context& context = binding.context();
        const Shape& shape = binding.info(0).shape;
        const int axis = normalize_axis("softmax", given, shape.rank());
        if (flattens && product(shape, axis + 1) != 1) {
          return is_hard ? bind_flattened(binding, axis, Hardmax(context, 1))
                         : bind_flattened(binding, axis, Softmax(context, {.axis = 1, .log = log}));
        }
        if (is_hard) return in_place(bind_operator<1>(binding, Hardmax(context, axis)));
        const SoftmaxOptions options{.axis = axis, .log = log};
        declare_result<1>(binding, Softmax(context, options));
        return SoftmaxWork{options};
      };
}

constexpr NodeType kTypes[] = {
    {"Hardmax", 1, 1, softmax},
    {"LogSoftmax", 1, 1, softmax},
    {"Softmax", 1, 1, softmax},
};

}  // namespace

NodeTable softmax_nodes() { return kTypes; }

}  // namespace swath::graph
