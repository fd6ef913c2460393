// An activation, as matrix and convolution kernels apply it.
#pragma once

#include <limits>

#include "kernels/activation/activation.h"
#include "kernels/copy/copy.h"

namespace swath::ops {

// Kernels clamp their sums while those are in registers. Any other function follows on each small
// block while that is in cache, which costs little more and keeps the kernels few.
class Epilogue {
 public:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  Epilogue() = default;
  // The sums are float32 or float16.
  Epilogue(const Context& context, const Activation& activation, DType sums = DType::kFloat32);

  float low() const { return function_ != nullptr ? -kInfinity : activation_.alpha; }
  float high() const { return function_ != nullptr ? kInfinity : activation_.beta; }

  void finish(void* block, int64_t rows, int64_t columns, int64_t stride) const {
    if (function_ == nullptr) return;
    if (widen_ != nullptr)
      return finish_halves(static_cast<Float16*>(block), rows, columns, stride);
    finish_floats(static_cast<float*>(block), rows, columns, stride);
  }

 private:
  void finish_floats(float* block, int64_t rows, int64_t columns, int64_t stride) const {
    function_({block, block, rows, columns, stride, stride, activation_.alpha, activation_.beta});
  }
  void finish_halves(Float16* block, int64_t rows, int64_t columns, int64_t stride) const;

  Activation activation_;
  kernels::ActivationFamily::Function function_ = nullptr;
  kernels::CopyFamily::Function widen_ = nullptr, narrow_ = nullptr;
};

}  // namespace swath::ops
