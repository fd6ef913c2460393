// Resizes any axes of a tensor, with the conventions of ONNX's Resize.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

/// Where output `x` lies in the input.
enum class CoordinateMode : uint8_t {
  kHalfPixel,           ///< (x + 1/2) / scale - 1/2
  kHalfPixelSymmetric,  ///< the same, centred where the output's length was rounded
  kPytorchHalfPixel,    ///< the same as half pixel, but 0 for a single output
  kAlignCorners,        ///< x * (input - 1) / (output - 1)
  kAsymmetric,          ///< x / scale
  kTfHalfPixelForNn,    ///< (x + 1/2) / scale
  kTfCropAndResize,     ///< corners aligned with those of a region
};

constexpr Names<7> names_of(CoordinateMode) {
  return {"coordinate_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}};
}

/// The last one rounds down on an axis that grows, as ONNX did before opset 11.
enum class NearestMode : uint8_t {
  kRoundPreferFloor,
  kRoundPreferCeil,
  kFloor,
  kCeil,
  kCeilIfShrinking,
};

constexpr Names<5> names_of(NearestMode) {
  return {"nearest_mode",
          {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"}};
}

struct InterpolateOptions {
  /// Nearest, linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  CoordinateMode coordinate_mode = CoordinateMode::kHalfPixel;
  NearestMode nearest_mode = NearestMode::kRoundPreferFloor;
  bool antialias = false;
  double cubic_a = -0.75;
  /// Drops the taps beyond an edge, where otherwise the edge repeats.
  bool exclude_outside = false;
  /// For the part of a region that lies outside the input.
  double fill = 0;
};

/// The output's shape, and how each of its axes lies on the input's.
struct InterpolateTarget {
  struct Axis {
    /// 0 stands for the ratio of the lengths. Any other must give the output's length to within 1.
    double scale = 0;
    /// The region, for `kTfCropAndResize`: 0 is the first element and 1 the last.
    double begin = 0, end = 1;

    bool operator==(const Axis&) const = default;
  };

  Shape shape;
  std::array<Axis, kMaxRank> axes{};

  bool operator==(const InterpolateTarget&) const = default;
};

/// Takes every element type; bool only with nearest. It is fastest when the input and the output
/// have their axes in the same order in memory.
class SWATH_API Interpolate {
 public:
  explicit Interpolate(Context context, const InterpolateOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x, const InterpolateTarget& target) const;
  void run(const TensorView& x, const InterpolateTarget& target, const MutableView& y) const;
  /// Looks only at the type, shape and strides of `x`.
  std::string explain(const TensorView& x, const InterpolateTarget& target) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor interpolate(const Context& context, const TensorView& x, const Shape& shape,
                          const InterpolateOptions& options = {}) {
  const Interpolate op(context, options);
  Tensor y(op.validate(x.info(), {shape}).value());
  op.run(x, {shape}, y);
  return y;
}

struct CropAndResizeOptions {
  /// Nearest, linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  double fill = 0;
  Layout layout = Layout::kNCHW;
};

/// One crop of `size` for each row (y1, x1, y2, x2) of the float32 `boxes`, from the image that the
/// int32 or int64 `batch_indices` names. 0 is the first pixel's centre and 1 the last's.
SWATH_API Tensor crop_and_resize(const Context& context, const TensorView& images,
                                 const TensorView& boxes, const TensorView& batch_indices,
                                 Size size, const CropAndResizeOptions& options = {});

}  // namespace swath
