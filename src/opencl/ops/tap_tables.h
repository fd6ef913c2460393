// The taps of a resize along one axis, as constants on the device.
#pragma once

#include "image/resize/taps.h"
#include "opencl/runtime/commands.h"

namespace swath::opencl {

struct TapTables {
  // Each output has this many weights, some of them unused.
  int64_t longest;
  // For each output, its first input and how many it has.
  View spans;
  View weights;
};

// The weights are those of `image::Resizer`: int16 in fixed point, or else floats.
TapTables tap_tables(Commands& commands, const image::Taps& taps, bool is_fixed);

}  // namespace swath::opencl
