#include "graph/onnx_types.h"

#include <algorithm>

#include "base/check.h"

namespace swath::graph {
namespace {

// In the order of TensorProto.DataType.
constexpr std::string_view kOnnxTypes[] = {
    "undefined",      "float32",  "uint8",        "int8",           "uint16",
    "int16",          "int32",    "int64",        "string",         "bool",
    "float16",        "float64",  "uint32",       "uint64",         "complex64",
    "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
    "uint2",          "int2"};

}  // namespace

std::string onnx_type_name(int64_t code) {
  return code >= 0 && code < std::ssize(kOnnxTypes) ? text(kOnnxTypes[code]) : text("type ", code);
}

std::optional<DType> dtype_from_onnx(int64_t code) {
  static constexpr auto kNames = names_of(DType{}).values;
  const auto* found = std::find(kNames.begin(), kNames.end(), onnx_type_name(code));
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

int64_t onnx_code_of(DType dtype) {
  return std::ranges::find(kOnnxTypes, to_string(dtype)) - std::begin(kOnnxTypes);
}

}  // namespace swath::graph
