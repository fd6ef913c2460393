// The operators of object detectors.
#pragma once

#include <limits>
#include <optional>

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

enum class BoxFormat : uint8_t {
  kCorners,  ///< two opposite corners, with x or y first
  kCenter,   ///< the centre, then the two sides
};

constexpr Names<2> names_of(BoxFormat) { return {"box_format", {"corners", "center"}}; }

struct NonMaxSuppressionOptions {
  /// A box is dropped when its intersection over union with a better one is above this.
  float iou_threshold = 0.5F;
  /// Only scores above this take part. NaN never does.
  std::optional<float> score_threshold{};
  /// The most boxes to keep for each batch item and class.
  int64_t max_per_class = std::numeric_limits<int64_t>::max();
  BoxFormat box_format = BoxFormat::kCorners;
  /// Only so many of the best scores of each batch item and class take part.
  int64_t max_candidates = std::numeric_limits<int64_t>::max();
};

/// Boxes `[N, 4]` with scores `[N]` give int64 indices `[K]`. Boxes `[B, N, 4]` with scores
/// `[B, C, N]` give `[K, 3]` rows of batch item, class and box. Within a class the best come first,
/// and equal scores keep their order.
class SWATH_API NonMaxSuppression {
 public:
  explicit NonMaxSuppression(Context context, const NonMaxSuppressionOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Describes the largest output that inputs like these could give.
  Result<TensorInfo> validate(const TensorInfo& boxes, const TensorInfo& scores) const;
  /// Fills the first `K` rows of that output, and returns `K`.
  int64_t run(const TensorView& boxes, const TensorView& scores, const MutableView& kept) const;

 private:
  Context context_;
  NonMaxSuppressionOptions options_;
};

enum class RoiMode : uint8_t {
  kAvg,
  kMax,  ///< as in ONNX: the greatest of the samples' weighted corners
};

constexpr Names<2> names_of(RoiMode) { return {"mode", {"avg", "max"}}; }

struct RoiAlignOptions {
  /// From a region's coordinates to the feature map's.
  float spatial_scale = 1;
  /// Samples along each side of a bin, up to 256. 0 takes the bin's side, rounded up.
  int64_t sampling_ratio = 0;
  /// Pixel centres are at halves. Otherwise they are whole, and a region is at least 1 x 1.
  bool aligned = true;
  RoiMode mode = RoiMode::kAvg;
  Layout layout = Layout::kNCHW;
};

/// Resamples regions of a feature map to `size`, bilinearly. `rois` is `[R, 5]`, with rows of
/// batch item, x1, y1, x2 and y2; the output is `R` images in the layout of `x`.
class SWATH_API RoiAlign {
 public:
  RoiAlign(Context context, const PerAxis& size, const RoiAlignOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& rois) const;
  void run(const TensorView& x, const TensorView& rois, const MutableView& y) const;

 private:
  Context context_;
  PerAxis size_;
  RoiAlignOptions options_;
};

struct RoiPoolOptions {
  float spatial_scale = 1;
  Layout layout = Layout::kNCHW;
};

/// The same with the maximum of the whole pixels in each bin, as in Fast R-CNN. An empty bin is 0.
class SWATH_API RoiPool {
 public:
  RoiPool(Context context, const PerAxis& size, const RoiPoolOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& rois) const;
  void run(const TensorView& x, const TensorView& rois, const MutableView& y) const;

 private:
  Context context_;
  PerAxis size_;
  RoiPoolOptions options_;
};

/// Just the `K` rows.
SWATH_API Tensor non_max_suppression(const Context& context, const TensorView& boxes,
                                     const TensorView& scores,
                                     const NonMaxSuppressionOptions& options = {});

inline Tensor roi_align(const Context& context, const TensorView& x, const TensorView& rois,
                        const PerAxis& size, const RoiAlignOptions& options = {}) {
  return evaluate(RoiAlign(context, size, options), x, rois);
}

inline Tensor roi_pool(const Context& context, const TensorView& x, const TensorView& rois,
                       const PerAxis& size, const RoiPoolOptions& options = {}) {
  return evaluate(RoiPool(context, size, options), x, rois);
}

}  // namespace swath
