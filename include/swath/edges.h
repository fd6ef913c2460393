/// @file
/// What is made from an image's gradient: its length, its direction, and edges.
#pragma once

#include <memory>

#include "swath/image.h"

namespace swath {

/// How the length of a gradient is measured.
enum class GradientNorm : uint8_t {
  kL1,  ///< `abs(dx) + abs(dy)`
  kL2   ///< `sqrt(dx * dx + dy * dy)`
};

constexpr Names<2> names_of(GradientNorm) { return {"norm", {"l1", "l2"}}; }

/// Computes the length of each `(dx, dy)` as float32, from two int16 or two float32 images.
class SWATH_API Magnitude {
 public:
  /// Makes the operator for one way of measuring length.
  explicit Magnitude(Context context, GradientNorm norm = GradientNorm::kL2)
      : context_(std::move(context)), norm_(norm) {}

  /// Returns the type and shape of `out`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& dx, const TensorInfo& dy) const;
  /// Writes the lengths into `out`, which may share memory with an input.
  void run(const TensorView& dx, const TensorView& dy, const MutableView& out) const;

 private:
  Context context_;
  GradientNorm norm_;
};

/// Options for `Phase`.
struct PhaseOptions {
  /// Gives angles in degrees, and not in radians.
  bool degrees = false;
};

/// Computes the angle of each `(dx, dy)` as float32, from two int16 or two float32 images. An angle
/// is from 0 up to a full turn, and that of (0, 0) is 0.
class SWATH_API Phase {
 public:
  /// Makes the operator, which gives radians by default.
  explicit Phase(Context context, PhaseOptions options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `out`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& dx, const TensorInfo& dy) const;
  /// Writes the angles into `out`, which may share memory with an input.
  void run(const TensorView& dx, const TensorView& dy, const MutableView& out) const;

 private:
  Context context_;
  PhaseOptions options_;
};

/// Options for `Canny`.
struct CannyOptions {
  /// The size of the Sobel filter: 3, 5 or 7.
  int64_t size = 3;
  /// How the gradient's length is measured.
  GradientNorm norm = GradientNorm::kL1;
  /// What lies beyond the image's edges. It may not be transparent.
  Border border = Border::kReplicate;
  /// The value of a constant border.
  PerChannel fill{};
};

/// Finds Canny's edges in a uint8 image with one channel, as 255 on 0. An edge is a ridge of the
/// gradient's length that stays above `low` and somewhere rises above `high`. It does not blur, so
/// blur a noisy image first.
class SWATH_API Canny {
 public:
  /// Makes a detector. Throws unless `0 <= low <= high`.
  Canny(Context context, double low, double high, const CannyOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the edges into `out`, which may be `image`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Magnitude` once, into a new tensor.
inline Tensor magnitude(const Context& context, const TensorView& dx, const TensorView& dy,
                        GradientNorm norm = GradientNorm::kL2) {
  return evaluate(Magnitude(context, norm), dx, dy);
}

/// Runs a `Phase` once, into a new tensor.
inline Tensor phase(const Context& context, const TensorView& dx, const TensorView& dy,
                    PhaseOptions options = {}) {
  return evaluate(Phase(context, options), dx, dy);
}

/// Runs a `Canny` once, into a new tensor.
inline Tensor canny(const Context& context, const TensorView& image, double low, double high,
                    const CannyOptions& options = {}) {
  return evaluate(Canny(context, low, high, options), image);
}

}  // namespace swath
