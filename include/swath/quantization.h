/// @file
/// How 8-bit tensors stand for real numbers.
#pragma once

#include <cstdint>

#include "swath/error.h"

namespace swath {

/// How a whole tensor's quantized values `q` stand for real numbers:
/// `real = scale * (q - zero_point)`.
struct Quantization {
  /// The real distance between neighbouring quantized values.
  float scale = 1;
  /// The quantized value that stands for zero.
  int32_t zero_point = 0;

  /// Returns whether the scales and the zero points are equal.
  bool operator==(const Quantization&) const = default;
};

}  // namespace swath
