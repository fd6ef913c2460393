#include "reference/quantized.h"

#include <cmath>

namespace swath::reference {

Array dequantize(const Array& levels, const Quantization& from) {
  Array reals = levels;
  for (double& value : reals.values) value = (value - from.zero_point) * from.scale;
  return reals;
}

Expected quantize(const Array& reals, const Quantization& to, DType dtype, double magnitude) {
  const double count = size_of(dtype) == 1 ? 256 : 65536;
  const double lowest = dtype == DType::kInt8 || dtype == DType::kInt16 ? -count / 2 : 0;
  Expected levels(reals);
  for (int64_t i = 0; i < reals.size(); ++i) {
    const double steps = reals.values[i] / to.scale;
    const double error = 8 * kFloatEpsilon * (std::abs(steps) + std::abs(magnitude / to.scale));
    const auto level = [&](double value) {
      return std::clamp(std::nearbyint(value) + to.zero_point, lowest, lowest + count - 1);
    };
    levels.value.values[i] = level(steps);
    levels.tolerance.values[i] = level(steps - error) == level(steps + error) ? 0 : 1;
  }
  return levels;
}

}  // namespace swath::reference
