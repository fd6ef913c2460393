// The checks of arguments that several families of operators share.
#pragma once

#include <string_view>

#include "base/check.h"
#include "base/dtypes.h"

namespace swath::ops {

// Refuses a tensor that is not of a float type, or that memory could not hold.
inline void require_floats(std::string_view op, std::string_view argument, const TensorInfo& info) {
  require(is_float(info.dtype), op, ": ", argument, " is ", info.dtype, "; it must be a float");
  require_addressable(info.shape);
}

// Refuses a type that is not float32 or a 16-bit float.
inline void require_fits_float32(std::string_view op, std::string_view argument, DType dtype) {
  require_dtype(op, argument, dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
}

inline void require_count(std::string_view op, std::string_view argument, int64_t count) {
  require(count >= 0, op, ": ", argument, " is ", count, "; it must not be negative");
}

inline void require_iou_threshold(std::string_view op, float threshold) {
  require(threshold >= 0 && threshold <= 1, op, ": iou_threshold is ", threshold,
          "; it must be from 0 to 1");
}

}  // namespace swath::ops
