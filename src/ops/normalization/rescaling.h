// The last step of a normalization that subtracts a mean.
#pragma once

#include "base/views.h"
#include "ops/elementwise/broadcast.h"

namespace swath::ops {

// (x - mean) * factor + bias, with numbers for each channel or row, in the working type of `x`. The
// center is the mean as nearly as that type holds it, and the offset makes up for the rest.
class Rescaling {
 public:
  // `shape` is that of the numbers, and broadcasts to that of `x`.
  static TensorInfo storage_for(DType x, const Shape& shape) {
    return {working_type(x), {3, product(shape)}};
  }
  // `storage` is dense.
  Rescaling(const MutableView& storage, const Shape& shape) : storage_(storage), shape_(shape) {}

  void set(int64_t index, double mean, double factor, double bias) const {
    if (storage_.dtype() == DType::kFloat32) return set_as<float>(index, mean, factor, bias);
    set_as<double>(index, mean, factor, bias);
  }

  void apply(const Context& context, const TensorView& x, const MutableView& y) const {
    const auto part = [&](int row) { return reshaped(selected(storage_, 0, row), shape_); };
    rescale(context, x, part(0), part(1), part(2), y);
  }

 private:
  template <class T>
  void set_as(int64_t index, double mean, double factor, double bias) const {
    T* numbers = static_cast<T*>(storage_.data()) + index;
    const int64_t count = storage_.shape()[1];
    const auto center = static_cast<T>(mean);
    numbers[0] = center;
    numbers[count] = static_cast<T>(factor);
    // The factor or the mean may be infinite.
    numbers[2 * count] = static_cast<T>(mean == center ? bias : bias - (mean - center) * factor);
  }

  MutableView storage_;
  Shape shape_;
};

}  // namespace swath::ops
