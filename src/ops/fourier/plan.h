// The tables that a Fourier transform of one length needs.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

template <class T>
struct Complex {
  T re, im;

  Complex operator*(Complex o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
};

struct FourierProblem {
  DType dtype;  // float32 or float64
  int64_t length;
  // A real signal of even length is transformed as a complex one of half the length.
  bool halved;

  bool operator==(const FourierProblem&) const = default;
};

// A length with a large prime factor becomes a convolution with a chirp (Bluestein), which is done
// with transforms of a smooth length.
struct FourierPlan {
  FourierPlan(const Context& context, const FourierProblem& problem);

  // How many complex numbers are transformed, and the length that the kernel works on.
  int64_t points, padded;
  // Lists of `Complex`. `unfolding` is for a halved problem, and the last two for a padded one.
  Tensor roots, unfolding, chirp, chirp_spectrum;

 private:
  void prepare_chirp(const Context& context);
};

}  // namespace swath::ops
