#include "reference/quantized.h"

#include <cmath>

#include "base/views.h"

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

Array conv_sums(const Array& x, int32_t zero_point, const Array& weights, const Array& zero_points,
                const ConvOptions& options) {
  const int axes = x.shape.rank() - 2;
  const auto along = [](const PerAxis& option, int i) {
    return option.values[i % option.values.rank()];
  };
  Shape shape{x.shape[0], weights.shape[0]};
  for (int i = 0; i < axes; ++i) {
    const int64_t padded =
        x.shape[2 + i] + along(options.padding.before, i) + along(options.padding.after, i);
    const int64_t extent = (weights.shape[2 + i] - 1) * along(options.dilation, i) + 1;
    shape.push_back((padded - extent) / along(options.stride, i) + 1);
  }
  const Shape kernel(std::span(weights.shape.begin() + 2, axes));
  const int64_t inputs = weights.shape[1], plane = product(x.shape, 2), taps = product(kernel);
  Array sums(shape);
  for_each_index(shape, [&](const Dims& at) {
    const double origin = zero_points.values[at[1] % zero_points.size()];
    double& sum = sums[at];
    int64_t weight = at[1] * inputs * taps - 1;
    for_each_index(kernel, [&](const Dims& tap) {
      ++weight;
      int64_t level = at[0] * x.shape[1] + at[1] / (shape[1] / options.groups) * inputs;
      for (int i = 0; i < axes; ++i) {
        const int64_t place = at[2 + i] * along(options.stride, i) +
                              tap[i] * along(options.dilation, i) -
                              along(options.padding.before, i);
        if (place < 0 || place >= x.shape[2 + i]) return;
        level = level * x.shape[2 + i] + place;
      }
      for (int64_t c = 0; c < inputs; ++c) {
        sum += (x.values[level + c * plane] - zero_point) *
               (weights.values[weight + c * taps] - origin);
      }
    });
  });
  return sums;
}

Array matmul_sums(Array x, int32_t zero_point, Array weights, const Array& zero_points) {
  const bool is_row = x.shape.rank() == 1, is_column = weights.shape.rank() == 1;
  if (is_row) x.shape = {1, x.shape[0]};
  if (is_column) weights.shape.push_back(1);
  const int64_t depth = x.shape.back();
  Shape left = x.shape, right = weights.shape;
  left[left.rank() - 1] = right[right.rank() - 2] = 1;
  Array sums(broadcast_shapes("matmul", left, right));
  const int last = sums.shape.rank() - 1;
  for_each_index(sums.shape, [&](const Dims& at) {
    const double origin = zero_points.values[at[last] % zero_points.size()];
    Dims a = at, b = at;
    for (int64_t k = 0; k < depth; ++k) {
      a[last] = b[last - 1] = k;
      sums[at] += (x.broadcast_at(a) - zero_point) * (weights.broadcast_at(b) - origin);
    }
  });
  if (is_column) sums.shape = without_axis(sums.shape, last);
  if (is_row) sums.shape = without_axis(sums.shape, last - 1);
  return sums;
}

}  // namespace swath::reference
