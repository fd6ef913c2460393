// Joining, splitting, slicing, reversing and transposing: each is a copy between views.
#include "ops/movement/shared_with_nodes.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/views.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

const TensorInfo& info_of(const TensorInfo& info) { return info; }
const TensorInfo& info_of(const TensorView& view) { return view.info(); }

template <class Part>
TensorInfo check_concat(std::span<const Part> parts, int64_t given_axis) {
  require(!parts.empty(), "concat: there are no parts");
  const TensorInfo& first = info_of(parts[0]);
  const int axis = normalize_axis("concat", given_axis, first.shape.rank());
  TensorInfo joined = first;
  joined.shape[axis] = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const TensorInfo& part = info_of(parts[i]);
    require_addressable(part.shape);
    require(part.dtype == first.dtype && part.shape.rank() == first.shape.rank() &&
                without_axis(part.shape, axis) == without_axis(first.shape, axis),
            "concat: part ", i, " is ", part, "; it must match ", first, " except along axis ",
            axis);
    joined.shape[axis] = checked_add(joined.shape[axis], part.shape[axis]);
  }
  require_addressable(joined.shape);
  return joined;
}

template <class Part>
TensorInfo check_stack(std::span<const Part> parts, int64_t given_axis) {
  require(!parts.empty(), "stack: there are no parts");
  const TensorInfo& first = info_of(parts[0]);
  for (size_t i = 0; i < parts.size(); ++i) {
    require(info_of(parts[i]) == first, "stack: part ", i, " is ", info_of(parts[i]),
            "; it must be ", first, " like the first");
  }
  const int axis = normalize_axis("stack", given_axis, first.shape.rank() + 1);
  const Shape shape = with_axis(first.shape, axis, std::ssize(parts));
  require_addressable(shape);
  return {first.dtype, shape};
}

template <class Join>
Tensor evaluate_join(const Join& join, const std::vector<TensorView>& parts) {
  std::vector<TensorInfo> infos;
  for (const TensorView& part : parts) infos.push_back(part.info());
  Tensor y(join.validate(infos).value());
  join.run(parts, y);
  return y;
}

int check_split(const Shape& shape, int64_t given_axis, std::span<const int64_t> lengths) {
  require_addressable(shape);
  const int axis = normalize_axis("split", given_axis, shape.rank());
  ops::require_split(shape, axis, lengths);
  return axis;
}

TensorView slice_of(TensorView x, std::span<const SliceRange> ranges) {
  ops::narrow(x, ranges);
  return x;
}

TensorView reverse_of(TensorView x, const Dims& axes) {
  for (const int64_t axis : ops::distinct_axes("reverse", axes, x.rank())) {
    const int64_t length = x.shape()[static_cast<int>(axis)];
    x = sliced(x, static_cast<int>(axis), length - 1, length, -1);
  }
  return x;
}

TensorView transpose_of(const TensorView& x, const Dims& order) {
  require(order.rank() == x.rank(), "transpose: order is ", order, ", but x is ", x.info());
  return transposed(x, ops::distinct_axes("transpose", order, x.rank()));
}

// Lets `validate` follow the same steps as `run`. Nothing reads it.
TensorView stand_in(const TensorInfo& info) {
  static constexpr int64_t kElement = 0;
  return {&kElement, info, Dims::filled(info.shape.rank(), 0)};
}

void deliver(std::string_view op, const Context& context, const TensorView& view,
             const MutableView& y) {
  require_output(op, y, view.info());
  require_apart(op, view, y);
  ops::copy(context, view, y);
}

}  // namespace

Dims ops::distinct_axes(std::string_view op, std::span<const int64_t> axes, int rank) {
  Dims result;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(op, given, rank);
    require(std::count(result.begin(), result.end(), axis) == 0, op, ": axis ", axis,
            " is named twice");
    result.push_back(axis);
  }
  return result;
}

void ops::narrow(TensorView& view, std::span<const SliceRange> ranges) {
  std::array<bool, kMaxRank> seen{};
  for (const SliceRange& range : ranges) {
    const int axis = normalize_axis("slice", range.axis, view.rank());
    require(!std::exchange(seen[axis], true), "slice: axis ", axis, " is named twice");
    require(range.step != 0, "slice: the step along axis ", axis, " is 0");
    const int64_t length = view.shape()[axis];
    const bool forward = range.step > 0;
    const int64_t lowest = forward ? 0 : -1;
    const int64_t highest = length + lowest;
    const auto place = [&](std::optional<int64_t> given, int64_t otherwise) {
      if (!given) return otherwise;
      return std::clamp(*given < 0 ? *given + length : *given, lowest, highest);
    };
    const int64_t start = place(range.start, forward ? lowest : highest);
    const int64_t stop = place(range.stop, forward ? highest : lowest);
    const int64_t step = std::clamp(range.step, -length - 1, length + 1);
    const int64_t distance = std::max<int64_t>(forward ? stop - start : start - stop, 0);
    view = sliced(view, axis, start, ceil_div(distance, std::abs(step)), step);
  }
}

