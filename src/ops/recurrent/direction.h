// One direction of a recurrent layer: its packed weights, and its walk along a sequence.
#pragma once

#include <optional>

#include "ops/recurrent/projection.h"
#include "swath/recurrent.h"

namespace swath::ops {

constexpr int64_t gate_count(RecurrentKind kind) {
  return kind == RecurrentKind::kRnn ? 1 : kind == RecurrentKind::kGru ? 3 : 4;
}

constexpr size_t activation_count(RecurrentKind kind) { return static_cast<size_t>(kind) + 1; }

class RecurrentDirection {
 public:
  // Float32 or float64, and dense.
  struct Operands {
    TensorView x;              // [T, B, I]
    MutableView hidden, cell;  // [B, H], updated in place
    const int64_t* lengths;
    // [T, B, H], with any stride between steps.
    std::optional<MutableView> sequence;
  };

  // The arguments have been checked, and `options.activations` lists those of every direction.
  RecurrentDirection(const Context& context, RecurrentKind kind, const RecurrentWeights& weights,
                     const RecurrentOptions& options, int index);

  void run(const Operands& operands) const;

 private:
  template <class T>
  class Walk;

  Context context_;
  RecurrentKind kind_;
  RecurrentOptions options_;
  bool reverse_;
  int64_t units_;
  Projection from_input_, from_hidden_;
  // A GRU's candidate has a product of its own, as the reset gate comes before or after it.
  std::optional<Projection> candidate_;
  std::optional<Tensor> peepholes_;
};

}  // namespace swath::ops
