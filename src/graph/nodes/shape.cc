// Nodes that show the same elements in another shape, and constants.
#include "graph/nodes/shape.h"

#include "base/arithmetic.h"
#include "base/views.h"
#include "ops/copy.h"

namespace swath::graph {
namespace {

// The order for a reshaped copy of `x` whose innermost axis is the one that holds x's innermost.
// This keeps a channel shuffle channels-last.
Dims order_for_copy(const TensorView& x, const Shape& shape) {
  const int64_t elements_after = product(x.shape(), static_cast<int>(memory_order(x).back()) + 1);
  int innermost = shape.rank() - 1;
  while (innermost > 0 && product(shape, innermost) <= elements_after) --innermost;
  Dims order = without_axis(row_major_order(shape.rank()), innermost);
  order.push_back(innermost);
  const TensorView copy = reframed(x, shape, dense_strides(shape, order));
  return strides_for_reshape(copy, x.shape()) ? order : Dims();
}

void copy_reshaped(const Operands& io) {
  const TensorView& x = io.input(0);
  if (const auto strides = strides_for_reshape(io.output(), x.shape())) {
    ops::copy(io.context(), x, reframed(io.output(), x.shape(), *strides));
  } else {
    const ops::DenseInput dense(io.context(), x);
    ops::copy(io.context(), reshaped(dense.view(), io.output().shape()), io.output());
  }
}

Shape resolve_shape(const TensorView& x, const Shape& wanted, bool allow_zero) {
  Shape shape = wanted;
  int inferred = -1;
  int64_t others = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !allow_zero && axis < x.rank()) shape[axis] = x.shape()[axis];
    if (shape[axis] == -1 && inferred < 0) {
      inferred = axis;
    } else {
      require(shape[axis] >= 0, "the shape ", wanted, " has a negative dimension");
      others = checked_mul(others, shape[axis]);
    }
  }
  const bool fits =
      inferred < 0 ? others == x.elements() : others > 0 && x.elements() % others == 0;
  require(fits, "cannot reshape ", x.info(), " to ", wanted);
  if (inferred >= 0) shape[inferred] = x.elements() / others;
  return shape;
}

Binder reshape(NodeReader& node) {
  return [allow_zero = node.flag("allowzero")](Binding& binding) {
    return bind_reshape(binding, resolve_shape(binding.input(0), binding.dims(1), allow_zero));
  };
}

Binder transpose(NodeReader& node) {
  return [given = node.dims("perm")](Binding& binding) {
    const Dims identity = row_major_order(binding.input(0).rank());
    Dims order = given.rank() > 0 ? given : identity;
    if (given.rank() == 0) std::reverse(order.begin(), order.end());
    require(std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end()),
            "perm is ", order, "; it must list each axis of ", binding.info(0), " once");
    binding.alias(0, 0, transposed(binding.input(0), order));
    return Runner();
  };
}

Binder identity(NodeReader&) {
  return [](Binding& binding) {
    if (binding.is_sequence(0)) {
      binding.set(0, binding.value(0));
    } else {
      binding.alias(0, 0, binding.input(0));
    }
    return Runner();
  };
}

template <class T>
Tensor list_tensor(const std::vector<T>& values) {
  return Tensor::copy_of(TensorView(values.data(), {std::ssize(values)}));
}

Tensor constant_value(NodeReader& node) {
  if (node.has("value_int")) return Tensor::of<int64_t>({}, {node.integer("value_int")});
  if (node.has("value_float")) return Tensor::of<float>({}, {node.real("value_float")});
  if (node.has("value_ints")) return list_tensor(node.integers("value_ints"));
  if (node.has("value_floats")) return list_tensor(node.reals("value_floats"));
  return node.tensor("value");
}

Binder constant(NodeReader& node) {
  return [value = constant_value(node)](Binding& binding) {
    binding.set(0, value);
    return Runner();
  };
}

constexpr NodeType kTypes[] = {
    {"Constant", 1, 0, constant},
    {"Identity", 1, 1, identity},
    {"Reshape", 5, 2, reshape},
    {"Transpose", 1, 1, transpose},
};

}  // namespace

Runner bind_reshape(Binding& binding, const Shape& shape) {
  const TensorView& x = binding.input(0);
  if (const auto strides = strides_for_reshape(x, shape)) {
    binding.alias(0, 0, reframed(x, shape, *strides));
    return {};
  }
  binding.output(0, {x.dtype(), shape}, order_for_copy(x, shape));
  return copy_reshaped;
}

NodeTable shape_nodes() { return kTypes; }

}  // namespace swath::graph
