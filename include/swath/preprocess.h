// From a camera frame or a decoded image to a network's input, in one pass.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "swath/color.h"
#include "swath/quantization.h"
#include "swath/remap.h"
#include "swath/window.h"

namespace swath {

/// What to do when the frame and the output differ in shape.
enum class Fit : uint8_t {
  kStretch,
  kCrop,       ///< scale until the frame covers the output, and keep the centre
  kLetterbox,  ///< scale until the frame fits in the output, and pad both sides
};

constexpr Names<3> names_of(Fit) { return {"fit", {"stretch", "crop", "letterbox"}}; }

/// Whole pixels of a frame.
struct Rect {
  int64_t top = 0, left = 0, height = 0, width = 0;

  bool operator==(const Rect&) const = default;
};

/// The steps run in this order.
struct PreprocessOptions {
  PixelFormat source = PixelFormat::kRgb;
  ColorOptions color{};
  /// Lens correction: maps of the frame's size, as for `remap`. They are copied. Sampling is
  /// linear, and what lies outside the frame is black.
  std::optional<Maps> maps{};

  Fit fit = Fit::kStretch;
  /// With `Fit::kCrop`, the part of the short side to keep: 0.875 resizes to 256 and keeps 224.
  double crop_fraction = 1;
  Interpolation interpolation = Interpolation::kLinear;
  bool antialias = true;

  /// The output's channels: RGB, BGR or grey. The four `PerChannel`s below count in that order.
  PixelFormat target = PixelFormat::kRgb;
  /// A letterbox's padding, from 0 to 255.
  PerChannel fill = 0;
  /// Each level `x` becomes `(x * scale - mean) / std`.
  PerChannel scale = 1;
  PerChannel mean = 0;
  PerChannel std = 1;

  Layout layout = Layout::kNCHW;
  /// Float32 or float16; or uint8 or int8, which use `quantization`.
  DType dtype = DType::kFloat32;
  Quantization quantization{};
};

/// Takes places in the output, such as the corners of a detected box, back to the frame. Both count
/// from the outer corner of the first pixel. With lens maps, the frame is the corrected one.
struct FrameTransform {
  double scale_x, scale_y, offset_x, offset_y;

  double x(double output_x) const { return output_x * scale_x + offset_x; }
  double y(double output_y) const { return output_y * scale_y + offset_y; }
};

/// Turns uint8 or P010 frames of any size into a batch of one, with no full-size image in between.
/// `crop` takes a part of the frame, after lens correction, in place of the whole.
class SWATH_API Preprocess {
 public:
  /// Throws if the options are wrong whatever the frame.
  Preprocess(Context context, Size size, const PreprocessOptions& options = {});

  Result<TensorInfo> validate(const FrameInfo& frame, const std::optional<Rect>& crop = {}) const;
  void run(const Frame& frame, const MutableView& output,
           const std::optional<Rect>& crop = {}) const;
  std::string explain(const FrameInfo& frame) const;

  /// The same for a frame in one array, which may be written in braces: `{pixels, {h, w, 3}}`.
  /// They are templates only so that braces which fit both forms choose the one above.
  template <class = void>
  Result<TensorInfo> validate(const TensorInfo& image, const std::optional<Rect>& crop = {}) const {
    return validate(FrameInfo(image), crop);
  }
  template <class = void>
  void run(const TensorView& image, const MutableView& output,
           const std::optional<Rect>& crop = {}) const {
    run(Frame(image), output, crop);
  }
  template <class = void>
  std::string explain(const TensorInfo& image) const {
    return explain(FrameInfo(image));
  }

  FrameTransform transform(Size frame_size, const std::optional<Rect>& crop = {}) const;

  /// The same with a batch item for each of `boxes`, which is `[N, 4]` of any type: rows of x1, y1,
  /// x2 and y2, as a detector gives them. A box grows to whole pixels and is cut to the frame. One
  /// that is left with none takes the nearest.
  Result<TensorInfo> validate_boxes(const FrameInfo& frame, const TensorInfo& boxes) const;
  void run_boxes(const Frame& frame, const TensorView& boxes, const MutableView& output) const;
  std::vector<FrameTransform> transform_boxes(Size frame_size, const TensorView& boxes) const;

  Size size() const;
  const PreprocessOptions& options() const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

inline Tensor preprocess(const Context& context, const Frame& frame, Size size,
                         const PreprocessOptions& options = {}) {
  return evaluate(Preprocess(context, size, options), frame);
}
template <class = void>
Tensor preprocess(const Context& context, const TensorView& image, Size size,
                  const PreprocessOptions& options = {}) {
  return preprocess(context, Frame(image), size, options);
}

}  // namespace swath
