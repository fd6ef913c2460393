// What is made from an image's gradient: its length, its direction, and edges.
#pragma once

#include <memory>

#include "swath/image.h"

namespace swath {

enum class GradientNorm : uint8_t { kL1, kL2 };

constexpr Names<2> names_of(GradientNorm) { return {"norm", {"l1", "l2"}}; }

/// The length of each `(dx, dy)` as float32, from two int16 or two float32 images.
class SWATH_API Magnitude {
 public:
  explicit Magnitude(Context context, GradientNorm norm = GradientNorm::kL2)
      : context_(std::move(context)), norm_(norm) {}

  Result<TensorInfo> validate(const TensorInfo& dx, const TensorInfo& dy) const;
  void run(const TensorView& dx, const TensorView& dy, const MutableView& out) const;

 private:
  Context context_;
  GradientNorm norm_;
};

struct PhaseOptions {
  /// In place of radians.
  bool degrees = false;
};

/// The same for the angle, from 0 up to a full turn. The angle of (0, 0) is 0.
class SWATH_API Phase {
 public:
  explicit Phase(Context context, PhaseOptions options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& dx, const TensorInfo& dy) const;
  void run(const TensorView& dx, const TensorView& dy, const MutableView& out) const;

 private:
  Context context_;
  PhaseOptions options_;
};

struct CannyOptions {
  /// Of the Sobel filter: 3, 5 or 7.
  int64_t size = 3;
  GradientNorm norm = GradientNorm::kL1;
  /// Any but transparent.
  Border border = Border::kReplicate;
  PerChannel fill{};
};

/// Canny's edges in a uint8 image with one channel, as 255 on 0. An edge is a ridge of the
/// gradient's length that stays above `low` and somewhere rises above `high`. Blur noise first.
class SWATH_API Canny {
 public:
  Canny(Context context, double low, double high, const CannyOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor magnitude(const Context& context, const TensorView& dx, const TensorView& dy,
                        GradientNorm norm = GradientNorm::kL2) {
  return evaluate(Magnitude(context, norm), dx, dy);
}

inline Tensor phase(const Context& context, const TensorView& dx, const TensorView& dy,
                    PhaseOptions options = {}) {
  return evaluate(Phase(context, options), dx, dy);
}

inline Tensor canny(const Context& context, const TensorView& image, double low, double high,
                    const CannyOptions& options = {}) {
  return evaluate(Canny(context, low, high, options), image);
}

}  // namespace swath
