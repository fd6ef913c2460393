/// @file
/// From the raw outputs of a detector's heads to boxes: the layers of SSD and Faster R-CNN.
///
/// A box is x1, y1, x2 and y2. Inputs may have any float type, and results are float32.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "swath/detection.h"
#include "swath/image.h"

namespace swath {

/// Options for `prior_boxes`. Sizes and steps are in pixels of the image.
struct PriorBoxOptions {
  /// The sides of the basic squares; there must be at least one. Each gives a square, then a larger
  /// one if there are `max_sizes`, then a box for each ratio.
  std::vector<float> min_sizes{};
  /// Empty, or one size for each of `min_sizes`. The larger square's side is the geometric mean of
  /// the two.
  std::vector<float> max_sizes{};
  /// Ratios of width to height. A ratio of 1, or one that has come before, adds no box.
  std::vector<float> aspect_ratios{};
  /// Follows each ratio with its reciprocal.
  bool flip = true;
  /// Cuts the boxes to the image.
  bool clip = false;
  /// The distance between cells, down and across. By default it is the image's size over the map's.
  std::optional<std::array<float, 2>> step{};
  /// Where a box's centre lies within its cell, as a fraction of the step.
  float offset = 0.5F;
};

/// Makes SSD's `A` boxes around each cell of a feature map: `[H * W * A, 4]`, as fractions of the
/// image's size.
SWATH_API Tensor prior_boxes(const Context& context, Size map_size, Size image_size,
                             const PriorBoxOptions& options);

/// What a box's four deltas mean.
enum class BoxCoding : uint8_t {
  kCenterSize,  ///< how far the centre moves, in sides of the box, and the logarithms of its growth
  kCorner,      ///< how far each corner moves
  kCornerSize,  ///< how far each corner moves, in sides of the box
};

constexpr Names<3> names_of(BoxCoding) {
  return {"coding", {"center_size", "corner", "corner_size"}};
}

/// Options for `decode_boxes`.
struct DecodeBoxesOptions {
  /// What the four deltas mean.
  BoxCoding coding = BoxCoding::kCenterSize;
  /// Factors that multiply the four deltas first. SSD has 0.1, 0.1, 0.2 and 0.2.
  std::array<float, 4> variances{1, 1, 1, 1};
  /// The format of the boxes that are given. The results are always corners.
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

/// Options for `region_proposals`.
struct ProposalOptions {
  /// The distance from one cell of the feature map to the next, in pixels of the image.
  float stride = 16;
  /// Boxes with a side shorter than this, in pixels, are dropped first.
  float min_size = 16;
  /// How many of each image's best boxes take part in the suppression.
  int64_t max_candidates = 6000;
  /// The most boxes to keep for each image.
  int64_t max_proposals = 300;
  /// A box is dropped when its intersection over union with a better one is above this.
  float iou_threshold = 0.7F;
  /// x2 and y2 name a box's last pixel, so that its width is `x2 - x1 + 1`.
  bool inclusive = false;
  /// The layout of `scores` and `deltas`.
  Layout layout = Layout::kNCHW;
};

/// The result of `region_proposals`. Each image's best boxes come first.
struct Proposals {
  /// `[K, 5]` rows of batch item and box, as `RoiAlign` takes them.
  Tensor rois;
  /// `[K]`: each box's score.
  Tensor scores;
};

/// Makes Faster R-CNN's proposals. `anchors` is `[A, 4]`, for the first cell. `scores` is a batch
/// of images with `A` channels, and `deltas` one with `A * 4`. A side grows at most 62.5 times, and
/// is cut to the image.
SWATH_API Proposals region_proposals(const Context& context, const TensorView& scores,
                                     const TensorView& deltas, const TensorView& anchors,
                                     Size image_size, const ProposalOptions& options = {});

/// Options for `select_detections`.
struct DetectionOptions {
  /// A box is dropped when its intersection over union with a better one is above this.
  float iou_threshold = 0.5F;
  /// Only scores above this take part. NaN never does.
  std::optional<float> score_threshold{};
  /// The most boxes to keep for each class, or in all if `classes_per_box` is not 0.
  int64_t max_per_class = std::numeric_limits<int64_t>::max();
  /// How many of the best scores take part: for each class, or in all if `classes_per_box` is
  /// not 0.
  int64_t max_candidates = std::numeric_limits<int64_t>::max();
  /// The most detections to report, of all classes together.
  int64_t max_detections = std::numeric_limits<int64_t>::max();
  /// A class that is never reported.
  std::optional<int64_t> background{};
  /// With 0, a box suppresses only boxes of its own class. Otherwise all boxes compete by their
  /// best scores, and each that survives is reported with this many of its best classes.
  int64_t classes_per_box = 0;
};

/// The result of `select_detections`: `K` detections, best first.
struct DetectedBoxes {
  /// Float32 `[K, 4]`: rows of x1, y1, x2 and y2.
  Tensor boxes;
  /// Float32 `[K]`: each detection's score.
  Tensor scores;
  /// Int64 `[K]`: each detection's class, which is its column in the given scores.
  Tensor classes;
  /// Int64 `[K]`: each detection's row in the given boxes and scores.
  Tensor indices;
};

/// Picks one image's detections by non-maximum suppression, as a detector's last step. `scores` is
/// `[N, C]`. `boxes` is `[N, 4]`, or with a box for each class `[N, C, 4]` or `[N, C * 4]`.
SWATH_API DetectedBoxes select_detections(const Context& context, const TensorView& boxes,
                                          const TensorView& scores,
                                          const DetectionOptions& options = {});

}  // namespace swath
