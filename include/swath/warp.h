/// @file
/// Affine and perspective warps. They sample as `remap` does, but make no maps.
#pragma once

#include <array>
#include <string>

#include "swath/remap.h"

namespace swath {

/// A 2 x 3 matrix, row by row.
using Matrix2x3 = std::array<double, 6>;

/// Options for `Warp`.
struct WarpOptions {
  /// Says that the matrix takes `(x, y, 1)` from the output to the source. By default it goes from
  /// the source to the output.
  bool inverse = false;
  /// How to sample between pixels: floor, nearest (ties to even), linear or cubic.
  Interpolation interpolation = Interpolation::kLinear;
  /// What lies beyond the image's edges. A transparent border shows what the caller's output held,
  /// or the fill in a new output.
  Border border = Border::kConstant;
  /// The value of a constant border.
  PerChannel fill{};
};

/// Warps images of uint8, uint16, float16 or float32 by a matrix. The warp is affine if the last
/// row of the matrix is `{0, 0, 1}`, and otherwise perspective.
class SWATH_API Warp {
 public:
  /// Makes a warp to an output of `size`. Throws if the matrix must be inverted and cannot be.
  Warp(Context context, const Matrix3x3& matrix, Size size, const WarpOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Warps `image` into a new tensor.
  Tensor run(const TensorView& image) const;
  /// Warps `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;
  /// Names the kernel chosen for `image`, and why those before it were not.
  std::string explain(const TensorInfo& image) const;

 private:
  Context context_;
  Matrix3x3 to_source_;
  Size size_;
  RemapOptions options_;
};

/// Runs a `Warp` with a 3 x 3 matrix once, into a new tensor.
inline Tensor warp_perspective(const Context& context, const TensorView& image,
                               const Matrix3x3& matrix, Size size,
                               const WarpOptions& options = {}) {
  return Warp(context, matrix, size, options).run(image);
}

/// Runs a `Warp` with a 2 x 3 matrix once, into a new tensor.
inline Tensor warp_affine(const Context& context, const TensorView& image, const Matrix2x3& matrix,
                          Size size, const WarpOptions& options = {}) {
  const auto [a, b, c, d, e, f] = matrix;
  return Warp(context, {a, b, c, d, e, f, 0, 0, 1}, size, options).run(image);
}

}  // namespace swath
