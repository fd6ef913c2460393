/// @file
/// Thresholds that are chosen from the image, and the connected regions of a mask.
#pragma once

#include <memory>

#include "swath/pixels.h"

namespace swath {

/// Returns the limit for `threshold` that best parts a uint8 or uint16 image with one channel into
/// dark and bright. It is 0 for an image with fewer than two values.
SWATH_API int64_t otsu_threshold(const Context& context, const TensorView& image);

/// How `AdaptiveThreshold` weighs the square around a sample.
enum class AdaptiveMethod : uint8_t {
  kMean,     ///< all its samples alike
  kGaussian  ///< with the weights that `GaussianBlur` has for that size
};

constexpr Names<2> names_of(AdaptiveMethod) { return {"method", {"mean", "gaussian"}}; }

/// Options for `AdaptiveThreshold`.
struct AdaptiveThresholdOptions {
  /// How the square around a sample is weighed.
  AdaptiveMethod method = AdaptiveMethod::kMean;
  /// What a sample becomes: `kBinary` or `kBinaryInverse`.
  ThresholdMode mode = ThresholdMode::kBinary;
  /// The value that the mode writes where it does not write 0.
  double value = 255;
};

/// Thresholds each sample of a uint8 image at the rounded mean of the square around it, minus
/// `offset`. The border is replicated.
class SWATH_API AdaptiveThreshold {
 public:
  /// Makes the operator for a square whose side, `size`, is odd and from 3 to 1023.
  AdaptiveThreshold(Context context, int64_t size, double offset = 0,
                    const AdaptiveThresholdOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Thresholds `image` into `out`, which may share memory with it.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Options for `ConnectedComponents`.
struct ComponentsOptions {
  /// 8 joins pixels that share a corner, and 4 only those that share a side.
  int64_t connectivity = 8;
};

/// The regions that `ConnectedComponents` found. Label 0 is the background, so the number of
/// labels, `n`, is one more than the number of components.
struct Components {
  /// Int32 `[height, width]`: each pixel's label.
  Tensor labels;
  /// Int32 `[n, 5]`: the top, left, height, width and area of each label.
  Tensor stats;
  /// Float64 `[n, 2]`: the centroid of each label, as (y, x).
  Tensor centroids;
};

/// Labels the regions that are not zero in a uint8 or bool image with one channel.
class SWATH_API ConnectedComponents {
 public:
  /// Makes the operator. Throws unless the connectivity is 4 or 8.
  explicit ConnectedComponents(Context context, const ComponentsOptions& options = {});

  /// Returns the type and shape of `labels`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes `labels`, and returns how many labels there are, counting the background. It describes
  /// as many as fit in int32 `stats` `[rows, 5]` and float64 `centroids` `[rows, 2]`.
  int64_t run(const TensorView& image, const MutableView& labels, const MutableView& stats,
              const MutableView& centroids) const;
  /// Returns the labels and the statistics of all of them, in new tensors.
  Components operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs an `AdaptiveThreshold` once, into a new tensor.
inline Tensor adaptive_threshold(const Context& context, const TensorView& image, int64_t size,
                                 double offset = 0, const AdaptiveThresholdOptions& options = {}) {
  return evaluate(AdaptiveThreshold(context, size, offset, options), image);
}

/// Runs a `ConnectedComponents` once, into new tensors.
inline Components connected_components(const Context& context, const TensorView& image,
                                       const ComponentsOptions& options = {}) {
  return ConnectedComponents(context, options)(image);
}

}  // namespace swath
