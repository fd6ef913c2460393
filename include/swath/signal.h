// Fourier transforms. A signal's last axis has length 1 for real numbers, or 2 for complex ones.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/operator.h"

namespace swath {

namespace detail {
class FftPlans;
}

struct FftOptions {
  /// Counts the last axis, which it may not be.
  int64_t axis = -2;
  /// The signal is cut, or padded with zeros, to this length.
  std::optional<int64_t> length{};
  /// Also divides by the length.
  bool inverse = false;
  /// The signal is real, and its spectrum holds only the first `length / 2 + 1` frequencies.
  bool onesided = false;
};

/// The discrete Fourier transform along one axis, of any length up to 2^26, for every float type.
class SWATH_API Fft {
 public:
  explicit Fft(Context context, const FftOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  FftOptions options_;
  std::shared_ptr<const detail::FftPlans> plans_;
};

struct StftOptions {
  /// Multiplies each frame. It is read on each run.
  std::optional<TensorView> window{};
  /// Keeps the first `frame_length / 2 + 1` frequencies. The signal must be real.
  bool onesided = true;
};

/// From `[..., samples, 1 or 2]` to `[..., frames, frequencies, 2]`. The signal is not padded.
class SWATH_API Stft {
 public:
  Stft(Context context, int64_t frame_length, int64_t frame_step, const StftOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  int64_t frame_length_, frame_step_;
  StftOptions options_;
  std::shared_ptr<const detail::FftPlans> plans_;
};

inline Tensor fft(const Context& context, const TensorView& x, const FftOptions& options = {}) {
  return evaluate(Fft(context, options), x);
}

inline Tensor stft(const Context& context, const TensorView& x, int64_t frame_length,
                   int64_t frame_step, const StftOptions& options = {}) {
  return evaluate(Stft(context, frame_length, frame_step, options), x);
}

}  // namespace swath
