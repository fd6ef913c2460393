/// @file
/// Flips and quarter turns of images of any element type.
#pragma once

#include <string>

#include "swath/image.h"

namespace swath {

/// What is done to an image. Each value is the EXIF orientation that it puts upright, less one.
enum class Reorientation : uint8_t {
  kNone,              ///< a plain copy
  kFlipHorizontal,    ///< left and right change places
  kHalfTurn,          ///< a turn by 180 degrees
  kFlipVertical,      ///< top and bottom change places
  kTranspose,         ///< a flip about the diagonal from the top left
  kClockwise,         ///< a quarter turn clockwise
  kTransverse,        ///< a flip about the diagonal from the top right
  kCounterclockwise,  ///< a quarter turn counterclockwise
};

constexpr Names<8> names_of(Reorientation) {
  return {"how",
          {"none", "flip_horizontal", "half_turn", "flip_vertical", "transpose", "clockwise",
           "transverse", "counterclockwise"}};
}

/// Flips or turns an HW or HWC image.
class SWATH_API Reorient {
 public:
  /// Makes the operator for one flip or turn.
  Reorient(Context context, Reorientation how) : context_(std::move(context)), how_(how) {}

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Copies `image` into `out`, flipped or turned.
  void run(const TensorView& image, const MutableView& out) const;
  /// Names the kernel chosen for `image`, and why those before it were not.
  std::string explain(const TensorInfo& image) const;

 private:
  Context context_;
  Reorientation how_;
};

/// Runs a `Reorient` once, into a new tensor.
inline Tensor reorient(const Context& context, const TensorView& image, Reorientation how) {
  return evaluate(Reorient(context, how), image);
}

}  // namespace swath
