#pragma once

#include <cstdint>
#include <span>

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// Each byte of `y` is the table's entry for that byte of `x`, which broadcasts and may be `y`.
void look_up_bytes(const Context& context, const TensorView& x, std::span<const uint8_t, 256> table,
                   const MutableView& y);

}  // namespace swath::ops
