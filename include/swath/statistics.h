/// @file
/// Counts, sums and extremes of an image: uint8, uint16, int16 or float32, unless said otherwise.
#pragma once

#include <optional>
#include <utility>

#include "swath/image.h"

namespace swath {

/// Options for `Histogram`.
struct HistogramOptions {
  /// The number of bins, at most 2^20.
  int64_t bins = 256;
  /// The values to count: from the first up to, but without, the second. By default it is all of an
  /// integer type. Float32 has no default.
  std::optional<std::pair<double, double>> range{};
};

/// Counts the samples in equal bins, as int64: `[bins]` for HW, and `[channels, bins]` for HWC.
class SWATH_API Histogram {
 public:
  /// Makes the operator. Throws if the number of bins or the range is wrong.
  explicit Histogram(Context context, const HistogramOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the counts of `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  HistogramOptions options_;
};

/// Spreads each channel's values evenly over uint8 or uint16. A flat channel stays as it is.
class SWATH_API EqualizeHistogram {
 public:
  /// Makes the operator, which has no options.
  explicit EqualizeHistogram(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Equalizes `image` into `out`, which may be `image` itself.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
};

/// Options for `Integral`.
struct IntegralOptions {
  /// The output's type: float64, or int32 for plain sums of uint8, where it is the default. An
  /// image that could overflow int32 is refused.
  std::optional<DType> dtype{};
  /// Sums the samples' squares.
  bool squared = false;
};

/// Computes an integral image: `out[y][x]` is the sum of all samples above row `y` and left of
/// column `x`, for each channel. The output has one more row and one more column than the image,
/// which is uint8, uint16 or float32.
class SWATH_API Integral {
 public:
  /// Makes the operator. `validate` and `run` check the options.
  explicit Integral(Context context, const IntegralOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the sums of `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  IntegralOptions options_;
};

/// Computes the mean and then the population's standard deviation, as float64: `[2]` for HW, and
/// `[2, channels]` for HWC. Both are NaN for an image with no pixels.
class SWATH_API MeanStdDev {
 public:
  /// Makes the operator, which has no options.
  explicit MeanStdDev(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Writes the mean and the deviation of `image` into `out`.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
};

/// The result of `min_max`.
struct MinMax {
  /// The least sample.
  double min;
  /// The greatest sample.
  double max;
  /// The index of the first least sample: `{y, x}`, or `{y, x, channel}`.
  Dims min_at;
  /// The index of the first greatest sample: `{y, x}`, or `{y, x, channel}`.
  Dims max_at;
};

/// Finds the extremes over all channels of an image, which must not be empty. If a sample is NaN,
/// both extremes are the first NaN.
SWATH_API MinMax min_max(const Context& context, const TensorView& image);

/// Runs a `Histogram` once, into a new tensor.
inline Tensor histogram(const Context& context, const TensorView& image,
                        const HistogramOptions& options = {}) {
  return evaluate(Histogram(context, options), image);
}

/// Runs an `EqualizeHistogram` once, into a new tensor.
inline Tensor equalize_histogram(const Context& context, const TensorView& image) {
  return evaluate(EqualizeHistogram(context), image);
}

/// Runs an `Integral` once, into a new tensor.
inline Tensor integral(const Context& context, const TensorView& image,
                       const IntegralOptions& options = {}) {
  return evaluate(Integral(context, options), image);
}

/// Runs a `MeanStdDev` once, into a new tensor.
inline Tensor mean_stddev(const Context& context, const TensorView& image) {
  return evaluate(MeanStdDev(context), image);
}

}  // namespace swath
