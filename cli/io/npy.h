// NumPy's .npy format: versions 1 to 3, in either element order and either byte order.
#pragma once

#include <cstdio>

#include "swath/tensor.h"

namespace swath::cli {

inline constexpr int kNpyFirstByte = 0x93;

/// An array saved in Fortran order comes back with the strides that say so.
Tensor read_npy(std::FILE* file);

void write_npy(std::FILE* file, const TensorView& array);

}  // namespace swath::cli
