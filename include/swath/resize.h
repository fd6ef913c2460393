/// @file
/// Changes the size of an image.
#pragma once

#include <memory>
#include <string>

#include "swath/image.h"

namespace swath {

/// Options for `Resize`.
struct ResizeOptions {
  /// The filter: nearest, linear, cubic, area or Lanczos.
  Interpolation interpolation = Interpolation::kLinear;
  /// Takes Pillow's filters, which widen as the image shrinks. Without it they are OpenCV's.
  bool antialias = false;
};

/// Resizes HW or HWC images of uint8, uint16 or float32.
class SWATH_API Resize {
 public:
  /// Makes the operator for an output of `size`. Images may have any size.
  Resize(Context context, Size size, const ResizeOptions& options = {});

  /// Returns the type and shape of `output`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Resizes `image` into `output`.
  void run(const TensorView& image, const MutableView& output) const;
  /// Names the kernel chosen for `image`, and why those before it were not.
  std::string explain(const TensorInfo& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Resize` once, into a new tensor.
inline Tensor resize(const Context& context, const TensorView& image, Size size,
                     const ResizeOptions& options = {}) {
  return evaluate(Resize(context, size, options), image);
}

}  // namespace swath
