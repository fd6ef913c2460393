// Histograms of oriented gradients, and a detector that slides a linear model over them.
#pragma once

#include <memory>
#include <optional>

#include "swath/image.h"

namespace swath {

struct HogOptions {
  /// Pixels along a cell's side, up to 64.
  int64_t cell = 8;
  /// Cells along a block's side, up to 8. Blocks start one cell apart.
  int64_t block = 2;
  /// Over half a turn, from 2 to 64.
  int64_t bins = 9;
  /// Takes the square root of each sample first.
  bool gamma = false;
};

/// Dalal and Triggs's descriptor of a uint8 image, as float32
/// `[blocks down, blocks across, block, block, bins]`. Each pixel counts with its steepest channel,
/// of at most four. Pixels beyond the last whole cell do not count.
class SWATH_API Hog {
 public:
  explicit Hog(Context context, const HogOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct HogDetectOptions {
  /// Both as in `HogOptions`. The weights' shape gives the rest.
  int64_t cell = 8;
  bool gamma = false;
  /// The least score of a detection.
  float threshold = 0;
  /// How many times smaller each level is than the one before: more than 1.
  double scale = 1.05;
  /// The most levels, up to 256. They also end when the window no longer fits.
  int64_t levels = 64;
  /// A box is dropped when its intersection over union with a better one is above this, and the
  /// best come first. Without it all are kept, in the order of level, row and column.
  std::optional<float> iou_threshold = 0.3F;
};

struct Detections {
  /// Float32 `[n, 4]`: top, left, bottom and right, in the image's pixels.
  Tensor boxes;
  /// Float32 `[n]`.
  Tensor scores;
};

/// Scores windows that are one cell apart, in ever smaller copies of an image. `weights` has the
/// shape of one window's `Hog`, and a score is the sum of their products, plus `bias`.
class SWATH_API HogDetect {
 public:
  HogDetect(Context context, const TensorView& weights, float bias,
            const HogDetectOptions& options = {});

  /// Describes the most boxes that an image like this could give.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Returns how many detections there are, and writes as many as the outputs have rows for.
  int64_t run(const TensorView& image, const MutableView& boxes, const MutableView& scores) const;
  /// Runs into new tensors.
  Detections operator()(const TensorView& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor hog(const Context& context, const TensorView& image, const HogOptions& options = {}) {
  return evaluate(Hog(context, options), image);
}

inline Detections hog_detect(const Context& context, const TensorView& image,
                             const TensorView& weights, float bias = 0,
                             const HogDetectOptions& options = {}) {
  return HogDetect(context, weights, bias, options)(image);
}

}  // namespace swath
