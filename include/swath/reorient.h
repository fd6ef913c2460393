// Flips and quarter turns of images of any element type.
#pragma once

#include <string>

#include "swath/image.h"

namespace swath {

/// What is done to an image. Each value is the EXIF orientation that it puts upright, less one.
enum class Reorientation : uint8_t {
  kNone,
  kFlipHorizontal,  ///< left and right change places
  kHalfTurn,
  kFlipVertical,
  kTranspose,  ///< about the diagonal from the top left
  kClockwise,
  kTransverse,  ///< about the other diagonal
  kCounterclockwise,
};

constexpr Names<8> names_of(Reorientation) {
  return {"how",
          {"none", "flip_horizontal", "half_turn", "flip_vertical", "transpose", "clockwise",
           "transverse", "counterclockwise"}};
}

/// Flips or turns an HW or HWC image.
class SWATH_API Reorient {
 public:
  Reorient(Context context, Reorientation how) : context_(std::move(context)), how_(how) {}

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;
  std::string explain(const TensorInfo& image) const;

 private:
  Context context_;
  Reorientation how_;
};

inline Tensor reorient(const Context& context, const TensorView& image, Reorientation how) {
  return evaluate(Reorient(context, how), image);
}

}  // namespace swath
