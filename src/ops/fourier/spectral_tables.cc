#include "ops/fourier/spectral_tables.h"

#include <cmath>
#include <numbers>

#include "base/check.h"

namespace swath::ops {

Tensor cosine_window(int64_t size, bool periodic, const std::array<double, 3>& terms) {
  const Tensor window({DType::kFloat64, {size}});
  const auto period = static_cast<double>(periodic ? size : size - 1);
  for (int64_t n = 0; n < size; ++n) {
    // A symmetric window of one element is its own peak.
    const double angle = std::numbers::pi * (period > 0 ? 2 * static_cast<double>(n) / period : 1);
    window.data<double>()[n] =
        terms[0] + terms[1] * std::cos(angle) + terms[2] * std::cos(2 * angle);
  }
  return window;
}

TensorInfo check_mel_weights(const MelScale& scale) {
  require(scale.bands > 0 && scale.dft_length > 0 && scale.sample_rate > 0,
          "mel_weights: there are ", scale.bands, " bands, a length of ", scale.dft_length,
          " and a sample rate of ", scale.sample_rate, "; all must be positive");
  const double nyquist = static_cast<double>(scale.sample_rate) / 2;
  require(scale.lowest_hertz >= 0 && scale.lowest_hertz <= scale.highest_hertz &&
              scale.highest_hertz <= nyquist,
          "mel_weights: the edges are ", scale.lowest_hertz, " and ", scale.highest_hertz,
          " Hz; they must be in order, from 0 to ", nyquist);
  const Shape shape{scale.dft_length / 2 + 1, scale.bands};
  require_addressable(shape);
  return {DType::kFloat64, shape};
}

Tensor mel_weights(const MelScale& scale) {
  const Tensor table(check_mel_weights(scale));
  double* weights = table.data<double>();
  std::fill_n(weights, table.elements(), 0.0);
  // Mels are proportional to log(1 + hertz / 700).
  const double lowest = std::log1p(scale.lowest_hertz / 700);
  const double step =
      (std::log1p(scale.highest_hertz / 700) - lowest) / static_cast<double>(scale.bands + 2);
  const auto corner = [&](int64_t index) {
    const double hertz = 700 * std::expm1(lowest + step * static_cast<double>(index));
    const double bin =
        hertz * static_cast<double>(scale.dft_length + 1) / static_cast<double>(scale.sample_rate);
    return std::min(static_cast<int64_t>(bin), table.shape()[0] - 1);
  };
  for (int64_t band = 0; band < scale.bands; ++band) {
    const int64_t left = corner(band), peak = corner(band + 1), right = corner(band + 2);
    for (int64_t bin = left + 1; bin < right; ++bin) {
      const int64_t foot = bin < peak ? left : right;
      weights[bin * scale.bands + band] =
          static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
    weights[peak * scale.bands + band] = 1;
  }
  return table;
}

}  // namespace swath::ops
