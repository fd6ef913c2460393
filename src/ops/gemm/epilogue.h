// An activation, as matrix and convolution kernels apply it.
#pragma once

#include <limits>

#include "kernels/activation/activation.h"

namespace swath::ops {

// Kernels clamp their sums while those are in registers. Any other function follows on each small
// block while that is in cache, which costs little more and keeps the kernels few.
class Epilogue {
 public:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  Epilogue() = default;
  Epilogue(const Context& context, const Activation& activation) : activation_(activation) {
    if (kernels::is_clamp(activation.kind)) return;
    function_ = kernels::select<kernels::ActivationFamily>(context, activation.kind).function();
  }

  float low() const { return function_ != nullptr ? -kInfinity : activation_.alpha; }
  float high() const { return function_ != nullptr ? kInfinity : activation_.beta; }

  void finish(float* block, int64_t rows, int64_t columns, int64_t stride) const {
    if (function_ == nullptr) return;
    function_({block, block, rows, columns, stride, stride, activation_.alpha, activation_.beta});
  }

 private:
  Activation activation_;
  kernels::ActivationFamily::Function function_ = nullptr;
};

}  // namespace swath::ops
