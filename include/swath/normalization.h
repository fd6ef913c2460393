/// @file
/// Softmax and the normalizations. They take every float type, and `y` may be `x`.
///
/// A scale, a bias or a statistic may have any float type. The operators read them on each run and
/// keep no copy.
#pragma once

#include <optional>
#include <string>

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

/// Options for `Softmax`.
struct SoftmaxOptions {
  /// The axis along which the results add up to 1.
  int64_t axis = -1;
  /// A factor that multiplies the input first.
  float scale = 1;
  /// Gives the logarithm of the result.
  bool log = false;
};

/// Computes `exp(x) / sum(exp(x))` along an axis.
class SWATH_API Softmax {
 public:
  /// Makes the operator, which by default works along the last axis.
  explicit Softmax(Context context, const SoftmaxOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Writes the softmax of `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for a dense `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  SoftmaxOptions options_;
};

/// What a normalization multiplies by and then adds. The elements may have any float type. They are
/// not copied, so keep them alive as long as the operator.
struct SWATH_API Affine {
  /// Refers to `scale` and `bias`, which are one and zero by default.
  Affine(const std::optional<TensorView>& scale = {}, const std::optional<TensorView>& bias = {});

  /// The factors.
  TensorView scale;
  /// The terms that are added after scaling.
  TensorView bias;
};

/// Options for `LayerNorm`.
struct LayerNormOptions {
  /// This axis and all after it are normalized together.
  int64_t axis = -1;
  /// The term that is added to the variance.
  float epsilon = 1e-5F;
  /// Subtracts no mean, which makes this RMS normalization.
  bool rms = false;
};

/// Computes `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and variance of
/// the last axes. The scale and the bias broadcast to `x`.
class SWATH_API LayerNorm {
 public:
  /// Makes the operator. It reads the scale and the bias on each run, so keep them alive.
  explicit LayerNorm(Context context, const Affine& affine = {},
                     const LayerNormOptions& options = {})
      : context_(std::move(context)), affine_(affine), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Affine affine_;
  LayerNormOptions options_;
};

/// Options for `BatchNorm` and `GroupNorm`.
struct ChannelNormOptions {
  /// The term that is added to the variance.
  float epsilon = 1e-5F;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Computes `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with a given mean, variance,
/// scale and bias for each channel.
class SWATH_API BatchNorm {
 public:
  /// Makes the operator. It reads the statistics, the scale and the bias on each run, so keep them
  /// alive.
  BatchNorm(Context context, const TensorView& mean, const TensorView& variance,
            const Affine& affine = {}, const ChannelNormOptions& options = {})
      : context_(std::move(context)),
        mean_(mean),
        variance_(variance),
        affine_(affine),
        options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  TensorView mean_, variance_;
  Affine affine_;
  ChannelNormOptions options_;
};

/// Computes `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and variance of
/// each group of channels of each batch item, and a scale and a bias for each channel.
class SWATH_API GroupNorm {
 public:
  /// Makes the operator. Without `groups` every channel is a group, which is instance
  /// normalization. It reads the scale and the bias on each run, so keep them alive.
  GroupNorm(Context context, std::optional<int64_t> groups, const Affine& affine = {},
            const ChannelNormOptions& options = {})
      : context_(std::move(context)), groups_(groups), affine_(affine), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  std::optional<int64_t> groups_;
  Affine affine_;
  ChannelNormOptions options_;
};

/// Computes `(x - mean) / (sqrt(variance) + epsilon)` over any axes.
class SWATH_API MeanVarianceNorm {
 public:
  /// Makes the operator that takes the mean and the variance over `axes`.
  MeanVarianceNorm(Context context, const Dims& axes, float epsilon = 1e-9F)
      : context_(std::move(context)), axes_(axes), epsilon_(epsilon) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims axes_;
  float epsilon_;
};

/// Options for `LpNorm`.
struct LpNormOptions {
  /// The axis along which the norm is taken.
  int64_t axis = -1;
  /// The order of the norm: 1 or 2.
  int64_t p = 2;
};

/// Divides by the norm along an axis. A line of zeros stays zeros.
class SWATH_API LpNorm {
 public:
  /// Makes the operator, which by default takes the L2 norm along the last axis.
  explicit LpNorm(Context context, const LpNormOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  LpNormOptions options_;
};

/// Options for `LocalResponseNorm`, which computes `x / (bias + alpha / size * sum)^beta`.
struct LocalResponseNormOptions {
  /// The factor of the mean square.
  float alpha = 1e-4F;
  /// The divisor's exponent.
  float beta = 0.75F;
  /// The term that is added to the scaled mean square.
  float bias = 1;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
  /// If this is not 0, the sum is within each channel instead, over `size` places along each of
  /// this many last spatial axes. `alpha` is then divided by `size` once for each axis.
  int64_t spatial_axes = 0;
};

/// Computes `x / (bias + alpha / size * sum)^beta`, with the sum of squares over `size`
/// neighbouring channels.
class SWATH_API LocalResponseNorm {
 public:
  /// Makes the operator for a window of `size` channels. An even size takes the extra channel from
  /// above.
  LocalResponseNorm(Context context, int64_t size, const LocalResponseNormOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Normalizes `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  int64_t size_;
  LocalResponseNormOptions options_;
};

/// Runs a `Softmax` once, into a new tensor.
inline Tensor softmax(const Context& context, const TensorView& x,
                      const SoftmaxOptions& options = {}) {
  return evaluate(Softmax(context, options), x);
}

/// Runs a `LayerNorm` once, into a new tensor.
inline Tensor layer_norm(const Context& context, const TensorView& x, const Affine& affine = {},
                         const LayerNormOptions& options = {}) {
  return evaluate(LayerNorm(context, affine, options), x);
}

/// Runs a `BatchNorm` once, into a new tensor.
inline Tensor batch_norm(const Context& context, const TensorView& x, const TensorView& mean,
                         const TensorView& variance, const Affine& affine = {},
                         const ChannelNormOptions& options = {}) {
  return evaluate(BatchNorm(context, mean, variance, affine, options), x);
}

/// Runs a `GroupNorm` once, into a new tensor.
inline Tensor group_norm(const Context& context, const TensorView& x, std::optional<int64_t> groups,
                         const Affine& affine = {}, const ChannelNormOptions& options = {}) {
  return evaluate(GroupNorm(context, groups, affine, options), x);
}

/// Runs a `MeanVarianceNorm` once, into a new tensor.
inline Tensor mean_variance_norm(const Context& context, const TensorView& x, const Dims& axes,
                                 float epsilon = 1e-9F) {
  return evaluate(MeanVarianceNorm(context, axes, epsilon), x);
}

/// Runs an `LpNorm` once, into a new tensor.
inline Tensor lp_norm(const Context& context, const TensorView& x,
                      const LpNormOptions& options = {}) {
  return evaluate(LpNorm(context, options), x);
}

/// Runs a `LocalResponseNorm` once, into a new tensor.
inline Tensor local_response_norm(const Context& context, const TensorView& x, int64_t size,
                                  const LocalResponseNormOptions& options = {}) {
  return evaluate(LocalResponseNorm(context, size, options), x);
}

}  // namespace swath
