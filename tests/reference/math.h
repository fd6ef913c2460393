// Element-wise arithmetic, reductions and normalizations, an element at a time.
#pragma once

#include "reference/array.h"
#include "swath/elementwise.h"
#include "swath/normalization.h"
#include "swath/reduction.h"

namespace swath::reference {

// The unit of rounding error of the arithmetic that a type is computed in.
double epsilon_of(DType dtype);

// Integer inputs must be small enough that a double holds the result before it wraps.
Expected unary(UnaryKind kind, const TensorView& x);
Expected binary(BinaryKind kind, const TensorView& a, const TensorView& b);

// The elements that differ from `index` only along `axes`, in row-major order.
std::vector<double> line_through(const Array& x, const Dims& axes, Dims index);

// `axes` count from the front and are kept as ones.
Expected reduce(ReduceKind kind, const TensorView& x, const Dims& axes);

Expected softmax(const TensorView& x, const SoftmaxOptions& options);

// `(x - mean) / sqrt(variance + epsilon) * scale + bias` over `axes`, with broadcasting.
Expected normalize(const TensorView& x, const Dims& axes, bool centered, double epsilon,
                   const Array& scale, const Array& bias);

// For channels on axis 1.
Expected local_response_norm(const TensorView& x, int64_t size,
                             const LocalResponseNormOptions& options);

}  // namespace swath::reference
