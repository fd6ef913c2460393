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
  static constexpr int kMaxOperands = 5;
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

  // Calls `visit(pointers, rows, count)` for blocks that cover the given elements: `rows` steps
  // along axis 1 of a stretch of axis 0.
  template <class Visitor>
  void for_each_block(Interval range, const Visitor& visit) const {
    while (range.size() > 0) {
      const int64_t row = range.begin / lengths_[0], column = range.begin % lengths_[0];
      const int64_t count = std::min(lengths_[0] - column, range.size());
      const int64_t rows =
          count < lengths_[0] ? 1 : std::min(lengths_[1] - row % lengths_[1], range.size() / count);
      visit(advanced(at(1, row), 0, column), rows, count);
      range.begin += rows * count;
    }
  }

  // Calls `visit(pointers, count)` for each stretch of axis 0 among the given elements.
  template <class Visitor>
  void for_each_run(Interval range, const Visitor& visit) const {
    for_each_block(range, [&](Pointers pointers, int64_t rows, int64_t count) {
      for (; rows > 0; --rows) {
        visit(pointers, count);
        if (rows > 1) pointers = advanced(pointers, 1, 1);
      }
    });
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
