// Tensors of any type, as plain numbers.
#pragma once

#include <vector>

#include "swath/tensor.h"

namespace swath::cli {

/// In row-major order.
std::vector<double> numbers_in(const TensorView& tensor);

/// Each number must fit the type.
Tensor tensor_of(const TensorInfo& info, const std::vector<double>& numbers);

constexpr bool is_real(DType dtype) { return dtype <= DType::kFloat64; }

}  // namespace swath::cli
