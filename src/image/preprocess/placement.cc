#include "image/preprocess/placement.h"

#include <cmath>

#include "cpu/float_mode.h"
#include "image/resize/taps.h"

namespace swath::image {

// Rounds as torchvision and timm do for a crop, and as Ultralytics does for a letterbox, so that a
// model sees the pixels that it was trained on.
std::array<Placement, 2> place_frame(Size source, Size output, const PreprocessOptions& options) {
  const FloatMode mode(Denormals::kKeep);
  Size resized = output;
  if (options.fit == Fit::kCrop) {
    const auto enlarged = [&](int64_t side) {
      return static_cast<int64_t>(static_cast<double>(side) / options.crop_fraction);
    };
    const Size least{enlarged(output.height), enlarged(output.width)};
    resized = {std::max(least.height, least.width * source.height / source.width),
               std::max(least.width, least.height * source.width / source.height)};
  } else if (options.fit == Fit::kLetterbox) {
    const auto scaled = [](int64_t side, int64_t to, int64_t from) {
      const double exact = static_cast<double>(side * to) / static_cast<double>(from);
      return std::max<int64_t>(std::llrint(exact), 1);
    };
    resized = {std::min(output.height, scaled(source.height, output.width, source.width)),
               std::min(output.width, scaled(source.width, output.height, source.height))};
  }
  require_resizable("preprocess", "the frame, resized to cover the output,", resized);
  const auto centred = [](int64_t side, int64_t to) -> Placement {
    return {side, side > to ? -std::llrint(static_cast<double>(side - to) / 2) : (to - side) / 2,
            to};
  };
  return {centred(resized.height, output.height), centred(resized.width, output.width)};
}

}  // namespace swath::image
