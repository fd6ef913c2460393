// What the plain references compute with: dense arrays of doubles.
#pragma once

#include <cstdint>
#include <vector>

#include "base/function_ref.h"
#include "swath/tensor.h"

namespace swath::reference {

struct Array {
  Array() = default;
  explicit Array(const Shape& shape, double fill = 0);
  Array(const Shape& shape, std::vector<double> values);
  // Reads any type through any strides.
  Array(const TensorView& view);

  int64_t size() const { return static_cast<int64_t>(values.size()); }
  double& operator[](const Dims& index) { return values[offset(index)]; }
  double operator[](const Dims& index) const { return values[offset(index)]; }
  // The element that broadcasting puts at an index of a larger shape.
  double broadcast_at(const Dims& index) const;
  int64_t offset(const Dims& index) const;

  // A dense tensor of the values, each converted with `static_cast`.
  Tensor to_tensor(DType dtype) const;

  Shape shape;
  std::vector<double> values;
};

// A reference's answer, and how far from each element a correct result may be.
struct Expected {
  // Exactly these values.
  Expected(const Array& exact) : value(exact), tolerance(exact.shape) {}
  Expected(Array value, Array tolerance)
      : value(std::move(value)), tolerance(std::move(tolerance)) {}

  Array value;
  Array tolerance;
};

// Half the distance between neighbouring float32 values, relative to them.
inline constexpr double kFloatEpsilon = 0x1p-24;

// The most by which storing `value` as a float type can change it; zero for other types.
double storage_error(DType dtype, double value);

// Visits every index of a shape in row-major order.
void for_each_index(const Shape& shape, FunctionRef<void(const Dims&)> visit);

}  // namespace swath::reference
