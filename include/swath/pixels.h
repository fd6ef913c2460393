/// @file
/// Image operators that work on each sample alone. An output may share memory with an input.
#pragma once

#include <memory>
#include <optional>

#include "swath/image.h"

namespace swath {

/// What `Threshold` makes of a sample `x`.
enum class ThresholdMode : uint8_t {
  kBinary,         ///< `x > limit ? value : 0`
  kBinaryInverse,  ///< `x > limit ? 0 : value`
  kTruncate,       ///< `x > limit ? limit : x`
  kToZero,         ///< `x > limit ? x : 0`
  kToZeroInverse,  ///< `x > limit ? 0 : x`
};

constexpr Names<5> names_of(ThresholdMode) {
  return {"mode", {"binary", "binary_inverse", "truncate", "to_zero", "to_zero_inverse"}};
}

/// Options for `Threshold`.
struct ThresholdOptions {
  /// What a sample becomes.
  ThresholdMode mode = ThresholdMode::kBinary;
  /// The value that the two binary modes write. By default it is the highest value of an integer
  /// type, and 1 for float32.
  std::optional<double> value{};
};

/// Compares each sample of uint8, uint16, int16 or float32 with a limit. NaN is not above any
/// limit.
class SWATH_API Threshold {
 public:
  /// Makes the operator. Throws if `limit` is NaN, or if a mode that is not binary is given a
  /// value.
  Threshold(Context context, double limit, const ThresholdOptions& options = {});

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Thresholds `image` into `out`, which may share memory with it.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  double limit_;
  ThresholdOptions options_;
};

/// Replaces each sample `x` with `table[x]`, or with `table[x][channel]`. The output has the
/// table's type.
class SWATH_API LookUp {
 public:
  /// Copies `table`, which has 256 rows for uint8 images or 65536 for uint16, and any type of up to
  /// four bytes.
  LookUp(Context context, const TensorView& table);

  /// Returns the type and shape of `out`, or the reason why `image` is refused.
  Result<TensorInfo> validate(const TensorInfo& image) const;
  /// Looks up each sample of `image`, into `out`, which may share memory with it.
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  Tensor table_;
};

/// Computes `abs(a - b)` for two images of one shape and type: uint8, uint16, int16 or float32.
/// int16 saturates.
class SWATH_API AbsDiff {
 public:
  /// Makes the operator, which has no options.
  explicit AbsDiff(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `out`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  /// Writes the differences into `out`, which may share memory with an input.
  void run(const TensorView& a, const TensorView& b, const MutableView& out) const;

 private:
  Context context_;
};

/// Keeps a running average: `accumulator = alpha * image + (1 - alpha) * accumulator`. The image is
/// uint8, uint16 or float32, and the accumulator is float32 or of the image's type.
class SWATH_API AccumulateWeighted {
 public:
  /// Makes the operator. Throws unless `alpha` is from 0 to 1.
  AccumulateWeighted(Context context, double alpha);

  /// Returns the type and shape of `accumulator`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& image, const TensorInfo& accumulator) const;
  /// Blends `image` into `accumulator`, in place.
  void run(const TensorView& image, const MutableView& accumulator) const;

 private:
  Context context_;
  float alpha_;
};

/// Options for `Accumulate`.
struct AccumulateOptions {
  /// Adds each sample's square.
  bool squared = false;
  /// Divides what is added by two to this power, from 0 to 15. An integer accumulator rounds down.
  int64_t shift = 0;
};

/// Computes `accumulator += image`. The image is uint8, uint16 or float32, and the accumulator is
/// float32. For a uint8 image the accumulator may also be int16, which saturates.
class SWATH_API Accumulate {
 public:
  /// Makes the operator. Throws if the shift is out of range.
  explicit Accumulate(Context context, const AccumulateOptions& options = {});

  /// Returns the type and shape of `accumulator`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& image, const TensorInfo& accumulator) const;
  /// Adds `image` to `accumulator`, in place.
  void run(const TensorView& image, const MutableView& accumulator) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `Threshold` once, into a new tensor.
inline Tensor threshold(const Context& context, const TensorView& image, double limit,
                        const ThresholdOptions& options = {}) {
  return evaluate(Threshold(context, limit, options), image);
}

/// Runs a `LookUp` once, into a new tensor.
inline Tensor look_up(const Context& context, const TensorView& image, const TensorView& table) {
  return evaluate(LookUp(context, table), image);
}

/// Runs an `AbsDiff` once, into a new tensor.
inline Tensor abs_diff(const Context& context, const TensorView& a, const TensorView& b) {
  return evaluate(AbsDiff(context), a, b);
}

/// Runs an `Accumulate` once, on `accumulator` in place.
inline void accumulate(const Context& context, const TensorView& image,
                       const MutableView& accumulator, const AccumulateOptions& options = {}) {
  Accumulate(context, options).run(image, accumulator);
}

/// Runs an `AccumulateWeighted` once, on `accumulator` in place.
inline void accumulate_weighted(const Context& context, const TensorView& image,
                                const MutableView& accumulator, double alpha) {
  AccumulateWeighted(context, alpha).run(image, accumulator);
}

}  // namespace swath
