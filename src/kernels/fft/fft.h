// The forward complex FFT of a batch of signals whose length has no prime factor above 7.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Two arrays of [length][batch], so that vectors run across the signals. Exchanging the two turns
// the forward transform into the inverse.
struct SplitComplex {
  void* real;
  void* imaginary;
};

struct FftBlock {
  // The passes go back and forth between these. Afterwards `data` is whichever holds the result.
  SplitComplex data, spare;
  int64_t length, batch;
  // exp(-2 pi i k / length) for each k below `length`, as pairs of real and imaginary parts.
  const void* roots;
};

struct FftFamily {
  static constexpr const char* kName = "fft";
  using Problem = DType;
  using Function = void (*)(FftBlock&);
};
SWATH_DECLARE_FAMILY(FftFamily);

}  // namespace swath::kernels
