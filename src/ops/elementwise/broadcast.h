// The broadcasting engine. Float32 has vector kernels; every other type is widened to one of three,
// so that a formula needs three loops and not thirteen.
//
// In both forms the inputs broadcast to the shape of `y`, and may be `y` itself.
#pragma once

#include <initializer_list>

#include "base/dtypes.h"
#include "base/function_ref.h"
#include "kernels/elementwise/elementwise.h"
#include "swath/context.h"

namespace swath::ops {

using Operands = std::initializer_list<const TensorView*>;

// Whether a type is computed in float32.
constexpr bool fits_float32(DType dtype) { return dtype < DType::kFloat64; }

// What a float type is computed in.
constexpr DType working_type(DType dtype) {
  return fits_float32(dtype) ? DType::kFloat32 : DType::kFloat64;
}

// The one of float64, int64 and uint64 that holds every value of a type.
constexpr DType wide_type(DType dtype) {
  return is_float(dtype) ? DType::kFloat64 : dtype == DType::kUInt64 ? dtype : DType::kInt64;
}

// For those who call a kernel themselves: rows of adjacent floats that are `stride` floats apart.
inline kernels::ElementwiseBlock::Operand float_operand(const void* data, int64_t stride = 0) {
  return {static_cast<std::byte*>(const_cast<void*>(data)), stride * int64_t{sizeof(float)}, false};
}

// Operands of other types than the kernel's, or with awkward strides, go through scratch space.
void map_vectors(const Context& context, kernels::VectorOp op, Operands inputs,
                 const MutableView& y);

// A stretch of each input, converted to the wide type. The results replace the first.
struct WideChunk {
  static constexpr int64_t kCapacity = 256;

  template <class T>
  T* input(int index) {
    return reinterpret_cast<T*>(memory[index]);
  }

  int64_t count;
  alignas(64) std::byte memory[4][kCapacity * 8];
};

void map_wide(const Context& context, DType wide, double cycles_per_element, Operands inputs,
              const MutableView& y, FunctionRef<void(WideChunk&)> formula);

// y = a * b + c, for a float `y` and inputs of any float types.
void mul_add(const Context& context, const TensorView& a, const TensorView& b, const TensorView& c,
             const MutableView& y);

// y = (x - center) * factor + offset, likewise. Subtracting first keeps the digits that
// x * factor + offset would lose where x is large and close to the center.
void rescale(const Context& context, const TensorView& x, const TensorView& center,
             const TensorView& factor, const TensorView& offset, const MutableView& y);

}  // namespace swath::ops
