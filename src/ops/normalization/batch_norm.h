#pragma once

#include "ops/normalization/rescaling.h"
#include "swath/normalization.h"

namespace swath::ops {

// Sets each of the `channels` numbers of `rescaling`.
void prepare_batch_norm(const Context& context, const TensorView& mean, const TensorView& variance,
                        const Affine& affine, float epsilon, int64_t channels,
                        const Rescaling& rescaling);

// Turns batch normalization into `x * factors + offsets`. The outputs are dense lists of float64,
// with one number for each channel: in float32, a large mean would cancel.
void fold_batch_norm(const Context& context, const TensorView& mean, const TensorView& variance,
                     const Affine& affine, float epsilon, const MutableView& factors,
                     const MutableView& offsets);

}  // namespace swath::ops
