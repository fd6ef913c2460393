// Quantization in double precision.
#pragma once

#include "reference/array.h"
#include "swath/conv.h"
#include "swath/quantization.h"

namespace swath::reference {

Array dequantize(const Array& levels, const Quantization& from);

// The nearest levels of an integer type. Float32 arithmetic on numbers as large as `magnitude` may
// put a value that is very near a tie on its other side, so only there is one step tolerated.
Expected quantize(const Array& reals, const Quantization& to, DType dtype, double magnitude = 0);

// Exact sums of products of levels less their zero points, of which the weights have one, or one
// for each output channel. `x` is NCHW, and each option has one value or one for each axis.
Array conv_sums(const Array& x, int32_t zero_point, const Array& weights, const Array& zero_points,
                const ConvOptions& options);
Array matmul_sums(Array x, int32_t zero_point, Array weights, const Array& zero_points);

}  // namespace swath::reference
