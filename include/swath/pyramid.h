// Halving and doubling images with the binomial kernel [1 4 6 4 1] / 16, and pyramids of them.
// Images are uint8, uint16, int16 or float32.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "swath/image.h"

namespace swath {

struct PyramidOptions {
  /// Any but transparent.
  Border border = Border::kReflect101;
  PerChannel fill{};
};

/// Blurs, and keeps the even rows and columns.
class SWATH_API PyramidDown {
 public:
  explicit PyramidDown(Context context, const PyramidOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Puts zeros between the pixels and blurs, with a reflect101 border and four times the gain.
class SWATH_API PyramidUp {
 public:
  /// Each side of `size` is twice the image's, which is the default, or one less.
  explicit PyramidUp(Context context, std::optional<Size> size = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor pyramid_down(const Context& context, const TensorView& image,
                           const PyramidOptions& options = {}) {
  return evaluate(PyramidDown(context, options), image);
}

inline Tensor pyramid_up(const Context& context, const TensorView& image,
                         std::optional<Size> size = {}) {
  return evaluate(PyramidUp(context, size), image);
}

/// `levels` images, from 1 to 32: a copy of `image`, and then each one halved.
SWATH_API std::vector<Tensor> gaussian_pyramid(const Context& context, const TensorView& image,
                                               int64_t levels, const PyramidOptions& options = {});

/// Each level of the Gaussian pyramid less `pyramid_up` of the next: int16 from uint8, and float32
/// from uint16 and float32. The last is the Gaussian pyramid's own, in the image's type.
SWATH_API std::vector<Tensor> laplacian_pyramid(const Context& context, const TensorView& image,
                                                int64_t levels, const PyramidOptions& options = {});

}  // namespace swath
