// The parts of the movement operators that graph nodes need on their own: a node returns a view
// where an operator copies, and takes its fill value from a tensor.
#pragma once

#include <span>
#include <string_view>

#include "swath/movement.h"

namespace swath::ops {

// Maps axes that may count from the end into [0, rank), and refuses one that comes twice.
Dims distinct_axes(std::string_view op, std::span<const int64_t> axes, int rank);

// Narrows `view` to the ranges.
void narrow(TensorView& view, std::span<const SliceRange> ranges);

// Refuses lengths that do not add up to that of the axis.
void require_split(const Shape& shape, int axis, std::span<const int64_t> lengths);

// `Pad::run` for checked arguments, with the one element of `value` in place of `options.value`.
void pad_with(const Context& context, const TensorView& x, const PadOptions& options,
              const TensorView& value, const MutableView& y);

// One element of any type.
class Scalar {
 public:
  // Refuses a value that an integer type cannot hold.
  Scalar(std::string_view op, DType dtype, double value);

  TensorView view() const { return {bytes_, {dtype_, {}}}; }

 private:
  DType dtype_;
  alignas(8) std::byte bytes_[8];
};

}  // namespace swath::ops
