// Nodes that reduce, search or scan along axes.
#include "swath/reduction.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

using Reduction = ReduceKind;

// Reducing no axes still takes each element's square, logarithm or magnitude.
Runner bind_reduce_nothing(Binding& binding, Reduction kind) {
  const Reduce op(binding.context(), kind, {.axes = {0}});
  binding.output_like_inputs(0, op.validate(unsqueezed(binding.input(0), 0).info()).value());
  return [op](const Operands& io) { op.run(unsqueezed(io.input(0), 0), io.output()); };
}

Binder reduce_binder(NodeReader& node, Reduction kind) {
  const bool axes_are_input = node.opset() >= (kind == Reduction::kSum ? 13 : 18);
  require(axes_are_input || !node.has_input(1), "in opset ", node.opset(),
          " the axes must be an attribute");
  const ReduceOptions given{axes_are_input ? Dims() : node.dims("axes"),
                            node.flag("keepdims", true)};
  const bool empty_means_none = axes_are_input && node.flag("noop_with_empty_axes");
  return [=](Binding& binding) -> Work {
    ReduceOptions options = given;
    if (binding.has_input(1) && binding.info(1).elements() > 0) options.axes = binding.dims(1);
    if (empty_means_none && options.axes.rank() == 0) return bind_reduce_nothing(binding, kind);
    declare_result<1>(binding, Reduce(binding.context(), kind, options));
    return ReduceWork{kind, options};
  };
}

template <Reduction kKind>
Binder reduce(NodeReader& node) {
  return reduce_binder(node, kKind);
}

Binder arg_reduce(NodeReader& node) {
  const ArgReduce op(
      node.context(), node.op() == "ArgMin" ? Extreme::kMin : Extreme::kMax,
      {node.integer("axis", 0), node.flag("keepdims", true), node.flag("select_last_index")});
  return [op](Binding& binding) { return bind_operator<1>(binding, op); };
}

Binder top_k(NodeReader& node) {
  node.ignore("sorted");  // the results always are
  const TopKOptions options{node.integer("axis", -1), node.flag("largest", true)};
  const auto k = node.opset() < 10 ? std::optional(node.integer("k")) : std::nullopt;
  return [options, k](Binding& binding) -> Runner {
    const TopK op(binding.context(), k ? *k : binding.integer(1), options);
    const TensorInfo values = op.validate(binding.info(0)).value();
    const TensorInfo indices{DType::kInt64, values.shape};
    binding.output(0, values);
    binding.output(1, indices);
    return [op, values, indices](const Operands& io) {
      const ops::ScratchTensor unnamed_values(io.has_output(0) ? TensorInfo() : values);
      const ops::ScratchTensor unnamed_indices(io.has_output(1) ? TensorInfo() : indices);
      op.run(io.input(0), io.has_output(0) ? io.output(0) : unnamed_values,
             io.has_output(1) ? io.output(1) : unnamed_indices);
    };
  };
}

Binder cumulative(NodeReader& node) {
  const auto kind = node.op() == "CumSum" ? CumulativeKind::kSum : CumulativeKind::kProd;
  const bool exclusive = node.flag("exclusive");
  const bool reverse = node.flag("reverse");
  return [=](Binding& binding) {
    const Cumulative op(binding.context(), kind, {binding.integer(1), exclusive, reverse});
    return in_place(bind_operator<1>(binding, op));
  };
}

constexpr NodeType kTypes[] = {
    {"ArgMax", 1, 1, arg_reduce},
    {"ArgMin", 1, 1, arg_reduce},
    {"CumProd", 26, 2, cumulative},
    {"CumSum", 11, 2, cumulative},
    {"ReduceL1", 1, 2, reduce<Reduction::kL1>},
    {"ReduceL2", 1, 2, reduce<Reduction::kL2>},
    {"ReduceLogSum", 1, 2, reduce<Reduction::kLogSum>},
    {"ReduceLogSumExp", 1, 2, reduce<Reduction::kLogSumExp>},
    {"ReduceMax", 1, 2, reduce<Reduction::kMax>},
    {"ReduceMean", 1, 2, reduce<Reduction::kMean>},
    {"ReduceMin", 1, 2, reduce<Reduction::kMin>},
    {"ReduceProd", 1, 2, reduce<Reduction::kProd>},
    {"ReduceSum", 1, 2, reduce<Reduction::kSum>},
    {"ReduceSumSquare", 1, 2, reduce<Reduction::kSumSquare>},
    {"TopK", 1, 2, top_k},
};

}  // namespace

NodeTable reduction_nodes() { return kTypes; }

}  // namespace swath::graph
