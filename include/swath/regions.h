// Thresholds that follow the image, and the connected regions of what they leave.
#pragma once

#include <memory>

#include "swath/pixels.h"

namespace swath {

/// The limit for `threshold` that best parts a uint8 or uint16 image with one channel into dark and
/// bright. It is 0 for an image with fewer than two values.
SWATH_API int64_t otsu_threshold(const Context& context, const TensorView& image);

enum class AdaptiveMethod : uint8_t { kMean, kGaussian };

constexpr Names<2> names_of(AdaptiveMethod) { return {"method", {"mean", "gaussian"}}; }

struct AdaptiveThresholdOptions {
  AdaptiveMethod method = AdaptiveMethod::kMean;
  /// Binary, or its inverse.
  ThresholdMode mode = ThresholdMode::kBinary;
  double value = 255;
};

/// Thresholds each sample of a uint8 image at the rounded mean of the square around it, less
/// `offset`. `size` is odd, from 3 to 1023, and the border is replicated.
class SWATH_API AdaptiveThreshold {
 public:
  AdaptiveThreshold(Context context, int64_t size, double offset = 0,
                    const AdaptiveThresholdOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct ComponentsOptions {
  /// 8 joins pixels that share a corner, and 4 only those that share a side.
  int64_t connectivity = 8;
};

/// Label 0 is the background, so `n` is one more than the number of components.
struct Components {
  /// Int32 `[height, width]`.
  Tensor labels;
  /// Int32 `[n, 5]`: top, left, height, width and area.
  Tensor stats;
  /// Float64 `[n, 2]`, as (y, x).
  Tensor centroids;
};

/// Labels the regions that are not zero in a uint8 or bool image with one channel.
class SWATH_API ConnectedComponents {
 public:
  explicit ConnectedComponents(Context context, const ComponentsOptions& options = {});

  /// Describes the labels.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Returns `n`, and writes the statistics of as many labels as those outputs have rows for.
  int64_t run(const TensorView& image, const MutableView& labels, const MutableView& stats,
              const MutableView& centroids) const;
  /// Runs into new tensors.
  Components operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor adaptive_threshold(const Context& context, const TensorView& image, int64_t size,
                                 double offset = 0, const AdaptiveThresholdOptions& options = {}) {
  return evaluate(AdaptiveThreshold(context, size, offset, options), image);
}

inline Components connected_components(const Context& context, const TensorView& image,
                                       const ComponentsOptions& options = {}) {
  return ConnectedComponents(context, options)(image);
}

}  // namespace swath
