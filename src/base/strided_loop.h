// The loop nest that visits several strided views of one shape together.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "base/arithmetic.h"
#include "swath/tensor.h"

namespace swath {

// Axes are sorted into the first operand's memory order and merged wherever every operand allows,
// so dense tensors in any layout become one long run. There are always at least two axes.
class StridedLoop {
 public:
  static constexpr int kMaxOperands = 4;
  using Pointers = std::array<std::byte*, kMaxOperands>;

  // Operands after the first are broadcast to its shape.
  StridedLoop(std::initializer_list<const TensorView*> operands);

  int64_t elements() const { return elements_; }
  int rank() const { return rank_; }
  // Axis 0 is the innermost.
  int64_t length(int axis) const { return lengths_[axis]; }
  int64_t byte_stride(int operand, int axis) const { return strides_[axis][operand]; }
  void swap_axes(int a, int b);

  // The addresses at position `index` of the axes from `first_axis` outwards.
  Pointers at(int first_axis, int64_t index) const;

  // Calls `visit(pointers, count)` for each stretch of axis 0 among the given elements.
  template <class Visitor>
  void for_each_run(Interval range, const Visitor& visit) const {
    while (range.size() > 0) {
      // Dividing is slow beside a short run, so only the step to a new plane does it.
      const int64_t row = range.begin / lengths_[0];
      int64_t column = range.begin % lengths_[0];
      Pointers row_start = at(1, row);
      for (int64_t left = lengths_[1] - row % lengths_[1]; left > 0 && range.size() > 0; --left) {
        const int64_t count = std::min(lengths_[0] - column, range.size());
        visit(advanced(row_start, 0, column), count);
        range.begin += count;
        column = 0;
        if (left > 1) row_start = advanced(row_start, 1, 1);
      }
    }
  }

 private:
  Pointers advanced(Pointers pointers, int axis, int64_t steps) const {
    for (int i = 0; i < kMaxOperands; ++i) pointers[i] += steps * strides_[axis][i];
    return pointers;
  }

  Pointers origins_{};
  std::array<int64_t, kMaxRank> lengths_{};
  std::array<std::array<int64_t, kMaxOperands>, kMaxRank> strides_{};
  int64_t elements_ = 0;
  int rank_ = 0;
};

}  // namespace swath
