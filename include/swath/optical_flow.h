/// @file
/// Follows points from one frame to the next.
#pragma once

#include <memory>

#include "swath/image.h"

namespace swath {

/// Options for `OpticalFlow`.
struct OpticalFlowOptions {
  /// The side of the square that is matched, from 3 to 101.
  int64_t window = 21;
  /// The number of pyramid levels, from 1 to 32: the image itself and its halvings. Halvings no
  /// larger than the window are left out.
  int64_t levels = 4;
  /// The most steps on each level, up to 100.
  int64_t iterations = 30;
  /// A level ends with a step that is no longer than this, in the level's pixels.
  double epsilon = 0.01;
  /// A window whose gradients have a smaller eigenvalue than this, in OpenCV's units, is too plain
  /// to follow.
  double min_eigenvalue = 1e-4;
};

/// The result of `optical_flow`.
struct Flow {
  /// Float32 `[n, 2]`: each point's new place, as (y, x). A point that was not found stays as it
  /// was given.
  Tensor points;
  /// Bool `[n]`: whether each point was found.
  Tensor found;
};

/// Follows points by Lucas and Kanade's method on a pyramid. The frames are uint8, with one channel
/// and one size, and `points` is `[n, 2]` of any numeric type, as (y, x). A point is not found if
/// it is NaN, if it starts or ends outside the frame, or if its window is too plain.
class SWATH_API OpticalFlow {
 public:
  /// Makes the operator. Throws if an option is out of range.
  explicit OpticalFlow(Context context, const OpticalFlowOptions& options = {});

  /// Returns the type and shape of `moved`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& before, const TensorInfo& after,
                              const TensorInfo& points) const;
  /// Follows `points` from `before` to `after`, into float32 `moved` `[n, 2]` and bool `found`
  /// `[n]`. `moved` may be `points`.
  void run(const TensorView& before, const TensorView& after, const TensorView& points,
           const MutableView& moved, const MutableView& found) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs an `OpticalFlow` once, into new tensors.
SWATH_API Flow optical_flow(const Context& context, const TensorView& before,
                            const TensorView& after, const TensorView& points,
                            const OpticalFlowOptions& options = {});

}  // namespace swath
