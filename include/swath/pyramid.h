/// @file
/// Halving and doubling images with the binomial kernel `[1 4 6 4 1] / 16`, and pyramids of them.
/// Images are uint8, uint16, int16 or float32.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "swath/image.h"

namespace swath {

/// Options for `PyramidDown`, and for the functions that make pyramids.
struct PyramidOptions {
  /// What lies beyond the image's edges. It may not be transparent.
  Border border = Border::kReflect101;
  /// The value of a constant border.
  PerChannel fill{};
};

/// Halves an image: it blurs, and keeps the even rows and columns.
class SWATH_API PyramidDown {
 public:
  /// Makes the operator. Throws if the border is transparent.
  explicit PyramidDown(Context context, const PyramidOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Halves `image` into `out`, which may share memory with it.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Doubles an image: it puts zeros between the pixels and blurs, with a reflect101 border and four
/// times the gain.
class SWATH_API PyramidUp {
 public:
  /// Makes the operator for an output of `size`. Each side is twice the image's, which is the
  /// default, or one less.
  explicit PyramidUp(Context context, std::optional<Size> size = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Doubles `image` into `out`, which may share memory with it.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `PyramidDown` once, into a new tensor.
inline Tensor pyramid_down(const Context& context, const TensorView& image,
                           const PyramidOptions& options = {}) {
  return evaluate(PyramidDown(context, options), image);
}

/// Runs a `PyramidUp` once, into a new tensor.
inline Tensor pyramid_up(const Context& context, const TensorView& image,
                         std::optional<Size> size = {}) {
  return evaluate(PyramidUp(context, size), image);
}

/// Returns `levels` images, from 1 to 32: a copy of `image`, and then each one halved.
SWATH_API std::vector<Tensor> gaussian_pyramid(const Context& context, const TensorView& image,
                                               int64_t levels, const PyramidOptions& options = {});

/// Returns each level of the Gaussian pyramid minus `pyramid_up` of the next: int16 from uint8, and
/// float32 from uint16 and float32. The last level is the Gaussian pyramid's own, in the image's
/// type.
SWATH_API std::vector<Tensor> laplacian_pyramid(const Context& context, const TensorView& image,
                                                int64_t levels, const PyramidOptions& options = {});

}  // namespace swath
