// Deformable convolution: each tap is read at an offset of its own, by linear interpolation, with
// zeros around the image. Shapes are ONNX's.
#pragma once

#include "swath/conv.h"

namespace swath::ops {

struct DeformableOptions {
  ConvOptions conv;
  // The channels are cut into this many groups, each with its own offsets and mask.
  int64_t offset_groups = 1;
};

struct DeformableOperands {
  const TensorView &x, &weights, &offsets;
  // Either may be null. The mask has a factor for each tap.
  const TensorView *bias, *mask;
};

// Reads no elements.
TensorInfo check_deformable_conv(const DeformableOptions& options,
                                 const DeformableOperands& operands);

void deformable_conv(const Context& context, const DeformableOptions& options,
                     const DeformableOperands& operands, const MutableView& y);

}  // namespace swath::ops
