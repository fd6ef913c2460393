#include "sample_photo.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "embedded.h"
#include "geometry.h"
#include "io/codecs.h"

namespace demo {
namespace {

using namespace swath;

Tensor clean_page() {
  const std::span<const std::byte> bytes = page_png();
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      fmemopen(const_cast<std::byte*>(bytes.data()), bytes.size(), "rb"));
  return cli::read_png(file.get(), {.pixels = cli::ImageOptions::Pixels::kGrey8}).pixels;
}

// At a place given as fractions of the sides: a lamp at the top right, a shadow at the bottom left.
double light_at(double x, double y) {
  const double lamp = 0.95 - 0.3 * std::hypot(x - 0.85, y - 0.1);
  const double shade = 1 / (1 + std::exp(40 * (x - 0.7 * y + 0.04 * std::sin(7 * y))));
  return lamp * (1 - 0.4 * shade);
}

}  // namespace

Tensor sample_photo(const Context& context) {
  const Tensor page = clean_page();
  const Size size = size_of(page);
  // Straightening a page that is straight already bends it the other way.
  const Maps maps = straightening_maps(context, size, {.bulge = 0.2, .degrees = -3});
  Tensor photo = remap(context, page, maps.x, maps.y, {.fill = 255});

  std::minstd_rand random;
  std::normal_distribution<double> grain(0, 3);
  uint8_t* pixel = photo.data<uint8_t>();
  for (int64_t y = 0; y < size.height; ++y) {
    for (int64_t x = 0; x < size.width; ++x, ++pixel) {
      const double light = light_at(1.0 * x / size.width, 1.0 * y / size.height);
      const double level = (55 + *pixel * 200.0 / 255) * light + grain(random);
      *pixel = static_cast<uint8_t>(std::clamp(level, 0.0, 255.0));
    }
  }
  return photo;
}

}  // namespace demo
