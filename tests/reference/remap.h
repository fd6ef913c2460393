#pragma once

#include "reference/array.h"
#include "swath/grid_sample.h"
#include "swath/remap.h"

namespace swath::reference {

// `old` is the output before the call, which a transparent border shows. `coordinate_error` is how
// far from the maps' coordinates a correct linear or cubic result may have looked.
Expected remap(const TensorView& image, const Array& map_x, const Array& map_y,
               const RemapOptions& options, const Array& old, double coordinate_error = 0);

// `x` and the result are NCHW, whatever the options say.
Expected grid_sample(const Array& x, const Array& grid, const GridSampleOptions& options,
                     double coordinate_error);

// The pixels along one axis that a coordinate reads. An index of -1 lies beyond the border.
struct Tap {
  int64_t index;
  double weight;
};
std::vector<Tap> taps_at(double coordinate, int64_t length, Interpolation interpolation,
                         Border border);

}  // namespace swath::reference
