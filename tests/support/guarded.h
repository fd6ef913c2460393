// Tensors whose memory touches a page that cannot be read or written.
#pragma once

#include "swath/tensor.h"

namespace swath::test {

enum class Guard : bool { kAfter, kBefore };

// `strides` may leave gaps or be negative. Every byte starts as a pattern that is NaN in a float.
Tensor guarded_tensor(const TensorInfo& info, const Strides& strides, Guard guard = Guard::kAfter);

// Whether everything between a guarded tensor's elements still holds that pattern.
bool gaps_are_untouched(const Tensor& guarded);

}  // namespace swath::test
