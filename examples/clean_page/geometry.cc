#include "geometry.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "swath/resize.h"

namespace demo {
namespace {

using namespace swath;

constexpr int64_t kSearchSide = 320;
constexpr double kMostBulge = 0.2, kMostDegrees = 10;

// Level lines put their ink in the same rows, so the rows' sums change sharply.
double sharpness(const Tensor& page) {
  const auto [height, width] = size_of(page);
  double total = 0, above = 0;
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* row = page.data<uint8_t>() + y * width;
    const double sum = std::accumulate(row, row + width, 0);
    if (y > 0) total += (sum - above) * (sum - above);
    above = sum;
  }
  return total;
}

}  // namespace

Size fitted(Size size, int64_t longest) {
  const int64_t side = std::max({size.height, size.width, longest});
  return {std::max<int64_t>(1, size.height * longest / side),
          std::max<int64_t>(1, size.width * longest / side)};
}

Maps straightening_maps(const Context& context, Size size, Geometry geometry) {
  const double focal = std::hypot(size.height, size.width) / 2;
  const double angle = geometry.degrees * std::numbers::pi / 180;
  const double c = std::cos(angle), s = std::sin(angle);
  return lens_maps(
      context, size,
      {.camera = {focal, 0, (size.width - 1) / 2.0, 0, focal, (size.height - 1) / 2.0, 0, 0, 1},
       .distortion = {geometry.bulge},
       .rotation = Matrix3x3{c, -s, 0, s, c, 0, 0, 0, 1}});
}

Geometry find_geometry(const Context& context, const TensorView& page) {
  const Size size = fitted(size_of(page), kSearchSide);
  const Tensor small = resize(context, page, size, {.antialias = true});
  Geometry best;
  double best_sharpness = sharpness(small);
  const auto scan = [&](double Geometry::*part, double reach, int steps) {
    const Geometry centre = best;
    for (int step = -steps; step <= steps; ++step) {
      Geometry candidate = centre;
      candidate.*part += reach * step / steps;
      const Maps maps = straightening_maps(context, size, candidate);
      const double found = sharpness(remap(context, small, maps.x, maps.y, {.fill = 255}));
      if (found <= best_sharpness) continue;
      best = candidate;
      best_sharpness = found;
    }
  };
  scan(&Geometry::degrees, kMostDegrees, 20);
  scan(&Geometry::bulge, kMostBulge, 10);
  scan(&Geometry::degrees, kMostDegrees / 10, 10);
  scan(&Geometry::bulge, kMostBulge / 10, 4);
  return best;
}

}  // namespace demo
