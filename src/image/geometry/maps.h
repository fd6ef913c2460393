// Coordinate maps, as the caller gives them and compiled.
#pragma once

#include <vector>

#include "image/geometry/sampler.h"

namespace swath::image {

// Two HW views of one shape, float32 or float64, with any strides.
struct MapViews {
  TensorView x, y;

  Size size() const { return {x.shape()[0], x.shape()[1]}; }
  // One span's coordinates: in place if they can be, or else in the sampler's room.
  kernels::Coordinates read(Sampler& sampler, int64_t row, Interval columns) const;
  // Judged by a few places.
  Flow typical_flow() const;
};

// Refuses maps that are not like that.
MapViews check_maps(const TensorView& map_x, const TensorView& map_y);

// A dense float32 copy.
Tensor copy_map(const TensorView& map);

// The cells of fixed, dense float32 maps, for sources of one form. Pixels that straddle an edge are
// left to the maps, and so is sampling whose cells would take more memory than they do.
class CompiledMaps {
 public:
  CompiledMaps(const MapViews& maps, const SamplerPlan& plan);

  // `columns` lie within one span.
  void sample(const MapViews& maps, Sampler& sampler, int64_t row, Interval columns,
              std::byte* to) const;

 private:
  int64_t spans_across_, row_cells_;
  std::vector<uint8_t> inside_;             // for each span
  std::vector<kernels::GroupMasks> masks_;  // for each group; set in spans that are not inside
  AlignedBytes memory_;
  kernels::Cells cells_{};
};

}  // namespace swath::image
