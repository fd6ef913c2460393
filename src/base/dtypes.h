// From a run-time element type to a compile-time one.
#pragma once

#include <type_traits>

#include "base/check.h"
#include "swath/tensor.h"

namespace swath {

constexpr bool is_float(DType dtype) { return dtype <= DType::kFloat64; }
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::kBool; }

// Calls `visit(T{})` for the one of `Types` that is `dtype`. Check the type first: this message
// names no operator.
template <class First, class... Types, class Visitor>
decltype(auto) visit_dtype_among(DType dtype, const Visitor& visit) {
  if (dtype == dtype_of<First>()) return visit(First{});
  if constexpr (sizeof...(Types) == 0) {
    fail("the element type ", dtype, " is not supported here");
  } else {
    return visit_dtype_among<Types...>(dtype, visit);
  }
}

// Thirteen copies of the visitor: keep it small.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visit) {
  return visit_dtype_among<float, Float16, BFloat16, double, int8_t, int16_t, int32_t, int64_t,
                           uint8_t, uint16_t, uint32_t, uint64_t, bool>(dtype, visit);
}

}  // namespace swath
