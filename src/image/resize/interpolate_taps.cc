#include "image/resize/interpolate_taps.h"

#include <cmath>

#include "cpu/float_mode.h"

namespace swath::image {
namespace {

// Float32 still tells the halves of a pixel apart below this.
constexpr double kExactInFloat = 1 << 20;

// The place of output `x` among the input's indices.
double source_of(double x, double from, double to, const InterpolateTarget::Axis& axis,
                 CoordinateMode mode) {
  const auto unscaled = [&](double at) {
    return axis.scale == 0 ? at * from / to : at / axis.scale;
  };
  switch (mode) {
    case CoordinateMode::kHalfPixel:
      return unscaled(x + 0.5) - 0.5;
    case CoordinateMode::kHalfPixelSymmetric:
      return (from - unscaled(to)) / 2 + unscaled(x + 0.5) - 0.5;
    case CoordinateMode::kPytorchHalfPixel:
      return to == 1 ? 0 : unscaled(x + 0.5) - 0.5;
    case CoordinateMode::kAlignCorners:
      return to == 1 ? 0 : x * (from - 1) / (to - 1);
    case CoordinateMode::kAsymmetric:
      return unscaled(x);
    case CoordinateMode::kTfHalfPixelForNn:
      return unscaled(x + 0.5);
    case CoordinateMode::kTfCropAndResize:
      break;
  }
  // In this form a region that ends on an edge cannot be rounded past it.
  const double along = to == 1 ? 0.5 : x / (to - 1);
  return (axis.begin * (1 - along) + axis.end * along) * (from - 1);
}

double nearest_of(double place, NearestMode mode, bool shrinks) {
  // A scale such as 0.6 is inexact, and must not move a place off the pixel or the tie it was
  // meant for.
  if (place < kExactInFloat) place = static_cast<float>(place + 0.5) - 0.5;
  if (mode == NearestMode::kRoundPreferFloor) return std::ceil(place - 0.5);
  if (mode == NearestMode::kRoundPreferCeil) return std::floor(place + 0.5);
  const bool up = mode == NearestMode::kCeil || (mode == NearestMode::kCeilIfShrinking && shrinks);
  return up ? std::ceil(place) : std::floor(place);
}

}  // namespace

bool keeps_axis(int64_t from, int64_t to, const InterpolateTarget::Axis& axis,
                const InterpolateOptions& options) {
  if (from != to) return false;
  if (options.coordinate_mode == CoordinateMode::kTfCropAndResize) {
    return axis.begin == 0 && axis.end == 1;
  }
  return axis.scale == 0 || axis.scale == 1;
}

AxisTaps axis_taps(int64_t from, int64_t to, const InterpolateTarget::Axis& axis,
                   const InterpolateOptions& options) {
  const FloatMode mode(Denormals::kKeep);
  const auto input = static_cast<double>(from);
  const auto output = static_cast<double>(to);
  const double step = axis.scale == 0 ? input / output : 1 / axis.scale;
  const ResizeFilter filter{.shape = options.interpolation,
                            .stretch = options.antialias ? std::max(step, 1.0) : 1,
                            .cubic_a = options.cubic_a,
                            .drops_outside = options.exclude_outside};
  const bool crops = options.coordinate_mode == CoordinateMode::kTfCropAndResize;
  AxisTaps result{Taps(from, to), {}};
  for (int64_t x = 0; x < to; ++x) {
    const double place =
        source_of(static_cast<double>(x), input, output, axis, options.coordinate_mode);
    if (crops && !(place >= 0 && place <= input - 1)) {
      result.taps.add_pixel(place > 0 ? from - 1 : 0);
      continue;
    }
    result.inside = {result.inside.size() > 0 ? result.inside.begin : x, x + 1};
    if (options.interpolation == Interpolation::kNearest) {
      result.taps.add_pixel(
          static_cast<int64_t>(nearest_of(place, options.nearest_mode, step > 1)));
    } else {
      result.taps.add_filtered(place + 0.5, filter);
    }
  }
  return result;
}

}  // namespace swath::image
