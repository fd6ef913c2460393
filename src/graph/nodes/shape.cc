// Nodes that show the same elements in another shape, and those that need no elements at all.
#include "graph/nodes/shape.h"

#include "base/arithmetic.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "ops/movement/shared_with_nodes.h"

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

// Makes output 0 the elements of input 0 in another shape: an alias if the strides allow, or else a
// copy that keeps the same elements next to each other in memory.
Work bind_reshape(Binding& binding, const Shape& shape) {
  const TensorView& x = binding.input(0);
  if (const auto strides = strides_for_reshape(x, shape)) {
    binding.alias(0, 0, reframed(x, shape, *strides));
    return {};
  }
  binding.output(0, {x.dtype(), shape}, order_for_copy(x, shape));
  return CopyWork();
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

Binder flatten(NodeReader& node) {
  return [given = node.integer("axis", 1)](Binding& binding) {
    const Shape& shape = binding.info(0).shape;
    const int axis =
        given == shape.rank() ? shape.rank() : normalize_axis("flatten", given, shape.rank());
    return bind_reshape(binding, {product(shape, 0, axis), product(shape, axis)});
  };
}

Binder squeeze(NodeReader& node) {
  return [given = MovedList(node, "axes", 1, 13)](Binding& binding) {
    const Shape& old = binding.info(0).shape;
    const Dims axes = ops::distinct_axes("squeeze", given(binding), old.rank());
    Shape shape;
    for (int axis = 0; axis < old.rank(); ++axis) {
      const bool named = std::count(axes.begin(), axes.end(), axis) > 0;
      require(!named || old[axis] == 1, "axis ", axis, " of ", old, " does not have one element");
      if (axes.rank() > 0 ? !named : old[axis] != 1) shape.push_back(old[axis]);
    }
    return bind_reshape(binding, shape);
  };
}

Binder unsqueeze(NodeReader& node) {
  return [given = MovedList(node, "axes", 1, 13)](Binding& binding) {
    Shape shape = binding.info(0).shape;
    const Dims added(given(binding));
    const int rank = shape.rank() + added.rank();
    const Dims axes = ops::distinct_axes("unsqueeze", added, rank);
    for (int axis = 0; axis < rank; ++axis) {
      if (std::count(axes.begin(), axes.end(), axis) > 0) shape = with_axis(shape, axis, 1);
    }
    return bind_reshape(binding, shape);
  };
}

Binder expand(NodeReader&) {
  return [](Binding& binding) {
    const Shape shape = broadcast_shapes("expand", binding.info(0).shape, binding.dims(1));
    binding.alias(0, 0, broadcast_to(binding.input(0), shape));
    return Runner();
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

Binder identity(NodeReader&) { return bind_identity; }

Binder bit_cast(NodeReader& node) {
  return [dtype = node.dtype("to")](Binding& binding) -> Runner {
    const TensorView& x = binding.input(0);
    require(size_of(dtype) == size_of(x.dtype()), x.dtype(), " and ", dtype, " differ in size");
    // Most bytes are not a valid `bool`, so those are converted.
    const DType read_as = dtype == DType::kBool ? DType::kUInt8 : dtype;
    binding.output_like_inputs(0, {dtype, x.shape()});
    return [read_as](const Operands& io) {
      const TensorView& bits = io.input(0);
      ops::copy(io.context(), {bits.data(), {read_as, bits.shape()}, bits.strides()}, io.output());
    };
  };
}

Tensor scalar(DType dtype, double value) {
  return Tensor::copy_of(ops::Scalar("constant", dtype, value).view());
}

// Takes no memory, whatever the shape.
void set_filled(Binding& binding, int i, const Tensor& value, const Shape& shape) {
  binding.require_within_limit({value.dtype(), shape});
  binding.set(i, broadcast_to(reshaped(value, {}), shape));
}

Binder dropout(NodeReader& node) {
  for (const char* name : {"ratio", "seed"}) node.ignore(name);
  require(node.opset() >= 7 || node.flag("is_test"), "training is not supported");
  return [has_bool_mask = node.opset() >= 10](Binding& binding) {
    const bool training = binding.has_input(2) && binding.integer(2) != 0;
    require(!training || (binding.has_input(1) && binding.real(1) == 0),
            "training is not supported");
    const TensorView& x = binding.input(0);
    binding.alias(0, 0, x);
    set_filled(binding, 1, scalar(has_bool_mask ? DType::kBool : x.dtype(), 1), x.shape());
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

Binder constant_of_shape(NodeReader& node) {
  const Tensor value = node.has("value") ? node.tensor("value") : scalar(DType::kFloat32, 0);
  require(value.elements() == 1, "value is ", value.info(), "; it must have one element");
  return [value](Binding& binding) {
    set_filled(binding, 0, value, binding.dims(0));
    return Runner();
  };
}

Binder eye_like(NodeReader& node) {
  return [has_dtype = node.has("dtype"), dtype = node.dtype("dtype", DType::kFloat32),
          k = node.integer("k", 0)](Binding& binding) -> Runner {
    const TensorInfo info{has_dtype ? dtype : binding.info(0).dtype, binding.info(0).shape};
    require(info.shape.rank() == 2, "the input is ", binding.info(0), "; it must have two axes");
    binding.output(0, info);
    const int64_t row = -std::clamp<int64_t>(k, -info.shape[0], 0);
    const int64_t column = std::clamp<int64_t>(k, 0, info.shape[1]);
    const int64_t ones = std::min(info.shape[0] - row, info.shape[1] - column);
    return [row, column, ones](const Operands& io) {
      const MutableView& eye = io.output();
      Fill(io.context(), 0).run(eye);
      const MutableView square = sliced(sliced(eye, 0, row, ones), 1, column, ones);
      Fill(io.context(), 1).run(reframed(square, {ones}, {eye.strides()[0] + eye.strides()[1]}));
    };
  };
}

Binder shape_of(NodeReader& node) {
  const SliceRange range{0, node.integer("start", 0), node.integer("end", kMaxRank)};
  return [range](Binding& binding) {
    const Shape& shape = binding.info(0).shape;
    TensorView lengths(shape.begin(), {shape.rank()});
    ops::narrow(lengths, {&range, 1});
    binding.set(0, Tensor::copy_of(lengths));
    return Runner();
  };
}

Binder element_count(NodeReader&) {
  return [](Binding& binding) {
    binding.set(0, Tensor::of<int64_t>({}, {binding.info(0).elements()}));
    return Runner();
  };
}

constexpr NodeType kTypes[] = {
    {"BitCast", 26, 1, bit_cast},
    {"Constant", 1, 0, constant},
    {"ConstantOfShape", 9, 1, constant_of_shape},
    {"Dropout", 1, 3, dropout},
    {"Expand", 8, 2, expand},
    {"EyeLike", 9, 1, eye_like},
    {"Flatten", 1, 1, flatten},
    {"Identity", 1, 1, identity},
    {"Reshape", 5, 2, reshape},
    {"Shape", 1, 1, shape_of},
    {"Size", 1, 1, element_count},
    {"Squeeze", 1, 2, squeeze},
    {"Transpose", 1, 1, transpose},
    {"Unsqueeze", 1, 2, unsqueeze},
};

}  // namespace

MovedList::MovedList(NodeReader& node, const std::string& attribute, int input, int since)
    : input_(input) {
  if (node.opset() >= since) return;
  require(!node.has_input(input), attribute, " must be an attribute before opset ", since);
  attribute_ = node.integers(attribute);
}

std::vector<int64_t> MovedList::operator()(const Binding& binding) const {
  return binding.has_input(input_) ? binding.integers(input_) : attribute_;
}

NoWork bind_identity(Binding& binding) {
  if (binding.is_sequence(0)) {
    binding.set(0, binding.value(0));
  } else {
    binding.alias(0, 0, binding.input(0));
  }
  return {};
}

NodeTable shape_nodes() { return kTypes; }

}  // namespace swath::graph
