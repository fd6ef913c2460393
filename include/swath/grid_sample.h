// Samples feature maps at places that a network has computed, as PyTorch and ONNX do.
//
// A grid is `[N, ..., R]` for `R` spatial axes. Its last axis holds x first, then y, then z, each
// from -1 at one end of its axis to 1 at the other.
#pragma once

#include <string>

#include "swath/image.h"
#include "swath/window.h"

namespace swath {

struct GridSampleOptions {
  /// Nearest (ties to even), linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// Any but transparent. The constant is zero, which a NaN coordinate also gives.
  Border border = Border::kConstant;
  /// Whether -1 and 1 are the centres of the outermost pixels, and not their outer edges.
  bool align_corners = false;
  Layout layout = Layout::kNCHW;
};

/// The output has the batch and channels of `x` and the spatial axes of `grid`. Types other than
/// floats take nearest interpolation only. It is fastest with channels last in memory.
class SWATH_API GridSample {
 public:
  explicit GridSample(Context context, const GridSampleOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& grid) const;
  void run(const TensorView& x, const TensorView& grid, const MutableView& y) const;
  std::string explain(const TensorInfo& x, const TensorInfo& grid) const;

 private:
  Context context_;
  GridSampleOptions options_;
};

/// The grids of a batch of affine maps `[N, R, R + 1]`, each from the output to the source. `size`
/// has the output's `R` spatial lengths, outermost first.
class SWATH_API AffineGrid {
 public:
  AffineGrid(Context context, const Shape& size, bool align_corners = false)
      : context_(std::move(context)), size_(size), align_corners_(align_corners) {}

  Result<TensorInfo> validate(const TensorInfo& theta) const;
  void run(const TensorView& theta, const MutableView& grid) const;

 private:
  Context context_;
  Shape size_;
  bool align_corners_;
};

inline Tensor grid_sample(const Context& context, const TensorView& x, const TensorView& grid,
                          const GridSampleOptions& options = {}) {
  return evaluate(GridSample(context, options), x, grid);
}

inline Tensor affine_grid(const Context& context, const TensorView& theta, const Shape& size,
                          bool align_corners = false) {
  return evaluate(AffineGrid(context, size, align_corners), theta);
}

}  // namespace swath
