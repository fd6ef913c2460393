// Counts, sums and extremes of an image: uint8, uint16, int16 or float32, unless said otherwise.
#pragma once

#include <optional>
#include <utility>

#include "swath/image.h"

namespace swath {

struct HistogramOptions {
  /// At most 2^20.
  int64_t bins = 256;
  /// From the first value up to, but without, the second. By default all of an integer type;
  /// float32 has no default.
  std::optional<std::pair<double, double>> range{};
};

/// Counts the samples in equal bins, as int64: `[bins]` for HW, and `[channels, bins]` for HWC.
class SWATH_API Histogram {
 public:
  explicit Histogram(Context context, const HistogramOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  HistogramOptions options_;
};

/// Spreads each channel's values evenly over uint8 or uint16. A flat channel stays as it is.
class SWATH_API EqualizeHistogram {
 public:
  explicit EqualizeHistogram(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
};

struct IntegralOptions {
  /// Float64, or int32 for plain sums of uint8, where it is the default. An image that could
  /// overflow int32 is refused.
  std::optional<DType> dtype{};
  /// Sums the samples' squares.
  bool squared = false;
};

/// `out[y][x]` is the sum of all samples above row `y` and left of column `x`, so it has one more
/// row and one more column than the image, which is uint8, uint16 or float32.
class SWATH_API Integral {
 public:
  explicit Integral(Context context, const IntegralOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  IntegralOptions options_;
};

/// Float64: the mean and then the population's standard deviation. That is `[2]` for HW, and
/// `[2, channels]` for HWC. Both are NaN for an image with no pixels.
class SWATH_API MeanStdDev {
 public:
  explicit MeanStdDev(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
};

struct MinMax {
  double min, max;
  /// The index of the first such sample: `{y, x}`, or `{y, x, channel}`.
  Dims min_at, max_at;
};

/// Over all channels of an image that has samples. If one is NaN, both are the first NaN.
SWATH_API MinMax min_max(const Context& context, const TensorView& image);

inline Tensor histogram(const Context& context, const TensorView& image,
                        const HistogramOptions& options = {}) {
  return evaluate(Histogram(context, options), image);
}

inline Tensor equalize_histogram(const Context& context, const TensorView& image) {
  return evaluate(EqualizeHistogram(context), image);
}

inline Tensor integral(const Context& context, const TensorView& image,
                       const IntegralOptions& options = {}) {
  return evaluate(Integral(context, options), image);
}

inline Tensor mean_stddev(const Context& context, const TensorView& image) {
  return evaluate(MeanStdDev(context), image);
}

}  // namespace swath
