/// @file
/// Histograms of oriented gradients, and a detector that slides a linear model over them.
#pragma once

#include <memory>
#include <optional>

#include "swath/image.h"

namespace swath {

/// Options for `Hog`.
struct HogOptions {
  /// The number of pixels along a cell's side, up to 64.
  int64_t cell = 8;
  /// The number of cells along a block's side, up to 8. Blocks start one cell apart.
  int64_t block = 2;
  /// The number of orientation bins, from 2 to 64. Together they cover half a turn.
  int64_t bins = 9;
  /// Takes the square root of each sample first.
  bool gamma = false;
};

/// Computes Dalal and Triggs's descriptor of a uint8 image, as float32
/// `[blocks down, blocks across, block, block, bins]`. Each pixel counts with its steepest channel,
/// of at most four. Pixels beyond the last whole cell do not count.
class SWATH_API Hog {
 public:
  /// Makes the operator. Throws if an option is out of range.
  explicit Hog(Context context, const HogOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the descriptor of `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Options for `HogDetect`. The block and the bins follow from the weights' shape.
struct HogDetectOptions {
  /// The number of pixels along a cell's side, as the weights were trained with.
  int64_t cell = 8;
  /// Takes the square root of each sample first, if the weights were trained so.
  bool gamma = false;
  /// The least score of a detection.
  float threshold = 0;
  /// How many times smaller each level is than the one before: more than 1.
  double scale = 1.05;
  /// The most levels, up to 256. They also end when the window no longer fits.
  int64_t levels = 64;
  /// A box is dropped when its intersection over union with a better one is above this, and the
  /// best come first. Without a value all boxes are kept, in the order of level, row and column.
  std::optional<float> iou_threshold = 0.3F;
};

/// The windows that `HogDetect` found.
struct Detections {
  /// Float32 `[n, 4]`: top, left, bottom and right, in the image's pixels.
  Tensor boxes;
  /// Float32 `[n]`: each box's score.
  Tensor scores;
};

/// Scores windows that are one cell apart, in ever smaller copies of a uint8 image. A score is the
/// dot product of the window's `Hog` descriptor and the weights, plus a bias.
class SWATH_API HogDetect {
 public:
  /// Copies `weights`, which are floats in the shape of one window's `Hog` descriptor.
  HogDetect(Context context, const TensorView& weights, float bias,
            const HogDetectOptions& options = {});

  /// Returns the type and shape of the most `boxes` that an image like this could give, or the
  /// reason why it is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Returns how many detections there are, and writes as many as fit into float32 `boxes`
  /// `[rows, 4]` and `scores` `[rows]`.
  int64_t run(const TensorView& image, const MutableView& boxes, const MutableView& scores) const;
  /// Returns all the detections, in new tensors.
  Detections operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Hog` once, into a new tensor.
inline Tensor hog(const Context& context, const TensorView& image, const HogOptions& options = {}) {
  return evaluate(Hog(context, options), image);
}

/// Runs a `HogDetect` once, into new tensors.
inline Detections hog_detect(const Context& context, const TensorView& image,
                             const TensorView& weights, float bias = 0,
                             const HogDetectOptions& options = {}) {
  return HogDetect(context, weights, bias, options)(image);
}

}  // namespace swath
