// How 8-bit tensors stand for real numbers.
#pragma once

#include <cstdint>

#include "swath/error.h"

namespace swath {

/// `real = scale * (q - zero_point)`, for a whole tensor.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

}  // namespace swath