void ops::require_split(const Shape& shape, int axis, std::span<const int64_t> lengths) {
  int64_t total = 0;
  for (const int64_t length : lengths) {
    require(length >= 0, "split: a length is ", length, "; it must not be negative");
    total = checked_add(total, length);
  }
  require(total == shape[axis], "split: the lengths add up to ", total, ", but axis ", axis, " of ",
          shape, " has ", shape[axis]);
}

Result<TensorInfo> Concat::validate(std::span<const TensorInfo> parts) const {
  return attempt([&] { return check_concat(parts, axis_); });
}

void Concat::run(std::span<const TensorView> parts, const MutableView& y) const {
  require_output("concat", y, check_concat(parts, axis_));
  for (const TensorView& part : parts) require_apart("concat", part, y);
  const int axis = normalize_axis("concat", axis_, y.rank());
  int64_t start = 0;
  for (const TensorView& part : parts) {
    ops::copy(context_, part, sliced(y, axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
}

Tensor concat(const Context& context, const std::vector<TensorView>& parts, int64_t axis) {
  return evaluate_join(Concat(context, axis), parts);
}

Result<TensorInfo> Stack::validate(std::span<const TensorInfo> parts) const {
  return attempt([&] { return check_stack(parts, axis_); });
}

void Stack::run(std::span<const TensorView> parts, const MutableView& y) const {
  require_output("stack", y, check_stack(parts, axis_));
  for (const TensorView& part : parts) require_apart("stack", part, y);
  const int axis = normalize_axis("stack", axis_, y.rank());
  for (int64_t i = 0; i < std::ssize(parts); ++i) {
    ops::copy(context_, parts[i], selected(y, axis, i));
  }
}

Tensor stack(const Context& context, const std::vector<TensorView>& parts, int64_t axis) {
  return evaluate_join(Stack(context, axis), parts);
}

Result<std::vector<TensorInfo>> Split::validate(const TensorInfo& x) const {
  return attempt([&] {
    const int axis = check_split(x.shape, axis_, lengths_);
    std::vector<TensorInfo> parts(lengths_.size(), x);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].shape[axis] = lengths_[i];
    return parts;
  });
}

void Split::run(const TensorView& x, std::span<const MutableView> parts) const {
  const int axis = check_split(x.shape(), axis_, lengths_);
  require(parts.size() == lengths_.size(), "split: there are ", parts.size(), " outputs for ",
          lengths_.size(), " lengths");
  for (size_t i = 0; i < parts.size(); ++i) {
    require_output("split", parts[i], sliced(x, axis, 0, lengths_[i]).info());
    require_apart("split", x, parts[i]);
  }
  int64_t start = 0;
  for (const MutableView& part : parts) {
    ops::copy(context_, sliced(x, axis, start, part.shape()[axis]), part);
    start += part.shape()[axis];
  }
}

std::vector<Tensor> split(const Context& context, const TensorView& x, int64_t axis,
                          std::vector<int64_t> lengths) {
  const Split op(context, axis, std::move(lengths));
  const std::vector<TensorInfo> infos = op.validate(x.info()).value();
  std::vector<Tensor> parts(infos.begin(), infos.end());
  op.run(x, std::vector<MutableView>(parts.begin(), parts.end()));
  return parts;
}

Result<TensorInfo> Slice::validate(const TensorInfo& x) const {
  return attempt([&] { return TensorInfo(slice_of(stand_in(x), ranges_).info()); });
}

void Slice::run(const TensorView& x, const MutableView& y) const {
  deliver("slice", context_, slice_of(x, ranges_), y);
}

Result<TensorInfo> Reverse::validate(const TensorInfo& x) const {
  return attempt([&] { return TensorInfo(reverse_of(stand_in(x), axes_).info()); });
}

void Reverse::run(const TensorView& x, const MutableView& y) const {
  deliver("reverse", context_, reverse_of(x, axes_), y);
}

Result<TensorInfo> Transpose::validate(const TensorInfo& x) const {
  return attempt([&] { return TensorInfo(transpose_of(stand_in(x), order_).info()); });
}

void Transpose::run(const TensorView& x, const MutableView& y) const {
  deliver("transpose", context_, transpose_of(x, order_), y);
}

}  // namespace swath
