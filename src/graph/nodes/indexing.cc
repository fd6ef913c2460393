// Nodes that read or write at indices, and those that find indices.
#include "swath/indexing.h"

#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "graph/nodes/small_weights.h"
#include "ops/movement/copy.h"
#include "ops/movement/node_only.h"

namespace swath::graph {
namespace {

// Selecting one slice needs no copy.
void alias_slice(Binding& binding, int64_t given_axis, const Shape& shape) {
  const TensorView& x = binding.input(0);
  const int axis = normalize_axis("gather", given_axis, x.rank());
  const int64_t index = binding.integer(1);
  const int64_t length = x.shape()[axis];
  require(index >= -length && index < length, "gather: an index is ", index, ", but axis ", axis,
          " has ", length, " elements");
  const TensorView slice = selected(x, axis, floor_mod(index, length));
  binding.alias(0, 0, reframed(slice, shape, strides_for_reshape(slice, shape).value()));
}

Indexing indexing_of(const NodeReader& node) {
  if (node.op() == "Gather") return Indexing::kSlices;
  return node.op().ends_with("ND") ? Indexing::kTuples : Indexing::kElements;
}

Binder gather(NodeReader& node) {
  const Indexing indexing = indexing_of(node);
  const int64_t axis = node.integer(indexing == Indexing::kTuples ? "batch_dims" : "axis", 0);
  if (indexing == Indexing::kSlices && is_small_table(node.constant(0), axis)) {
    return gather_from_small_table(node, axis);
  }
  const Constant* indices = node.constant(1);
  const bool is_one_slice = indexing == Indexing::kSlices && indices && indices->elements() == 1;
  return [=, op = Gather(node.context(), {axis, indexing})](Binding& binding) -> Work {
    const TensorView& x = binding.input(0);
    const TensorInfo y = op.validate(x.info(), binding.info(1)).value();
    if (is_one_slice) {
      alias_slice(binding, axis, y.shape);
      return {};
    }
    const bool same_axes = indexing != Indexing::kTuples && y.shape.rank() == x.rank();
    binding.output(0, y, same_axes ? memory_order(x) : Dims());
    return GatherWork{{axis, indexing}};
  };
}

Binder scatter(NodeReader& node) {
  const Indexing indexing = indexing_of(node);
  const ScatterOptions options{indexing == Indexing::kTuples ? 0 : node.integer("axis", 0),
                               indexing,
                               static_cast<ScatterReduction>(node.choice(
                                   "reduction", {"none", "add", "mul", "max", "min", "mean"}))};
  return [op = Scatter(node.context(), options)](Binding& binding) {
    return in_place(bind_operator<3>(binding, op));
  };
}

Binder tensor_scatter(NodeReader& node) {
  return [given_axis = node.integer("axis", -2),
          circular = node.choice("mode", {"linear", "circular"}) == 1](Binding& binding) {
    const TensorInfo& cache = binding.info(0);
    const TensorInfo& update = binding.info(1);
    const int axis = normalize_axis("scatter", given_axis, cache.shape.rank());
    require(axis > 0, "axis is ", given_axis, ", which is the batch");
    require(update.dtype == cache.dtype && update.shape.rank() == cache.shape.rank() &&
                without_axis(update.shape, axis) == without_axis(cache.shape, axis) &&
                update.shape[axis] <= cache.shape[axis],
            "the update ", update, " does not fit in ", cache, " along axis ", axis);
    const TensorInfo starts{DType::kInt64, {cache.shape[0]}};
    if (binding.has_input(2)) {
      require(binding.info(2) == starts, "write_indices is ", binding.info(2), "; it must be ",
              starts);
    }
    binding.output_like_inputs(0, cache);
    return in_place({[=](const Operands& io) {
      static constexpr int64_t kStart = 0;
      const MutableView& y = io.output();
      if (!same_elements(io.input(0), y)) ops::copy(io.context(), io.input(0), y);
      ops::write_cache(io.context(), io.input(1),
                       io.optional_input(2).value_or(TensorView(&kStart, starts, {0})), axis,
                       circular, y);
    }});
  };
}

Binder one_hot(NodeReader& node) {
  return [given_axis = node.integer("axis", -1)](Binding& binding) -> Runner {
    const Shape& indices = binding.info(0).shape;
    const TensorInfo& values = binding.info(2);
    require(values.shape == Shape{2}, "values is ", values, "; it must have two elements");
    const int axis = normalize_axis("one_hot", given_axis, indices.rank() + 1);
    const double depth = binding.real(1);
    require(depth >= 1 && depth < 0x1p53, "depth is ", depth, "; it must be a positive size");
    binding.output(0, {values.dtype, with_axis(indices, axis, static_cast<int64_t>(depth))});
    return [axis](const Operands& io) {
      ops::one_hot(io.context(), io.input(0), io.input(2), axis, io.output());
    };
  };
}

Binder non_zero(NodeReader&) {
  return [](Binding& binding) -> Runner {
    const Shape shape = binding.info(0).shape;
    const Tensor positions = ops::nonzero_positions(binding.context(), binding.tensor(0));
    const TensorInfo info{DType::kInt64, {shape.rank(), positions.elements()}};
    binding.require_within_limit(info);
    const Tensor coordinates(info);
    int64_t* next = coordinates.data<int64_t>();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t inner = product(shape, axis + 1);
      const int64_t* first = positions.data<int64_t>();
      next = std::transform(first, first + info.shape[1], next,
                            [&](int64_t position) { return position / inner % shape[axis]; });
    }
    binding.set(0, coordinates);
    return {};
  };
}

std::optional<int64_t> optional_axis(NodeReader& node) {
  return node.has("axis") ? std::optional(node.integer("axis")) : std::nullopt;
}

// Makes output 0 the slices of input 0 at `indices`, or without an axis its elements.
Runner bind_selection(Binding& binding, std::optional<int64_t> axis, const Tensor& indices) {
  const TensorInfo& x = binding.info(0);
  const TensorInfo source = axis ? x : TensorInfo{x.dtype, {x.elements()}};
  const Gather op(binding.context(), {axis.value_or(0)});
  binding.output(0, op.validate(source, indices.info()).value());
  if (!binding.has_output(0)) return {};
  return [op, indices, source](const Operands& io) {
    const ops::DenseInput dense(io.context(), io.input(0));
    op.run(reshaped(dense.view(), source.shape), indices, io.output());
  };
}

Binder compress(NodeReader& node) {
  return [axis = optional_axis(node)](Binding& binding) {
    require(binding.input(1).rank() == 1, "condition is ", binding.info(1),
            "; it must have one axis");
    return bind_selection(binding, axis,
                          ops::nonzero_positions(binding.context(), binding.tensor(1)));
  };
}

Binder unique(NodeReader& node) {
  return [axis = optional_axis(node), sorted = node.flag("sorted", true)](Binding& binding) {
    const ops::DenseInput dense(binding.context(), binding.tensor(0));
    TensorView slices = reshaped(dense.view(), {dense.view().elements()});
    if (axis) {
      const int rank = dense.view().rank();
      const int first = normalize_axis("unique", *axis, rank);
      slices =
          transposed(dense.view(), with_axis(without_axis(row_major_order(rank), first), 0, first));
    }
    binding.require_within_limit({DType::kInt64, {slices.shape()[0]}});
    const ops::UniqueSlices found = ops::unique_slices(binding.context(), slices, sorted);
    binding.set(1, found.first);
    binding.set(2, found.inverse);
    binding.set(3, found.counts);
    return bind_selection(binding, axis, found.first);
  };
}

constexpr NodeType kTypes[] = {
    {"Compress", 9, 2, compress},      {"Gather", 1, 2, gather},
    {"GatherElements", 11, 2, gather}, {"GatherND", 11, 2, gather},
    {"NonZero", 9, 1, non_zero},       {"OneHot", 9, 3, one_hot},
    {"Scatter", 9, 3, scatter},        {"ScatterElements", 11, 3, scatter},
    {"ScatterND", 11, 3, scatter},     {"TensorScatter", 24, 3, tensor_scatter},
    {"Unique", 11, 1, unique},
};

}  // namespace

NodeTable indexing_nodes() { return kTypes; }

}  // namespace swath::graph
