#pragma once

#include "reference/array.h"
#include "swath/interpolate.h"
#include "swath/resize.h"

namespace swath::reference {

Expected resize(const TensorView& image, Size size, const ResizeOptions& options);

// For the modes that do not crop, and with scales that are the ratios of the lengths.
Expected interpolate(const TensorView& x, const Shape& shape, const InterpolateOptions& options);

}  // namespace swath::reference
