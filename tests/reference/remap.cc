#include "reference/remap.h"

#include <algorithm>
#include <cmath>

namespace swath::reference {
namespace {

// Bounces from edge to edge, once whole round trips are taken away.
int64_t fold(double whole, int64_t length, Border border) {
  const double last = length - 1;
  if (whole >= 0 && whole <= last) return whole;
  if (border == Border::kConstant || border == Border::kTransparent) return -1;
  if (border == Border::kReplicate || length == 1) return whole < 0 ? 0 : last;
  if (border == Border::kWrap) return std::fmod(std::fmod(whole, length) + length, length);
  const double repeat = border == Border::kReflect ? 1 : 0;
  double at = std::fmod(whole, 2 * (last + repeat));
  while (at < 0 || at > last) at = at < 0 ? -at - repeat : 2 * last + repeat - at;
  return at;
}

double keys_cubic(double distance) {
  const double a = -0.75, d = std::abs(distance);
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return a * (d * d * d - 5 * d * d + 8 * d - 4);
}

}  // namespace

std::vector<Tap> taps_at(double coordinate, int64_t length, Interpolation interpolation,
                         Border border) {
  const double whole = interpolation == Interpolation::kNearest ? std::nearbyint(coordinate)
                                                                : std::floor(coordinate);
  if (interpolation < Interpolation::kLinear || whole == coordinate) {
    return {{fold(whole, length, border), 1}};
  }
  const int reach = interpolation == Interpolation::kCubic ? 2 : 1;
  std::vector<Tap> taps;
  for (int k = 1 - reach; k <= reach; ++k) {
    const double distance = whole + k - coordinate;
    taps.push_back({fold(whole + k, length, border),
                    reach == 2 ? keys_cubic(distance) : 1 - std::abs(distance)});
  }
  return taps;
}

Expected remap(const TensorView& image, const Array& map_x, const Array& map_y,
               const RemapOptions& options, const Array& old, double coordinate_error) {
  const Array source(image);
  const int64_t height = source.shape[0], width = source.shape[1];
  const int64_t channels = image.rank() == 3 ? source.shape[2] : 1;
  const DType dtype = image.dtype();
  const bool is_integer = dtype == DType::kUInt8 || dtype == DType::kUInt16;
  const auto stored = [&](double value) -> double {
    if (!is_integer) return dtype == DType::kFloat16 ? float(Float16(value)) : float(value);
    return std::clamp(std::nearbyint(value), 0.0, dtype == DType::kUInt8 ? 255.0 : 65535.0);
  };
  double largest = 0;
  for (const double value : source.values) largest = std::max(largest, std::abs(value));

  Expected expected{Array(old.shape)};
  for (int64_t i = 0; i < map_x.size(); ++i) {
    const double x = map_x.values[i], y = map_y.values[i];
    const bool periodic = options.border >= Border::kReflect && options.border <= Border::kWrap;
    const bool placed = periodic ? std::isfinite(x + y) : !std::isnan(x) && !std::isnan(y);
    const auto columns = taps_at(placed ? x : 0, width, options.interpolation, options.border);
    const auto rows = taps_at(placed ? y : 0, height, options.interpolation, options.border);
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t at = i * channels + c;
      const double fill = stored(options.fill[c]);
      const double beyond = options.border == Border::kTransparent ? old.values[at] : fill;
      double sum = 0;
      for (const Tap& row : rows) {
        for (const Tap& column : columns) {
          sum += row.weight * column.weight *
                 (row.index < 0 || column.index < 0
                      ? beyond
                      : source.values[(row.index * width + column.index) * channels + c]);
        }
      }
      expected.value.values[at] = !placed ? fill : is_integer ? stored(sum) : sum;
      if (!placed || (rows.size() * columns.size() == 1 && coordinate_error == 0)) continue;
      const double error =
          std::max(largest, std::abs(beyond)) * (32 * kFloatEpsilon + 8 * coordinate_error);
      expected.tolerance.values[at] = is_integer ? std::floor(error) + 1 : error;
    }
  }
  return expected;
}

Expected grid_sample(const Array& x, const Array& grid, const GridSampleOptions& options,
                     double coordinate_error) {
  const int axes = x.shape.rank() - 2;
  Shape shape{x.shape[0], x.shape[1]};
  for (int axis = 0; axis < axes; ++axis) shape.push_back(grid.shape[1 + axis]);
  double largest = 0;
  for (const double value : x.values) largest = std::max(largest, std::abs(value));
  const double error = largest * (64 * kFloatEpsilon + 4 * axes * coordinate_error);
  Expected expected{Array(shape),
                    Array(shape, options.interpolation == Interpolation::kNearest ? 0 : error)};
  for_each_index(shape, [&](const Dims& at) {
    std::vector<Tap> taps[3];
    Shape counts;
    for (int axis = 0; axis < axes; ++axis) {
      Dims in_grid{at[0]};
      for (int i = 0; i < axes; ++i) in_grid.push_back(at[2 + i]);
      in_grid.push_back(axes - 1 - axis);
      const double length = x.shape[2 + axis], unit = (grid[in_grid] + 1) / 2;
      taps[axis] = taps_at(options.align_corners ? unit * (length - 1) : unit * length - 0.5,
                           length, options.interpolation, options.border);
      counts.push_back(std::ssize(taps[axis]));
    }
    for_each_index(counts, [&](const Dims& which) {
      Dims from{at[0], at[1]};
      double weight = 1;
      for (int axis = 0; axis < axes; ++axis) {
        const Tap tap = taps[axis][which[axis]];
        if (tap.index < 0) return;
        from.push_back(tap.index);
        weight *= tap.weight;
      }
      expected.value[at] += weight * x[from];
    });
  });
  return expected;
}

}  // namespace swath::reference
