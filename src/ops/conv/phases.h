// A transposed convolution without dilation is one plain convolution, whose output has channels for
// each phase: each place between two outputs that are a stride apart. Along an axis,
//
//   y[stride * m + phase - pad_before] = sum over j of x[m - j] * weights[phase + stride * j]
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// From [inputs, outputs, kernel...] to [phases * outputs, inputs, ceil(kernel / stride)...], for a
// convolution that is padded by one less than that on each side. Each byte of a tap that a phase
// lacks is `filler`.
Tensor stack_phases(const Context& context, const TensorView& weights, const Dims& strides,
                    uint8_t filler = 0);

}  // namespace swath::ops
