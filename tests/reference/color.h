#pragma once

#include "reference/array.h"
#include "swath/color.h"

namespace swath::reference {

// `frame` is one array, in the first of its format's shapes.
Expected convert_color(const TensorView& frame, PixelFormat source, PixelFormat target,
                       const ColorOptions& options);

// To or from HSV or Lab. A hue is right up to whole turns.
Expected convert_color_space(const TensorView& image, PixelFormat source, PixelFormat target);

}  // namespace swath::reference
