/// @file
/// Fourier transforms. A signal's last axis has length 1 for real numbers, or 2 for complex ones.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/operator.h"

namespace swath {

namespace detail {
class FftPlans;
}

/// Options for `Fft`.
struct FftOptions {
  /// The axis to transform. It is counted among all the axes, but may not be the last, which holds
  /// the real and imaginary parts.
  int64_t axis = -2;
  /// The length to which the input is cut, or padded with zeros. By default it is the axis's length
  /// `n`. In a onesided inverse it is the result's length, by default `2 * (n - 1)`.
  std::optional<int64_t> length{};
  /// Takes the inverse transform, which also divides by the length.
  bool inverse = false;
  /// Says that the signal is real, so that its spectrum holds only the first `length / 2 + 1`
  /// frequencies. The inverse then takes such a spectrum, and gives a real signal.
  bool onesided = false;
};

/// The discrete Fourier transform along one axis, of any length up to 2^26, for every float type.
class SWATH_API Fft {
 public:
  /// Makes the operator, which keeps its tables from run to run.
  explicit Fft(Context context, const FftOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Transforms `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  FftOptions options_;
  std::shared_ptr<const detail::FftPlans> plans_;
};

/// Options for `Stft`.
struct StftOptions {
  /// `frame_length` floats that multiply each frame. They are read on each run, so keep them alive.
  std::optional<TensorView> window{};
  /// Keeps the first `frame_length / 2 + 1` frequencies. The signal must be real.
  bool onesided = true;
};

/// The short-time Fourier transform, from `[..., samples, 1 or 2]` to
/// `[..., frames, frequencies, 2]`. The signal is not padded.
class SWATH_API Stft {
 public:
  /// Makes the operator for frames of `frame_length` samples that start `frame_step` samples apart.
  Stft(Context context, int64_t frame_length, int64_t frame_step, const StftOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Transforms each frame of `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  int64_t frame_length_, frame_step_;
  StftOptions options_;
  std::shared_ptr<const detail::FftPlans> plans_;
};

/// Runs an `Fft` once, into a new tensor.
inline Tensor fft(const Context& context, const TensorView& x, const FftOptions& options = {}) {
  return evaluate(Fft(context, options), x);
}

/// Runs an `Stft` once, into a new tensor.
inline Tensor stft(const Context& context, const TensorView& x, int64_t frame_length,
                   int64_t frame_step, const StftOptions& options = {}) {
  return evaluate(Stft(context, frame_length, frame_step, options), x);
}

}  // namespace swath
