/// @file
/// The operators of object detectors.
#pragma once

#include <limits>
#include <optional>

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

/// What a box's four numbers are.
enum class BoxFormat : uint8_t {
  kCorners,  ///< two opposite corners, with x or y first
  kCenter,   ///< the centre, then the two sides
};

constexpr Names<2> names_of(BoxFormat) { return {"box_format", {"corners", "center"}}; }

/// Options for `NonMaxSuppression`.
struct NonMaxSuppressionOptions {
  /// A box is dropped when its intersection over union with a better one is above this.
  float iou_threshold = 0.5F;
  /// Only scores above this take part. NaN never does.
  std::optional<float> score_threshold{};
  /// The most boxes to keep for each batch item and class.
  int64_t max_per_class = std::numeric_limits<int64_t>::max();
  /// What a box's four numbers are.
  BoxFormat box_format = BoxFormat::kCorners;
  /// How many of the best scores of each batch item and class take part.
  int64_t max_candidates = std::numeric_limits<int64_t>::max();
};

/// Picks the boxes that no better one overlaps too much. Boxes `[N, 4]` with scores `[N]` give
/// int64 indices `[K]`. Boxes `[B, N, 4]` with scores `[B, C, N]` give `[K, 3]` rows of batch item,
/// class and box. Within a class the best come first, and equal scores keep their order.
class SWATH_API NonMaxSuppression {
 public:
  /// Makes the operator, for boxes and scores of any float type.
  explicit NonMaxSuppression(Context context, const NonMaxSuppressionOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `kept`, with room for the most boxes that inputs like these
  /// could give, or the reason why they are refused.
  Result<TensorInfo> validate(const TensorInfo& boxes, const TensorInfo& scores) const;
  /// Fills the first `K` rows of `kept`, and returns `K`. `kept` must have the shape that
  /// `validate` gives.
  int64_t run(const TensorView& boxes, const TensorView& scores, const MutableView& kept) const;

 private:
  Context context_;
  NonMaxSuppressionOptions options_;
};

/// How `RoiAlign` combines the samples of a bin.
enum class RoiMode : uint8_t {
  kAvg,  ///< their mean
  kMax,  ///< as in ONNX: the greatest of the samples' weighted corners
};

constexpr Names<2> names_of(RoiMode) { return {"mode", {"avg", "max"}}; }

/// Options for `RoiAlign`.
struct RoiAlignOptions {
  /// The factor from a region's coordinates to the feature map's.
  float spatial_scale = 1;
  /// The number of samples along each side of a bin, up to 256. 0 takes the bin's side, rounded up.
  int64_t sampling_ratio = 0;
  /// Puts pixel centres at halves. Otherwise they are whole, and a region is at least 1 x 1.
  bool aligned = true;
  /// How the samples of a bin are combined.
  RoiMode mode = RoiMode::kAvg;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Resamples regions of a float feature map bilinearly. `rois` is `[R, 5]`, with rows of batch
/// item, x1, y1, x2 and y2. The output is `R` images in the layout of `x`.
class SWATH_API RoiAlign {
 public:
  /// Makes the operator for outputs of `size`: one number, or `{height, width}`.
  RoiAlign(Context context, const PerAxis& size, const RoiAlignOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& rois) const;
  /// Resamples each region of `x` into `y`. Throws if a region names a batch item that `x` lacks.
  void run(const TensorView& x, const TensorView& rois, const MutableView& y) const;

 private:
  Context context_;
  PerAxis size_;
  RoiAlignOptions options_;
};

/// Options for `RoiPool`.
struct RoiPoolOptions {
  /// The factor from a region's coordinates to the feature map's.
  float spatial_scale = 1;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Cuts regions of a float feature map into bins, and takes the maximum of the whole pixels in
/// each, as in Fast R-CNN. An empty bin is 0. `rois` and the output are as for `RoiAlign`.
class SWATH_API RoiPool {
 public:
  /// Makes the operator for outputs of `size`: one number, or `{height, width}`.
  RoiPool(Context context, const PerAxis& size, const RoiPoolOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& rois) const;
  /// Pools each region of `x` into `y`. Throws if a region names a batch item that `x` lacks.
  void run(const TensorView& x, const TensorView& rois, const MutableView& y) const;

 private:
  Context context_;
  PerAxis size_;
  RoiPoolOptions options_;
};

/// Runs a `NonMaxSuppression` once, and returns just the `K` rows that it filled.
SWATH_API Tensor non_max_suppression(const Context& context, const TensorView& boxes,
                                     const TensorView& scores,
                                     const NonMaxSuppressionOptions& options = {});

/// Runs a `RoiAlign` once, into a new tensor.
inline Tensor roi_align(const Context& context, const TensorView& x, const TensorView& rois,
                        const PerAxis& size, const RoiAlignOptions& options = {}) {
  return evaluate(RoiAlign(context, size, options), x, rois);
}

/// Runs a `RoiPool` once, into a new tensor.
inline Tensor roi_pool(const Context& context, const TensorView& x, const TensorView& rois,
                       const PerAxis& size, const RoiPoolOptions& options = {}) {
  return evaluate(RoiPool(context, size, options), x, rois);
}

}  // namespace swath
