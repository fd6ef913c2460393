#pragma once

#include "swath/quantized.h"

namespace swath::ops {

// `Quantize::run`, with x, the scale and their quotient each rounded to the float type `precision`.
void quantize_in(DType precision, const Context& context, const TensorView& x,
                 const TensorView& scale, const TensorView& zero_point,
                 const QuantizeOptions& options, const MutableView& y);

}  // namespace swath::ops
