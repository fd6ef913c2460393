// The reduction engine, and the view of a tensor that every operator along axes shares.
#pragma once

#include "base/function_ref.h"
#include "kernels/reduce/reduce.h"
#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

class AxisSet {
 public:
  // Refuses an axis that is out of range or listed twice.
  AxisSet(std::string_view op, const Dims& axes, int rank);
  // Axes from `first` to the last.
  static AxisSet from(int first) { return AxisSet(~0U << first); }
  static AxisSet only(int axis) { return AxisSet(1U << axis); }

  bool has(int64_t axis) const { return ((bits_ >> axis) & 1) != 0; }
  // `shape` with these axes as ones, or without them.
  Shape reduced(const Shape& shape, bool keep_dims = true) const;

 private:
  explicit AxisSet(uint32_t bits) : bits_(bits) {}

  uint32_t bits_ = 0;
};

// A tensor that is dense in `order` is an array of [outer][length][inner], with the chosen axes in
// the middle.
struct Folding {
  Dims order;
  int64_t outer = 1, length = 1, inner = 1;
};

// Keeps the order that `x` has in memory, unless that would leave vectors mostly empty.
Folding fold(const TensorView& x, AxisSet axes);
// The chosen axes go last, in their own order, so `inner` is 1.
Folding fold_into_rows(const TensorView& x, AxisSet axes);

// Calls `visit(index, first)` on the context's threads for each of the `outer * inner` lines, which
// starts at element `first` and goes in steps of `inner`.
void for_each_line(const Context& context, const Folding& folding,
                   FunctionRef<void(int64_t index, int64_t first)> visit);

// Reduces a non-empty [outer][length][inner] array. `centers` and `divisor` are the kernel's.
void reduce_floats(const Context& context, kernels::Reducer reducer, const Folding& folding,
                   const float* x, float* y, const float* centers = nullptr, float divisor = 1);

// The mean of a non-empty float `x` over `axes`, and the mean square of the distance from it. With
// `centered` off the mean is taken as zero. The outputs are floats of the shape `axes.reduced`.
// In float64 they keep the digits of a large mean that float32 has no room for.
void moments(const Context& context, const TensorView& x, AxisSet axes, bool centered,
             const MutableView& mean, const MutableView& variance);

}  // namespace swath::ops
