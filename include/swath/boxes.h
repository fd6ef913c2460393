// From the raw outputs of a detector's heads to boxes: the layers of SSD and Faster R-CNN.
//
// A box is x1, y1, x2 and y2. Inputs may have any float type, and results are float32.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "swath/detection.h"
#include "swath/image.h"

namespace swath {

/// Sizes and steps are in pixels of the image.
struct PriorBoxOptions {
  /// Each gives a square, then a larger one if there are `max_sizes`, then a box for each ratio.
  std::vector<float> min_sizes{};
  /// None, or one for each of `min_sizes`. The larger square's side is their geometric mean.
  std::vector<float> max_sizes{};
  /// Width over height. One, and a ratio that has come before, add nothing.
  std::vector<float> aspect_ratios{};
  /// Each ratio is followed by its reciprocal.
  bool flip = true;
  /// Cuts the boxes to the image.
  bool clip = false;
  /// Between cells, down and across. By default the image's size over the map's.
  std::optional<std::array<float, 2>> step{};
  /// Of a box's centre within its cell.
  float offset = 0.5F;
};

/// SSD's `A` boxes around each cell of a feature map: `[H * W * A, 4]`, as shares of the image.
SWATH_API Tensor prior_boxes(const Context& context, Size map_size, Size image_size,
                             const PriorBoxOptions& options);

/// What a box's four deltas mean.
enum class BoxCoding : uint8_t {
  kCenterSize,  ///< how far the centre moves, in sides of the box, and the logarithms of its growth
  kCorner,      ///< how far each corner moves
  kCornerSize,  ///< the same, in sides of the box
};

constexpr Names<3> names_of(BoxCoding) {
  return {"coding", {"center_size", "corner", "corner_size"}};
}

struct DecodeBoxesOptions {
  BoxCoding coding = BoxCoding::kCenterSize;
  /// Multiply the deltas first. SSD has 0.1, 0.1, 0.2 and 0.2.
  std::array<float, 4> variances{1, 1, 1, 1};
  /// Of the boxes that are given. The results are always corners.
  BoxFormat box_format = BoxFormat::kCorners;
  /// The most by which `kCenterSize` may multiply a side.
  float max_growth = std::numeric_limits<float>::infinity();
  /// x2 and y2 name a box's last pixel, so that its width is `x2 - x1 + 1`, as in Faster R-CNN.
  bool inclusive = false;
  /// Cuts the results to an image of this size.
  std::optional<Size> clip{};
};

/// Moves boxes `[N, 4]` by deltas `[N, 4]`, or by `[N, C, 4]` or `[N, C * 4]` that have a set for
/// each class. The result has the shape of the deltas.
SWATH_API Tensor decode_boxes(const Context& context, const TensorView& boxes,
                              const TensorView& deltas, const DecodeBoxesOptions& options = {});

struct ProposalOptions {
  /// From one cell of the feature map to the next, in pixels of the image.
  float stride = 16;
  /// Boxes with a shorter side are dropped first.
  float min_size = 16;
  /// For each image, how many of the best take part in the suppression, and how many are kept.
  int64_t max_candidates = 6000;
  int64_t max_proposals = 300;
  float iou_threshold = 0.7F;
  /// As for `decode_boxes`.
  bool inclusive = false;
  Layout layout = Layout::kNCHW;
};

struct Proposals {
  /// `[K, 5]` rows of batch item and box, as `RoiAlign` takes them, and `[K]`. Each image's best
  /// come first.
  Tensor rois, scores;
};

/// Faster R-CNN's proposals. `anchors` is `[A, 4]`, for the first cell. `scores` are images of `A`
/// channels, and `deltas` of `A * 4`. A side grows at most 62.5 times, and is cut to the image.
SWATH_API Proposals region_proposals(const Context& context, const TensorView& scores,
                                     const TensorView& deltas, const TensorView& anchors,
                                     Size image_size, const ProposalOptions& options = {});

struct DetectionOptions {
  /// These four are as for `NonMaxSuppression`.
  float iou_threshold = 0.5F;
  std::optional<float> score_threshold{};
  int64_t max_per_class = std::numeric_limits<int64_t>::max();
  int64_t max_candidates = std::numeric_limits<int64_t>::max();
  /// Of all classes together.
  int64_t max_detections = std::numeric_limits<int64_t>::max();
  /// A class that is never reported.
  std::optional<int64_t> background{};
  /// With 0, a box suppresses only those of its own class. Otherwise all boxes compete by their
  /// best scores, and each that survives is reported with so many of its best classes.
  int64_t classes_per_box = 0;
};

struct DetectedBoxes {
  /// `[K, 4]` and `[K]`, best first.
  Tensor boxes, scores;
  /// `[K]` int64: each one's column and row of the scores.
  Tensor classes, indices;
};

/// A detector's last step, for one image. `scores` is `[N, C]`, and `boxes` is `[N, 4]`, or with a
/// box for each class `[N, C, 4]` or `[N, C * 4]`.
SWATH_API DetectedBoxes select_detections(const Context& context, const TensorView& boxes,
                                          const TensorView& scores,
                                          const DetectionOptions& options = {});

}  // namespace swath
