// Integer arithmetic that stops at the ends of the type's range.
#pragma once

#include "kernels/pixels/pixels.h"
#include "swath/elementwise.h"

namespace swath::ops {

constexpr bool is_saturating(BinaryKind kind) {
  return kind >= BinaryKind::kSaturatingAdd && kind <= BinaryKind::kSaturatingMul;
}

// Types of one or two bytes have vector kernels.
kernels::PixelFamily::Problem saturating_problem(BinaryKind kind, DType dtype);

// The operands have been checked.
void saturating(const Context& context, BinaryKind kind, const TensorView& a, const TensorView& b,
                const MutableView& y);

}  // namespace swath::ops
