#pragma once

#include "swath/normalization.h"

namespace swath::ops {

// Turns batch normalization into `x * factors + offsets`. The outputs are dense lists of float32 or
// float64, with one number for each channel.
void fold_batch_norm(const Context& context, const TensorView& mean, const TensorView& variance,
                     const Affine& affine, float epsilon, const MutableView& factors,
                     const MutableView& offsets);

}  // namespace swath::ops
