/// @file
/// Resizes any axes of a tensor, with the conventions of ONNX's Resize.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

/// Where output `x` lies in the input.
enum class CoordinateMode : uint8_t {
  kHalfPixel,           ///< `(x + 1/2) / scale - 1/2`
  kHalfPixelSymmetric,  ///< as `kHalfPixel`, but centred where the output's length was rounded
  kPytorchHalfPixel,    ///< as `kHalfPixel`, but 0 for a single output
  kAlignCorners,        ///< `x * (input - 1) / (output - 1)`
  kAsymmetric,          ///< `x / scale`
  kTfHalfPixelForNn,    ///< `(x + 1/2) / scale`
  kTfCropAndResize,     ///< corners aligned with those of a region
};

constexpr Names<7> names_of(CoordinateMode) {
  return {"coordinate_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}};
}

/// How nearest interpolation rounds a coordinate.
enum class NearestMode : uint8_t {
  kRoundPreferFloor,  ///< to nearest, with halves down
  kRoundPreferCeil,   ///< to nearest, with halves up
  kFloor,             ///< down
  kCeil,              ///< up
  kCeilIfShrinking,  ///< up on an axis that shrinks and otherwise down, as ONNX did before opset 11
};

constexpr Names<5> names_of(NearestMode) {
  return {"nearest_mode",
          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"}};
}

/// Options for `Interpolate`.
struct InterpolateOptions {
  /// How to sample between elements: nearest, linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// Where each output lies in the input.
  CoordinateMode coordinate_mode = CoordinateMode::kHalfPixel;
  /// How nearest interpolation rounds a coordinate.
  NearestMode nearest_mode = NearestMode::kRoundPreferFloor;
  /// Widens a linear or cubic filter along each axis that shrinks.
  bool antialias = false;
  /// The coefficient of the cubic filter, from -2 to 2.
  double cubic_a = -0.75;
  /// Drops the taps beyond an edge, where otherwise the edge repeats.
  bool exclude_outside = false;
  /// The value for the part of a region that lies outside the input.
  double fill = 0;
};

/// The output's shape, and how each of its axes lies on the input's.
struct InterpolateTarget {
  /// How one axis of the output lies on the input's.
  struct Axis {
    /// The output's length over the input's, before rounding. 0 stands for the ratio of the actual
    /// lengths. Any other value must give the output's length to within 1.
    double scale = 0;
    /// Where the region starts, for `kTfCropAndResize`: 0 is the first element and 1 the last.
    double begin = 0;
    /// Where the region ends, for `kTfCropAndResize`: 0 is the first element and 1 the last.
    double end = 1;

    /// Returns whether the scales and the regions are equal.
    bool operator==(const Axis&) const = default;
  };

  /// The output's shape, which has as many axes as the input's.
  Shape shape;
  /// One entry for each axis, outermost first.
  std::array<Axis, kMaxRank> axes{};

  /// Returns whether the shapes and all the axes are equal.
  bool operator==(const InterpolateTarget&) const = default;
};

/// Resizes any axes of a tensor. It takes every element type, but bool only with nearest
/// interpolation. It is fastest when the input and the output have their axes in the same order in
/// memory.
class SWATH_API Interpolate {
 public:
  /// Makes the operator. `validate` and `run` check the options.
  explicit Interpolate(Context context, const InterpolateOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const InterpolateTarget& target) const;
  /// Resizes `x` to `target`, into `y`.
  void run(const TensorView& x, const InterpolateTarget& target, const MutableView& y) const;
  /// Names the kernel chosen for `x` and `target`, and why those before it were not. It looks only
  /// at the type, shape and strides of `x`.
  std::string explain(const TensorView& x, const InterpolateTarget& target) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs an `Interpolate` once, into a new tensor of `shape`.
inline Tensor interpolate(const Context& context, const TensorView& x, const Shape& shape,
                          const InterpolateOptions& options = {}) {
  const Interpolate op(context, options);
  Tensor y(op.validate(x.info(), {shape}).value());
  op.run(x, {shape}, y);
  return y;
}

/// Options for `crop_and_resize`.
struct CropAndResizeOptions {
  /// How to sample between pixels: nearest, linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// The value for the part of a box that lies outside the image.
  double fill = 0;
  /// Where the images and the crops have their channels.
  Layout layout = Layout::kNCHW;
};

/// Makes one crop of `size` for each row (y1, x1, y2, x2) of the float32 `boxes`, from the image
/// that the int32 or int64 `batch_indices` names. 0 is the first pixel's centre and 1 the last's.
SWATH_API Tensor crop_and_resize(const Context& context, const TensorView& images,
                                 const TensorView& boxes, const TensorView& batch_indices,
                                 Size size, const CropAndResizeOptions& options = {});

}  // namespace swath
