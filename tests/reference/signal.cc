#include "reference/signal.h"

#include <cmath>
#include <numbers>

namespace swath::reference {

Expected fft(const Array& x, const FftOptions& options, double epsilon) {
  const auto axis = static_cast<int>(options.axis);
  const int last = x.shape.rank() - 1;
  const int64_t n = *options.length;
  const bool mirrored = options.inverse && options.onesided;
  Shape shape = x.shape;
  shape[axis] = options.onesided && !options.inverse ? n / 2 + 1 : n;
  shape[last] = mirrored ? 1 : 2;
  std::vector<double> cosines, sines;
  for (int64_t k = 0; k < n; ++k) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
    cosines.push_back(std::cos(angle));
    sines.push_back(options.inverse ? std::sin(angle) : -std::sin(angle));
  }

  Expected y{Array(shape)};
  const double scale = options.inverse ? 1 / static_cast<double>(n) : 1;
  for_each_index(shape, [&](const Dims& index) {
    double sum = 0;
    double energy = 0;
    Dims at = index;
    for (int64_t j = 0; j < n; ++j) {
      const bool conjugate = mirrored && 2 * j > n;
      at[axis] = conjugate ? n - j : j;
      if (at[axis] >= x.shape[axis]) continue;
      at[last] = 0;
      const double* number = &x.values[x.offset(at)];
      const double re = number[0];
      const double im = x.shape[last] == 1 ? 0 : conjugate ? -number[1] : number[1];
      const int64_t k = j * index[axis] % n;
      sum += index[last] == 0 ? re * cosines[k] - im * sines[k] : re * sines[k] + im * cosines[k];
      energy += re * re + im * im;
    }
    y.value[index] = sum * scale;
    y.tolerance[index] = 16 * epsilon * std::sqrt(energy) * scale;
  });
  return y;
}

}  // namespace swath::reference
