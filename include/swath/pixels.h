// Image operators that work on each sample alone. An output may share memory with an input.
#pragma once

#include <memory>
#include <optional>

#include "swath/image.h"

namespace swath {

/// What a sample `x` becomes if it is above the limit, and what if it is not.
enum class ThresholdMode : uint8_t {
  kBinary,         ///< value, 0
  kBinaryInverse,  ///< 0, value
  kTruncate,       ///< limit, x
  kToZero,         ///< x, 0
  kToZeroInverse,  ///< 0, x
};

constexpr Names<5> names_of(ThresholdMode) {
  return {"mode", {"binary", "binary_inverse", "truncate", "to_zero", "to_zero_inverse"}};
}

struct ThresholdOptions {
  ThresholdMode mode = ThresholdMode::kBinary;
  /// By default the highest value of an integer type, and 1 for float32.
  std::optional<double> value{};
};

/// For uint8, uint16, int16 and float32. NaN is not above any limit.
class SWATH_API Threshold {
 public:
  Threshold(Context context, double limit, const ThresholdOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  double limit_;
  ThresholdOptions options_;
};

/// Replaces each sample `x` with `table[x]`, or with `table[x][channel]`. The table has 256 rows
/// for uint8 or 65536 for uint16, and the output has its type, which is any of up to four bytes.
class SWATH_API LookUp {
 public:
  LookUp(Context context, const TensorView& table);

  Result<TensorInfo> validate(const TensorInfo& image) const;
  void run(const TensorView& image, const MutableView& out) const;

 private:
  Context context_;
  Tensor table_;
};

/// `|a - b|` of two like images of uint8, uint16, int16, which saturates, or float32.
class SWATH_API AbsDiff {
 public:
  explicit AbsDiff(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  void run(const TensorView& a, const TensorView& b, const MutableView& out) const;

 private:
  Context context_;
};

/// A running average: `accumulator = alpha * image + (1 - alpha) * accumulator`, with `alpha` from
/// 0 to 1. The image is uint8, uint16 or float32; the accumulator is float32 or of the image's
/// type.
class SWATH_API AccumulateWeighted {
 public:
  AccumulateWeighted(Context context, double alpha);

  Result<TensorInfo> validate(const TensorInfo& image, const TensorInfo& accumulator) const;
  void run(const TensorView& image, const MutableView& accumulator) const;

 private:
  Context context_;
  float alpha_;
};

struct AccumulateOptions {
  /// Adds each sample's square.
  bool squared = false;
  /// Divides what is added by two to this power, from 0 to 15. An integer accumulator rounds down.
  int64_t shift = 0;
};

/// `accumulator += image`. The image is uint8, uint16 or float32, and the accumulator is float32.
/// For uint8 it may also be int16, which saturates.
class SWATH_API Accumulate {
 public:
  explicit Accumulate(Context context, const AccumulateOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& image, const TensorInfo& accumulator) const;
  void run(const TensorView& image, const MutableView& accumulator) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor threshold(const Context& context, const TensorView& image, double limit,
                        const ThresholdOptions& options = {}) {
  return evaluate(Threshold(context, limit, options), image);
}

inline Tensor look_up(const Context& context, const TensorView& image, const TensorView& table) {
  return evaluate(LookUp(context, table), image);
}

inline Tensor abs_diff(const Context& context, const TensorView& a, const TensorView& b) {
  return evaluate(AbsDiff(context), a, b);
}

inline void accumulate(const Context& context, const TensorView& image,
                       const MutableView& accumulator, const AccumulateOptions& options = {}) {
  Accumulate(context, options).run(image, accumulator);
}

inline void accumulate_weighted(const Context& context, const TensorView& image,
                                const MutableView& accumulator, double alpha) {
  AccumulateWeighted(context, alpha).run(image, accumulator);
}

}  // namespace swath
