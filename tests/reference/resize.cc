#include "reference/resize.h"

#include <cmath>
#include <numbers>

#include "base/dtypes.h"
#include "base/views.h"

namespace swath::reference {
namespace {

using enum Interpolation;

double cubic(double x, double a) {
  x = std::abs(x);
  if (x <= 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * x * x * x - 5 * a * x * x + 8 * a * x - 4 * a : 0;
}

double lanczos(double x, double lobes) {
  const double angle = std::numbers::pi * x;
  if (x == 0) return 1;
  return std::abs(x) < lobes ? lobes * std::sin(angle) * std::sin(angle / lobes) / angle / angle
                             : 0;
}

double triangle(double x) { return std::max(1 - std::abs(x), 0.0); }

// Resizes one axis. `weight(output, input)` is asked for inputs up to `beyond` past each edge,
// which stand for the edge itself, and need not sum to one.
Array along(const Array& x, int axis, int64_t length, int64_t beyond,
            FunctionRef<double(double, double)> weight) {
  const int64_t from = x.shape[axis];
  const int64_t inner = product(x.shape, axis + 1);
  const int64_t outer = product(x.shape, 0, axis);
  Shape shape = x.shape;
  shape[axis] = length;
  Array y(shape);
  for (int64_t o = 0; o < length; ++o) {
    std::vector<double> weights(from);
    double sum = 0;
    for (int64_t i = -beyond; i < from + beyond; ++i) {
      const double w = weight(static_cast<double>(o), static_cast<double>(i));
      weights[std::clamp<int64_t>(i, 0, from - 1)] += w;
      sum += w;
    }
    for (int64_t i = 0; i < from; ++i) {
      for (int64_t n = 0; n < outer * inner && weights[i] != 0; ++n) {
        y.values[(n / inner * length + o) * inner + n % inner] +=
            weights[i] / sum * x.values[(n / inner * from + i) * inner + n % inner];
      }
    }
  }
  return y;
}

Array as_pillow(const Array& x, int axis, int64_t length, Interpolation filter) {
  const double step = static_cast<double>(x.shape[axis]) / static_cast<double>(length);
  return along(x, axis, length, 0, [&](double o, double i) -> double {
    const double t = (i - (o + 0.5) * step + 0.5) * (1 / std::max(step, 1.0));
    if (filter == kLinear) return triangle(t);
    if (filter == kCubic) return cubic(t, -0.5);
    if (filter == kLanczos) return lanczos(t, 3);
    if (filter == kArea) {
      // Pillow tests a pixel on the box's edge twice, with different rounding.
      const double half = std::max(step, 1.0) / 2;
      return t > -0.5 && t <= 0.5 && i >= std::floor((o + 0.5) * step - half + 0.5) &&
             i < std::floor((o + 0.5) * step + half + 0.5);
    }
    double centre = step / 2;
    for (; o > 0; --o) centre += step;
    return i == std::floor(centre);
  });
}

Array as_opencv(const Array& x, int axis, int64_t length, Interpolation filter, bool grows) {
  const double scale = static_cast<double>(length) / static_cast<double>(x.shape[axis]);
  const double step = 1 / scale;
  return along(x, axis, length, 4, [&](double o, double i) -> double {
    const double t = i + 0.5 - (o + 0.5) * step;
    if (filter == kLinear) return triangle(t);
    if (filter == kCubic) return cubic(t, -0.75);
    if (filter == kLanczos) return lanczos(t, 4);
    const double left = std::floor(o * step);
    if (filter == kNearest) return i == left;
    if (grows) return triangle(i - left - std::fmod(std::max(o + 1 - (left + 1) * scale, 0.0), 1));
    return std::max(std::min(i + 1, (o + 1) * step) - std::max(i, o * step), 0.0);
  });
}

void saturate(Array& x, DType dtype) {
  if (is_float(dtype)) return;
  const double range = std::exp2(8.0 * static_cast<double>(size_of(dtype)));
  const double lowest = dtype >= DType::kUInt8 ? 0 : -range / 2;
  for (double& value : x.values) value = std::clamp(value, lowest, lowest + range - 1);
}

// An integer is rounded, after 14-bit weights and 6-bit fractions at worst. A float32 sum gathers
// one rounding for each tap.
Expected with_tolerance(Array y, const Array& x, DType dtype) {
  saturate(y, dtype);
  double largest = 0;
  for (const double value : x.values) largest = std::max(largest, std::abs(value));
  double taps = 0;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    taps += 8 + static_cast<double>(x.shape[axis] / std::max<int64_t>(y.shape[axis], 1));
  }
  const double sums = largest * taps * (dtype == DType::kFloat64 ? 0x1p-48 : kFloatEpsilon);
  const double rounding = dtype == DType::kUInt8 ? 0.6 : is_float(dtype) ? 0 : 0.5;
  return {y, Array(y.shape, sums + rounding)};
}

double place_of(double o, double from, double to, CoordinateMode mode) {
  if (mode == CoordinateMode::kAlignCorners) return to == 1 ? 0 : o * (from - 1) / (to - 1);
  if (mode == CoordinateMode::kAsymmetric) return o * from / to;
  if (mode == CoordinateMode::kTfHalfPixelForNn) return (o + 0.5) * from / to;
  if (mode == CoordinateMode::kPytorchHalfPixel && to == 1) return 0;
  return (o + 0.5) * from / to - 0.5;
}

double nearest_to(double place, NearestMode mode, bool shrinks) {
  const double below = std::floor(place);
  const double past = place - below;
  if (mode == NearestMode::kRoundPreferFloor) return below + (past > 0.5);
  if (mode == NearestMode::kRoundPreferCeil) return below + (past >= 0.5);
  return below +
         (past > 0 && mode != NearestMode::kFloor && (mode == NearestMode::kCeil || shrinks));
}

}  // namespace

Expected resize(const TensorView& image, Size size, const ResizeOptions& options) {
  const Array x(image);
  const Interpolation filter = options.interpolation;
  if (options.antialias) {
    Array across = as_pillow(x, 1, size.width, filter);
    saturate(across, image.dtype());
    return with_tolerance(as_pillow(across, 0, size.height, filter), x, image.dtype());
  }
  const bool grows = size.height > x.shape[0] || size.width > x.shape[1];
  const Array across = as_opencv(x, 1, size.width, filter, grows);
  return with_tolerance(as_opencv(across, 0, size.height, filter, grows), x, image.dtype());
}

Expected interpolate(const TensorView& x, const Shape& shape, const InterpolateOptions& options) {
  Array y(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto from = static_cast<double>(x.shape()[axis]);
    const auto to = static_cast<double>(shape[axis]);
    if (from == to) continue;
    const bool nearest = options.interpolation == kNearest;
    const int64_t beyond = options.exclude_outside && !nearest ? 0 : 2 * x.shape()[axis] + 2;
    y = along(y, axis, shape[axis], beyond, [&](double o, double i) -> double {
      const double place = place_of(o, from, to, options.coordinate_mode);
      if (nearest) return i == nearest_to(place, options.nearest_mode, to < from);
      const double t = (i - place) * (options.antialias ? std::min(to / from, 1.0) : 1);
      return options.interpolation == kLinear ? triangle(t) : cubic(t, options.cubic_a);
    });
  }
  return with_tolerance(y, x, x.dtype());
}

}  // namespace swath::reference
