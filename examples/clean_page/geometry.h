// How a page lies in a photo, and finding that from the ink alone.
#pragma once

#include "swath/remap.h"

namespace demo {

struct Geometry {
  /// The lens's k1, for a focal length of half the diagonal. Negative bulges like a barrel.
  double bulge = 0;
  double degrees = 0;
};

/// The maps that undo `geometry` in a photo of `size`.
swath::Maps straightening_maps(const swath::Context& context, swath::Size size, Geometry geometry);

/// The geometry whose undoing makes the lines of text most nearly level. `page` is grey, with
/// dark ink on white.
Geometry find_geometry(const swath::Context& context, const swath::TensorView& page);

inline swath::Size size_of(const swath::TensorView& image) {
  return {image.shape()[0], image.shape()[1]};
}

/// `size`, shrunk if need be until neither side is over `longest`.
swath::Size fitted(swath::Size size, int64_t longest);

}  // namespace demo
