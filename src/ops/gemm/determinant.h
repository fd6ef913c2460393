// The determinant of each matrix in the last two axes, computed in float64.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

TensorInfo check_determinant(const TensorInfo& x);
void determinant(const Context& context, const TensorView& x, const MutableView& y);

}  // namespace swath::ops
