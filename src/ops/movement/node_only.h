// Movement that only ONNX nodes need, and so has no public operator. Shapes and types are trusted;
// numbers that come from a tensor's contents are checked.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// Zeroes what is below diagonal `k` of the last two axes if `upper` is kept, or else what is above.
void keep_triangle(const Context& context, const MutableView& y, int64_t k, bool upper);

// `values` is {off, on}, and `axis` is the one that `y` has and `indices` lacks.
void one_hot(const Context& context, const TensorView& indices, const TensorView& values, int axis,
             const MutableView& y);

// For [batch, time, ...]: reverses the first `lengths[i]` steps of each batch item.
void reverse_sequences(const Context& context, const TensorView& x, const TensorView& lengths,
                       const MutableView& y);

// Writes each batch item of `update` along `axis` of `cache`, from its place in `starts` on.
void write_cache(const Context& context, const TensorView& update, const TensorView& starts,
                 int axis, bool circular, const MutableView& cache);

// One number for each spatial axis.
struct BlockGrid {
  Dims block, count, stride, dilation, pad_before;
};

// Sums the columns [batch, channels x block, count] into images [batch, channels, ...].
void columns_to_images(const Context& context, const TensorView& columns, const BlockGrid& grid,
                       const MutableView& images);

// The row-major positions of the elements that are not zero, as int64.
Tensor nonzero_positions(const Context& context, const TensorView& x);

// Each is int64. NaNs are equal to each other, and sort last.
struct UniqueSlices {
  // For each distinct slice, where it first comes and how often.
  Tensor first, counts;
  // For each slice of the input, which of those it is.
  Tensor inverse;
};

// Compares the slices across axis 0. They are listed in ascending order, or as they first come.
UniqueSlices unique_slices(const Context& context, const TensorView& x, bool sorted);

}  // namespace swath::ops
