/// @file
/// Samples feature maps at places that a network has computed, as PyTorch and ONNX do.
///
/// A grid is `[N, ..., R]` for `R` spatial axes. Its last axis holds x first, then y, then z, each
/// from -1 at one end of its axis to 1 at the other.
#pragma once

#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

/// Options for `GridSample`.
struct GridSampleOptions {
  /// How to sample between pixels: nearest (ties to even), linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// What lies beyond the edges; it may not be transparent. The constant is zero, which a NaN
  /// coordinate also gives.
  Border border = Border::kConstant;
  /// Whether -1 and 1 are the centres of the outermost pixels, and not their outer edges.
  bool align_corners = false;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Samples a batch of feature maps, with one to three spatial axes, at the places in a grid. The
/// output has the batch and channels of `x` and the spatial axes of `grid`. Types other than floats
/// take nearest interpolation only. It is fastest with channels last in memory.
class SWATH_API GridSample {
 public:
  /// Makes the operator. Throws if it lacks the interpolation or the border.
  explicit GridSample(Context context, const GridSampleOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& grid) const;
  /// Samples `x` at the places in `grid`, into `y`.
  void run(const TensorView& x, const TensorView& grid, const MutableView& y) const;
  /// Names the kernel chosen for `x` and `grid`, and why those before it were not.
  std::string explain(const TensorInfo& x, const TensorInfo& grid) const;

 private:
  Context context_;
  GridSampleOptions options_;
};

/// Makes grids for `GridSample` from a batch of affine maps `[N, R, R + 1]` of any float type, each
/// from the output to the source.
class SWATH_API AffineGrid {
 public:
  /// Makes the operator for a `size` of two or three spatial lengths, outermost first.
  /// `align_corners` is as in `GridSampleOptions`.
  AffineGrid(Context context, const Shape& size, bool align_corners = false)
      : context_(std::move(context)), size_(size), align_corners_(align_corners) {}

  /// Returns the type and shape of `grid`, or the reason why `theta` is refused.
  Result<TensorInfo> validate(const TensorInfo& theta) const;
  /// Writes the grid of each map in `theta` into `grid`.
  void run(const TensorView& theta, const MutableView& grid) const;

 private:
  Context context_;
  Shape size_;
  bool align_corners_;
};

/// Runs a `GridSample` once, into a new tensor.
inline Tensor grid_sample(const Context& context, const TensorView& x, const TensorView& grid,
                          const GridSampleOptions& options = {}) {
  return evaluate(GridSample(context, options), x, grid);
}

/// Runs an `AffineGrid` once, into a new tensor.
inline Tensor affine_grid(const Context& context, const TensorView& theta, const Shape& size,
                          bool align_corners = false) {
  return evaluate(AffineGrid(context, size, align_corners), theta);
}

}  // namespace swath
