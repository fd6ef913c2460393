/// @file
/// From a camera frame or a decoded image to a network's input, in one pass.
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
  kStretch,    ///< scale each axis by itself
  kCrop,       ///< scale until the frame covers the output, and keep the centre
  kLetterbox,  ///< scale until the frame fits in the output, and pad both sides
};

constexpr Names<3> names_of(Fit) { return {"fit", {"stretch", "crop", "letterbox"}}; }

/// A rectangle of whole pixels in a frame.
struct Rect {
  /// The first row.
  int64_t top = 0;
  /// The first column.
  int64_t left = 0;
  /// The number of rows.
  int64_t height = 0;
  /// The number of columns.
  int64_t width = 0;

  /// Returns whether the places and the sizes are equal.
  bool operator==(const Rect&) const = default;
};

/// Options for `Preprocess`, in the order in which its steps run.
struct PreprocessOptions {
  /// The frames' format, which may be any but HSV and Lab.
  PixelFormat source = PixelFormat::kRgb;
  /// What YUV values mean, and the weights of grey.
  ColorOptions color{};
  /// Maps that correct a lens, of the frame's size, as for `remap`. They are copied. Sampling is
  /// linear, and what lies outside the frame is black.
  std::optional<Maps> maps{};

  /// What to do when the frame and the output differ in shape.
  Fit fit = Fit::kStretch;
  /// With `Fit::kCrop`, the part of the short side to keep: 0.875 resizes to 256 and keeps 224.
  double crop_fraction = 1;
  /// The filter for resizing, as in `ResizeOptions`.
  Interpolation interpolation = Interpolation::kLinear;
  /// Takes Pillow's filters, which widen as the image shrinks. Without it they are OpenCV's.
  bool antialias = true;

  /// The output's channels: RGB, BGR or grey. `fill`, `scale`, `mean` and `std` count channels in
  /// this order.
  PixelFormat target = PixelFormat::kRgb;
  /// The level of a letterbox's padding, from 0 to 255.
  PerChannel fill = 0;
  /// The factor in `(x * scale - mean) / std`, which each level `x` from 0 to 255 becomes.
  PerChannel scale = 1;
  /// The term that is subtracted in `(x * scale - mean) / std`.
  PerChannel mean = 0;
  /// The divisor in `(x * scale - mean) / std`.
  PerChannel std = 1;

  /// Where the output has its channels.
  Layout layout = Layout::kNCHW;
  /// The output's type: float32 or float16; or uint8 or int8, which use `quantization`.
  DType dtype = DType::kFloat32;
  /// The quantization of a uint8 or int8 output.
  Quantization quantization{};
};

/// Takes places in the output of a `Preprocess`, such as the corners of a detected box, back to the
/// frame. Both count from the outer corner of the first pixel. With lens maps, the frame is the
/// corrected one.
struct FrameTransform {
  /// The width of an output pixel, in pixels of the frame.
  double scale_x;
  /// The height of an output pixel, in pixels of the frame.
  double scale_y;
  /// Where the output's left edge is in the frame.
  double offset_x;
  /// Where the output's top edge is in the frame.
  double offset_y;

  /// Returns the frame's x for an x in the output.
  double x(double output_x) const { return output_x * scale_x + offset_x; }
  /// Returns the frame's y for a y in the output.
  double y(double output_y) const { return output_y * scale_y + offset_y; }
};

/// Turns uint8 or P010 frames of any size into a network's input, a batch of one, with no full-size
/// image in between. Where a call is given a `crop`, it takes that part of the frame, after lens
/// correction, in place of the whole.
class SWATH_API Preprocess {
 public:
  /// Prepares for an output of `size`. Throws if the options are wrong whatever the frame.
  Preprocess(Context context, Size size, const PreprocessOptions& options = {});

  /// Returns the type and shape of `output`, or the reason why `frame` or `crop` is refused.
  Result<TensorInfo> validate(const FrameInfo& frame, const std::optional<Rect>& crop = {}) const;
  /// Turns `frame`, or the `crop` of it, into `output`.
  void run(const Frame& frame, const MutableView& output,
           const std::optional<Rect>& crop = {}) const;
  /// Names the kernels chosen for `frame`, and why those before them were not.
  std::string explain(const FrameInfo& frame) const;

  /// Validates a frame that is one array. These overloads are templates only so that braces which
  /// fit both forms choose the one that takes planes.
  template <class = void>
  Result<TensorInfo> validate(const TensorInfo& image, const std::optional<Rect>& crop = {}) const {
    return validate(FrameInfo(image), crop);
  }
  /// Preprocesses a frame that is one array, which may be written in braces: `{pixels, {h, w, 3}}`.
  template <class = void>
  void run(const TensorView& image, const MutableView& output,
           const std::optional<Rect>& crop = {}) const {
    run(Frame(image), output, crop);
  }
  /// Explains the choice of kernels for a frame that is one array.
  template <class = void>
  std::string explain(const TensorInfo& image) const {
    return explain(FrameInfo(image));
  }

  /// Returns the way back from the output to a frame of `frame_size`, from which `crop` was taken.
  FrameTransform transform(Size frame_size, const std::optional<Rect>& crop = {}) const;

  /// Returns the type and shape of the output of `run_boxes`, or the reason why the inputs are
  /// refused.
  Result<TensorInfo> validate_boxes(const FrameInfo& frame, const TensorInfo& boxes) const;
  /// Writes a batch item into `output` for each of `boxes`, which is `[N, 4]` of any type: rows of
  /// x1, y1, x2 and y2, as a detector gives them. A box grows to whole pixels and is cut to the
  /// frame. One that is left with no pixels takes the nearest. A box that is inverted or holds NaN
  /// throws before anything is written.
  void run_boxes(const Frame& frame, const TensorView& boxes, const MutableView& output) const;
  /// Returns the way back to the frame from each batch item that `run_boxes` makes of `boxes`.
  std::vector<FrameTransform> transform_boxes(Size frame_size, const TensorView& boxes) const;

  /// Returns the output's height and width.
  Size size() const;
  /// Returns the options that the operator was made with.
  const PreprocessOptions& options() const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Preprocess` once, into a new tensor.
inline Tensor preprocess(const Context& context, const Frame& frame, Size size,
                         const PreprocessOptions& options = {}) {
  return evaluate(Preprocess(context, size, options), frame);
}
/// Runs a `Preprocess` once on a frame that is one array, into a new tensor.
template <class = void>
Tensor preprocess(const Context& context, const TensorView& image, Size size,
                  const PreprocessOptions& options = {}) {
  return preprocess(context, Frame(image), size, options);
}

}  // namespace swath
