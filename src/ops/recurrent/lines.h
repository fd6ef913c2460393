// Arithmetic on short arrays, for loops that cannot afford an operator's checks at each step.
#pragma once

#include <type_traits>

#include "kernels/activation/activation.h"
#include "kernels/elementwise/elementwise.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/broadcast.h"

namespace swath::ops {

// `T` is float or double. The output may be any of the inputs.
template <class T>
class LineActivation {
 public:
  LineActivation(const Context& context, const Activation& activation)
      : activation_(activation),
        kernel_(kernels::select<kernels::ActivationFamily>(context, activation.kind).function()) {}

  void operator()(const T* x, T* y, int64_t count) const {
    if constexpr (std::is_same_v<T, float>) {
      kernel_({x, y, 1, count, 0, 0, activation_.alpha, activation_.beta});
    } else {
      for (int64_t i = 0; i < count; ++i) y[i] = activate_double(x[i], activation_);
    }
  }

 private:
  Activation activation_;
  kernels::ActivationFamily::Function kernel_;
};

// The same for a sum, a difference, a product or a * b + c, on arrays of one length.
template <class T, kernels::VectorOp kOp>
class LineFormula {
 public:
  LineFormula(const Context& context, int64_t count)
      : count_(count),
        kernel_(kernels::select<kernels::ElementwiseFamily>(context, kOp).function()) {}

  void operator()(const T* a, const T* b, T* y) const { (*this)(a, b, nullptr, y); }

  void operator()(const T* a, const T* b, const T* c, T* y) const {
    using kernels::VectorOp;
    if constexpr (std::is_same_v<T, float>) {
      kernel_(
          {{float_operand(y), float_operand(a), float_operand(b), float_operand(c)}, 1, count_});
    } else {
      for (int64_t i = 0; i < count_; ++i) {
        if constexpr (kOp == VectorOp::kAdd) y[i] = a[i] + b[i];
        if constexpr (kOp == VectorOp::kSub) y[i] = a[i] - b[i];
        if constexpr (kOp == VectorOp::kMul) y[i] = a[i] * b[i];
        if constexpr (kOp == VectorOp::kMulAdd) y[i] = a[i] * b[i] + c[i];
      }
    }
  }

 private:
  int64_t count_;
  kernels::ElementwiseFamily::Function kernel_;
};

}  // namespace swath::ops
