// Changes the size of an image.
#pragma once

#include <memory>
#include <string>

#include "swath/image.h"

namespace swath {

struct ResizeOptions {
  /// Nearest, linear, cubic, area or Lanczos.
  Interpolation interpolation = Interpolation::kLinear;
  /// With it the filters are Pillow's, which widen as the image shrinks. Without it they are
  /// OpenCV's.
  bool antialias = false;
};

/// Resizes HW or HWC images of uint8, uint16 or float32.
class SWATH_API Resize {
 public:
  Resize(Context context, Size size, const ResizeOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& output) const;
  std::string explain(const TensorInfo& image) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor resize(const Context& context, const TensorView& image, Size size,
                     const ResizeOptions& options = {}) {
  return evaluate(Resize(context, size, options), image);
}

}  // namespace swath
