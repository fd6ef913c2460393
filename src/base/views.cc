#include "base/views.h"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"

namespace swath {
namespace {

// From the lowest address to past the highest, leaving out axes that step by whole periods.
Interval address_span(const TensorView& view, int64_t period = 0) {
  const auto first = static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data()));
  Interval span{first, first + size_of(view.dtype())};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t step = view.strides()[axis] * size_of(view.dtype());
    if (period > 0 && step % period == 0) continue;
    (step < 0 ? span.begin : span.end) += (view.shape()[axis] - 1) * step;
  }
  return span;
}

// Whether the two take turns in memory, as the channel slices of one tensor do: within each step
// of some axis of `a`, they keep to different bytes.
bool interleave(const TensorView& a, const TensorView& b) {
  return std::any_of(a.strides().begin(), a.strides().end(), [&](int64_t stride) {
    const int64_t period = std::abs(stride) * size_of(a.dtype());
    if (period == 0) return false;
    const Interval first = address_span(a, period);
    const Interval second = address_span(b, period);
    const int64_t gap = floor_mod(second.begin - first.begin, period);
    return gap >= first.size() && gap + second.size() <= period;
  });
}

}  // namespace

int64_t product(const Dims& dims, int first, int last) {
  int64_t result = 1;
  for (int axis = first; axis < std::min(last, dims.rank()); ++axis) {
    result = checked_mul(result, dims[axis]);
  }
  return result;
}

Dims without_axis(const Dims& dims, int axis) {
  Dims result;
  for (int i = 0; i < dims.rank(); ++i) {
    if (i != axis) result.push_back(dims[i]);
  }
  return result;
}

Dims with_axis(const Dims& dims, int axis, int64_t value) {
  Dims result = dims;
  result.push_back(value);
  std::rotate(result.begin() + axis, result.end() - 1, result.end());
  return result;
}

Dims permuted(const Dims& dims, const Dims& order) {
  Dims result = order;
  for (int64_t& value : result) value = dims[static_cast<int>(value)];
  return result;
}

Dims row_major_order(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims channels_last_order(int rank) {
  Dims order = row_major_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims memory_order(const TensorView& view) {
  // Axes of one element and broadcast axes have no place in memory, so they stay where they are.
  const auto placed = [&](int axis) { return view.shape()[axis] > 1 && view.strides()[axis] != 0; };
  Dims order = row_major_order(view.rank());
  const Dims& strides = view.strides();
  for (int i = 0; i < view.rank(); ++i) {
    for (int j = i + 1; j < view.rank() && placed(i); ++j) {
      const auto stride_at = [&](int k) { return std::abs(strides[static_cast<int>(order[k])]); };
      if (placed(j) && stride_at(j) > stride_at(i)) std::swap(order[i], order[j]);
    }
  }
  return order;
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (int i = 0; i < order.rank(); ++i) inverse[static_cast<int>(order[i])] = i;
  return inverse;
}

Strides dense_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = checked_mul(stride, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

Strides dense_strides(const Shape& shape, const Dims& order) {
  return permuted(dense_strides(permuted(shape, order)), inverse_order(order));
}

std::optional<Strides> strides_for_reshape(const TensorView& view, const Shape& shape) {
  if (view.is_dense()) return dense_strides(shape);
  // From the innermost axis out, each new axis takes its elements from a run of evenly spaced ones.
  Strides strides = shape;
  int old_axis = view.rank() - 1;
  int64_t left_in_run = 1;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    while (left_in_run % shape[axis] != 0) {
      const int64_t length = view.shape()[old_axis];
      const int64_t old_stride = view.strides()[old_axis--];
      if (length == 1) continue;
      if (left_in_run == 1) stride = old_stride;
      if (old_stride != stride * left_in_run) return std::nullopt;
      left_in_run *= length;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left_in_run /= shape[axis];
  }
  return strides;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& length = result[result.rank() - shorter.rank() + axis];
    require(length == shorter[axis] || length == 1 || shorter[axis] == 1, op, ": the shapes ", a,
            " and ", b, " do not broadcast");
    if (length == 1) length = shorter[axis];
  }
  return result;
}

Strides broadcast_strides(const TensorView& view, const Shape& shape) {
  Strides strides = Dims::filled(shape.rank(), 0);
  const int added = shape.rank() - view.rank();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] != 1) strides[added + axis] = view.strides()[axis];
  }
  return strides;
}

Interval byte_span(const TensorView& view) {
  if (view.elements() == 0) return {};
  const auto first = static_cast<int64_t>(reinterpret_cast<uintptr_t>(view.data()));
  const Interval span = address_span(view);
  return {span.begin - first, span.end - first};
}

bool may_overlap(const TensorView& a, const TensorView& b) {
  if (a.elements() == 0 || b.elements() == 0) return false;
  const Interval first = address_span(a);
  const Interval second = address_span(b);
  return first.begin < second.end && second.begin < first.end && !interleave(a, b);
}

bool same_elements(const TensorView& a, const TensorView& b) {
  return a.data() == b.data() && size_of(a.dtype()) == size_of(b.dtype()) &&
         a.shape() == b.shape() &&
         broadcast_strides(a, a.shape()) == broadcast_strides(b, a.shape());
}

}  // namespace swath
