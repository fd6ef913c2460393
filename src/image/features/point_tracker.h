// Follows single points through two pyramids, by Lucas and Kanade's method.
//
// A step needs the sum, over a window, of each slope times the later frame's pixel. A pixel between
// whole places is a blend of its neighbours, so that sum is the same blend of sums at whole places.
// Those are exact, and serve every step until the window crosses into another pixel. Slopes are
// worked out only under the windows.
#pragma once

#include <optional>
#include <span>

#include "kernels/features/features.h"
#include "swath/optical_flow.h"

namespace swath::image {

struct FlowLevel {
  Size size;
  kernels::PixelRows before, after;
};

struct Place {
  double y, x;
};

// One thread's tracker.
class PointTracker {
 public:
  static int64_t scratch_bytes(const OpticalFlowOptions& options);
  // `levels` starts with the largest.
  PointTracker(const OpticalFlowOptions& options, const kernels::FlowFamily::Function& kernel,
               std::span<const FlowLevel> levels, std::byte* scratch);

  std::optional<Place> track(Place start);

 private:
  using Weights = std::array<int16_t, kernels::kMaxFlowWindow + kernels::kFlowBlock>;

  // Improves `shift`, the motion of `start` on one level. False if the window is too plain.
  bool refine(const FlowLevel& level, Place start, Place& shift);
  // The rectangle of a frame that the kernels read for `window`, from (top, left) on. If it reaches
  // outside, it is a copy with the edges repeated.
  kernels::PixelRows patch(kernels::PixelRows frame, Size size, int64_t top, int64_t left,
                           const kernels::FlowWindow& window);

  const OpticalFlowOptions& options_;
  const kernels::FlowFamily::Function& kernel_;
  std::span<const FlowLevel> levels_;
  int16_t* slopes_;
  uint8_t* patch_;
  Weights even_{}, tapered_{};
};

}  // namespace swath::image
