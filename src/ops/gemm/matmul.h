// What batched matrix products and attention share.
#pragma once

#include "base/views.h"
#include "ops/movement/copy.h"

namespace swath::ops {

// The axes before the last two.
inline Shape batch_shape(const Shape& shape) {
  return Shape(std::span(shape.begin(), std::max(shape.rank(), 2) - 2));
}

// Matrix `index` of a batch. Along an axis where `view` is shorter, neighbours share a matrix.
template <class View>
View matrix_at(const View& view, const Shape& batch, int64_t index) {
  const int rows = view.rank() - 2;
  int64_t offset = 0;
  for (int axis = rows - 1, whole = batch.rank() - 1; axis >= 0; --axis, --whole) {
    offset += index % batch[whole] / (batch[whole] / view.shape()[axis]) * view.strides()[axis];
    index /= batch[whole];
  }
  return reframed(view, {view.shape()[rows], view.shape().back()},
                  {view.strides()[rows], view.strides().back()}, offset);
}

// Whether the matrix kernel can use these rows where they are.
inline bool has_float_rows(const TensorView& view, DType dtype = DType::kFloat32) {
  return view.dtype() == dtype && (view.strides().back() == 1 || view.shape().back() <= 1);
}

// The operand itself if it has such rows, and otherwise a copy that does.
class RowsIn {
 public:
  RowsIn(const Context& context, const TensorView& given, DType dtype = DType::kFloat32)
      : given_(given) {
    if (!has_float_rows(given, dtype)) copy_.emplace(context, given, dtype);
  }
  const TensorView& view() const { return copy_ ? copy_->view() : given_; }

 private:
  const TensorView& given_;
  std::optional<DenseInput> copy_;
};

class RowsOut {
 public:
  RowsOut(const Context& context, const MutableView& given) : given_(given) {
    if (!has_float_rows(given)) copy_.emplace(context, given, DType::kFloat32);
  }
  const MutableView& view() const { return copy_ ? copy_->view() : given_; }
  void finish() const {
    if (copy_) copy_->finish();
  }

 private:
  const MutableView& given_;
  std::optional<DenseOutput> copy_;
};

}  // namespace swath::ops
