// The numbers by which ONNX names element types, in files and in attributes such as Cast's `to`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "swath/tensor.h"

namespace swath::graph {

// The type with this number in ONNX's TensorProto, if Swath has it.
std::optional<DType> dtype_from_onnx(int64_t code);
int64_t onnx_code_of(DType dtype);
// Such as "string" or "float8e4m3fn".
std::string onnx_type_name(int64_t code);

}  // namespace swath::graph
