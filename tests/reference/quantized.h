// Quantization in double precision.
#pragma once

#include "reference/array.h"
#include "swath/quantization.h"

namespace swath::reference {

Array dequantize(const Array& levels, const Quantization& from);

// The nearest levels of an integer type. Float32 arithmetic on numbers as large as `magnitude` may
// put a value that is very near a tie on its other side, so only there is one step tolerated.
Expected quantize(const Array& reals, const Quantization& to, DType dtype, double magnitude = 0);

}  // namespace swath::reference
