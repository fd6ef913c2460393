// Reads an einsum equation, and chooses the order in which its operands are multiplied.
#pragma once

#include <array>
#include <string_view>

#include "base/function_ref.h"
#include "swath/tensor.h"

namespace swath::ops {

// A label is a number below 64, and a set of them is a mask.
using LabelSet = uint64_t;

constexpr bool has_label(LabelSet set, int64_t label) { return ((set >> label) & 1) != 0; }
LabelSet label_set(const Dims& labels);

// Making one allocates nothing.
struct EinsumPlan {
  static constexpr int kMostOperands = 16;

  // The product of terms `first` and `second` replaces the first, and the last term the second.
  struct Step {
    int first, second;
    LabelSet kept;
  };

  // Refuses an equation that does not suit the operands.
  EinsumPlan(std::string_view equation, int64_t operands,
             FunctionRef<const TensorInfo&(int)> operand);

  Shape shape_of(const Dims& labels) const;

  int count;
  // One for each axis.
  std::array<Dims, kMostOperands> input_labels;
  Dims output_labels;
  std::array<int64_t, 64> lengths;
  TensorInfo output;
  // The labels of each operand that anything else needs. Axes of length 1 count as having none.
  std::array<LabelSet, kMostOperands> kept{};
  std::array<Step, kMostOperands - 1> steps{};
};

}  // namespace swath::ops
