// The fixed tables that go with a short-time Fourier transform, as ONNX defines them.
#pragma once

#include <array>

#include "swath/tensor.h"

namespace swath::ops {

// Element `n` is the sum of `terms[k] * cos(2 pi k n / period)`. The period is the size, or one
// less for a symmetric window. The result is float64.
Tensor cosine_window(int64_t size, bool periodic, const std::array<double, 3>& terms);

struct MelScale {
  int64_t bands, dft_length, sample_rate;
  double lowest_hertz, highest_hertz;
};

// `[frequencies, bands]` of float64.
TensorInfo check_mel_weights(const MelScale& scale);
// Triangles with peaks of 1, evenly spaced in mels, whose corners are on whole frequency bins.
Tensor mel_weights(const MelScale& scale);

}  // namespace swath::ops
