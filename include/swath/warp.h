// Affine and perspective warps. They sample as `remap` does, but make no maps.
#pragma once

#include <array>
#include <string>

#include "swath/remap.h"

namespace swath {

/// Row by row.
using Matrix2x3 = std::array<double, 6>;

struct WarpOptions {
  /// The matrix takes `(x, y, 1)` from the source to the output. With this it goes the other way.
  bool inverse = false;
  /// These three are as in `RemapOptions`.
  Interpolation interpolation = Interpolation::kLinear;
  Border border = Border::kConstant;
  PerChannel fill{};
};

/// A warp to an output of `size`. It is affine if the last row of the matrix is {0, 0, 1}.
class SWATH_API Warp {
 public:
  Warp(Context context, const Matrix3x3& matrix, Size size, const WarpOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  Tensor run(const TensorView& image) const;
  void run(const TensorView& image, const MutableView& out) const;
  std::string explain(const TensorInfo& image) const;

 private:
  Context context_;
  Matrix3x3 to_source_;
  Size size_;
  RemapOptions options_;
};

inline Tensor warp_perspective(const Context& context, const TensorView& image,
                               const Matrix3x3& matrix, Size size,
                               const WarpOptions& options = {}) {
  return Warp(context, matrix, size, options).run(image);
}

inline Tensor warp_affine(const Context& context, const TensorView& image, const Matrix2x3& matrix,
                          Size size, const WarpOptions& options = {}) {
  const auto [a, b, c, d, e, f] = matrix;
  return Warp(context, {a, b, c, d, e, f, 0, 0, 1}, size, options).run(image);
}

}  // namespace swath
