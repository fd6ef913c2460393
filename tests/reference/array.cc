#include "reference/array.h"

#include <cmath>

#include "base/dtypes.h"
#include "base/views.h"

namespace swath::reference {

Array::Array(const Shape& shape, double fill) : shape(shape), values(product(shape), fill) {}

Array::Array(const Shape& shape, std::vector<double> values)
    : shape(shape), values(std::move(values)) {
  require(size() == product(shape), "the shape ", shape, " was given ", size(), " values");
}

Array::Array(const TensorView& view) : Array(view.shape()) {
  const Tensor dense = Tensor::copy_of(view);
  visit_dtype(view.dtype(),
              [&]<class T>(T) { std::copy_n(dense.data<T>(), size(), values.begin()); });
}

int64_t Array::offset(const Dims& index) const {
  int64_t result = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) result = result * shape[axis] + index[axis];
  return result;
}

double Array::broadcast_at(const Dims& index) const {
  Dims own = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    own[axis] = shape[axis] == 1 ? 0 : index[index.rank() - shape.rank() + axis];
  }
  return (*this)[own];
}

Tensor Array::to_tensor(DType dtype) const {
  Tensor tensor({dtype, shape});
  visit_dtype(dtype, [&]<class T>(T) {
    T* to = tensor.data<T>();
    for (const double value : values) *to++ = static_cast<T>(value);
  });
  return tensor;
}

double storage_error(DType dtype, double value) {
  const double size = std::abs(value);
  switch (dtype) {
    case DType::kFloat16:
      return std::max(size * 0x1p-11, 0x1p-25);
    case DType::kBFloat16:
      return std::max(size * 0x1p-8, 0x1p-134);
    case DType::kFloat32:
      return std::max(size * kFloatEpsilon, 0x1p-150);
    case DType::kFloat64:
      return size * 0x1p-53;
    default:
      return 0;
  }
}

void for_each_index(const Shape& shape, FunctionRef<void(const Dims&)> visit) {
  Dims index = Dims::filled(shape.rank(), 0);
  for (int64_t left = product(shape); left > 0; --left) {
    visit(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis)
      index[axis] = 0;
  }
}

}  // namespace swath::reference
