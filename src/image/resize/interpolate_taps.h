// The taps along one axis of a tensor, by ONNX's conventions.
#pragma once

#include "image/resize/taps.h"
#include "swath/interpolate.h"

namespace swath::image {

struct AxisTaps {
  Taps taps;
  // The outputs that lie on the input. The others have some tap, and are filled afterwards.
  Interval inside;
};

bool keeps_axis(int64_t from, int64_t to, const InterpolateTarget::Axis& axis,
                const InterpolateOptions& options);

// Neither length is zero.
AxisTaps axis_taps(int64_t from, int64_t to, const InterpolateTarget::Axis& axis,
                   const InterpolateOptions& options);

}  // namespace swath::image
