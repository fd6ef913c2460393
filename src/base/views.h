// Other ways to look at the same memory. None of these copies or allocates; each returns the kind
// of view that it was given, so a `Tensor` goes on owning its memory. Arguments are trusted.
#pragma once

#include <cstdint>
#include <optional>

#include "base/arithmetic.h"
#include "swath/tensor.h"

namespace swath {

// The product of the dimensions in [first, last).
int64_t product(const Dims& dims, int first = 0, int last = kMaxRank);
Dims without_axis(const Dims& dims, int axis);
Dims with_axis(const Dims& dims, int axis, int64_t value);
// Result `i` is `dims[order[i]]`.
Dims permuted(const Dims& dims, const Dims& order);

// An order lists axes from outermost in memory to innermost.
Dims row_major_order(int rank);
Dims channels_last_order(int rank);
Dims memory_order(const TensorView& view);
Dims inverse_order(const Dims& order);

Strides dense_strides(const Shape& shape);
Strides dense_strides(const Shape& shape, const Dims& order);

// The strides that show `view` in another shape, if no copy is needed.
std::optional<Strides> strides_for_reshape(const TensorView& view, const Shape& shape);

// NumPy's rule. The error names `op`.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
Strides broadcast_strides(const TensorView& view, const Shape& shape);

// From the lowest byte of its elements to just past the highest, counted from the first element.
Interval byte_span(const TensorView& view);

// Never false for views that share memory, but may be true for some that do not. Views that take
// turns along one axis, as the channel slices of a tensor do, are seen to be apart.
bool may_overlap(const TensorView& a, const TensorView& b);
// Whether each index has the same address and size in both.
bool same_elements(const TensorView& a, const TensorView& b);

template <class View>
View reframed(View view, const Shape& shape, const Strides& strides, int64_t offset = 0) {
  view.reframe(shape, strides, offset);
  return view;
}

template <class View>
View transposed(const View& view, const Dims& order) {
  return reframed(view, permuted(view.shape(), order), permuted(view.strides(), order));
}

// `count` elements along `axis`, from `start` on, `step` apart.
template <class View>
View sliced(const View& view, int axis, int64_t start, int64_t count, int64_t step = 1) {
  Shape shape = view.shape();
  Strides strides = view.strides();
  const int64_t offset = count > 0 ? start * strides[axis] : 0;
  shape[axis] = count;
  if (count > 1) strides[axis] *= step;
  return reframed(view, shape, strides, offset);
}

// Position `index` of `axis`, which goes away.
template <class View>
View selected(const View& view, int axis, int64_t index) {
  return reframed(view, without_axis(view.shape(), axis), without_axis(view.strides(), axis),
                  index * view.strides()[axis]);
}

template <class View>
View unsqueezed(const View& view, int axis) {
  return reframed(view, with_axis(view.shape(), axis, 1), with_axis(view.strides(), axis, 0));
}

template <class View>
View broadcast_to(const View& view, const Shape& shape) {
  return reframed(view, shape, broadcast_strides(view, shape));
}

// For a dense view.
template <class View>
View reshaped(const View& view, const Shape& shape) {
  return reframed(view, shape, dense_strides(shape));
}

}  // namespace swath
