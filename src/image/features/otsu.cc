// Otsu's threshold: the level that best parts a histogram into two classes.
#include <tuple>

#include "cpu/float_mode.h"
#include "image/image.h"
#include "ops/movement/copy.h"
#include "swath/regions.h"
#include "swath/statistics.h"

namespace swath {

int64_t otsu_threshold(const Context& context, const TensorView& image) {
  image::check_grey("otsu_threshold", image.info(), {DType::kUInt8, DType::kUInt16});
  const int64_t values = int64_t{1} << (8 * size_of(image.dtype()));
  const ops::ScratchTensor histogram({DType::kInt64, {1, values}});
  Histogram(context, {values}).run(image::as_hwc(image), histogram);
  const int64_t* counts = histogram.data<int64_t>();
  int64_t total = 0;
  for (int64_t value = 0; value < values; ++value) total += value * counts[value];

  const FloatMode mode(Denormals::kKeep);
  const int64_t pixels = image.elements();
  int64_t limit = 0, dark_pixels = 0, dark_total = 0;
  double widest = 0;
  for (int64_t value = 0; value < values; ++value) {
    dark_pixels += counts[value];
    dark_total += value * counts[value];
    if (counts[value] == 0 || dark_pixels == pixels) continue;
    const auto dark = static_cast<double>(dark_pixels);
    const auto bright = static_cast<double>(pixels - dark_pixels);
    const double gap =
        static_cast<double>(total - dark_total) / bright - static_cast<double>(dark_total) / dark;
    // The variance between the two classes, but for a constant factor.
    const double spread = dark * bright * gap * gap;
    if (spread > widest) std::tie(widest, limit) = std::pair(spread, value);
  }
  return limit;
}

}  // namespace swath
