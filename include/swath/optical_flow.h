// Follows points from one frame to the next.
#pragma once

#include <memory>

#include "swath/image.h"

namespace swath {

struct OpticalFlowOptions {
  /// The side of the square that is matched, from 3 to 101.
  int64_t window = 21;
  /// The image itself and its halvings, from 1 to 32. Those no larger than the window are left out.
  int64_t levels = 4;
  /// The most steps on each level, up to 100.
  int64_t iterations = 30;
  /// A step no longer than this, in the level's pixels, is its last.
  double epsilon = 0.01;
  /// A window whose gradients have a smaller eigenvalue is too plain to follow. In OpenCV's units.
  double min_eigenvalue = 1e-4;
};

struct Flow {
  /// Float32 `[n, 2]`, as (y, x). A point that was not found stays as it was given.
  Tensor points;
  /// Bool `[n]`.
  Tensor found;
};

/// Lucas and Kanade's method on a pyramid. The frames are uint8, with one channel and one size, and
/// `points` is `[n, 2]` of any numeric type, as (y, x). A point is not found if it is NaN, if it
/// starts or ends outside the frame, or if its window is too plain.
class SWATH_API OpticalFlow {
 public:
  explicit OpticalFlow(Context context, const OpticalFlowOptions& options = {});

  /// Describes `moved`.
  Result<TensorInfo> validate(const TensorInfo& before, const TensorInfo& after,
                              const TensorInfo& points) const;
  /// `moved` may be `points`.
  void run(const TensorView& before, const TensorView& after, const TensorView& points,
           const MutableView& moved, const MutableView& found) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

SWATH_API Flow optical_flow(const Context& context, const TensorView& before,
                            const TensorView& after, const TensorView& points,
                            const OpticalFlowOptions& options = {});

}  // namespace swath
