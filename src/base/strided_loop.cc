#include "base/strided_loop.h"

#include <utility>

#include "base/views.h"

namespace swath {

StridedLoop::StridedLoop(std::initializer_list<const TensorView*> operands) {
  const TensorView& first = **operands.begin();
  elements_ = first.elements();
  std::array<std::array<int64_t, kMaxOperands>, kMaxRank> by_axis{};
  int index = 0;
  for (const TensorView* operand : operands) {
    origins_[index] = static_cast<std::byte*>(const_cast<void*>(operand->data()));
    const int added = first.rank() - operand->rank();
    for (int axis = 0; axis < operand->rank(); ++axis) {
      if (operand->shape()[axis] == 1) continue;
      by_axis[added + axis][index] = operand->strides()[axis] * size_of(operand->dtype());
    }
    ++index;
  }

  const Dims order = memory_order(first);
  for (int i = order.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    const int64_t length = first.shape()[axis];
    if (length == 1) continue;
    bool continues = rank_ > 0;
    for (int k = 0; k < index && continues; ++k) {
      continues = by_axis[axis][k] == strides_[rank_ - 1][k] * lengths_[rank_ - 1];
    }
    if (continues) {
      lengths_[rank_ - 1] *= length;
    } else {
      strides_[rank_] = by_axis[axis];
      lengths_[rank_++] = length;
    }
  }
  while (rank_ < 2) lengths_[rank_++] = 1;
}

void StridedLoop::swap_axes(int a, int b) {
  std::swap(lengths_[a], lengths_[b]);
  std::swap(strides_[a], strides_[b]);
}

StridedLoop::Pointers StridedLoop::at(int first_axis, int64_t index) const {
  Pointers pointers = origins_;
  for (int axis = first_axis; axis < rank_ && index > 0; ++axis) {
    pointers = advanced(pointers, axis, index % lengths_[axis]);
    index /= lengths_[axis];
  }
  return pointers;
}

}  // namespace swath
