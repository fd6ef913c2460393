// Softmax and the normalizations. They take every float type, and `y` may be `x`.
//
// A scale, a bias or a statistic may have any float type. The operators read them on each run and
// keep no copy.
#pragma once

#include <optional>
#include <string>

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

struct SoftmaxOptions {
  int64_t axis = -1;
  /// Multiplies the input first.
  float scale = 1;
  /// Gives the logarithm of the result.
  bool log = false;
};

/// `exp(x) / sum(exp(x))` along an axis.
class SWATH_API Softmax {
 public:
  explicit Softmax(Context context, const SoftmaxOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  /// For a dense input.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  SoftmaxOptions options_;
};

/// What a normalization multiplies by and then adds. By default, one and zero.
struct SWATH_API Affine {
  Affine(const std::optional<TensorView>& scale = {}, const std::optional<TensorView>& bias = {});

  TensorView scale, bias;
};

struct LayerNormOptions {
  /// This axis and all after it are normalized together.
  int64_t axis = -1;
  float epsilon = 1e-5F;
  /// Subtracts no mean, which makes this RMS normalization.
  bool rms = false;
};

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias`. Scale and bias broadcast to `x`.
class SWATH_API LayerNorm {
 public:
  explicit LayerNorm(Context context, const Affine& affine = {},
                     const LayerNormOptions& options = {})
      : context_(std::move(context)), affine_(affine), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Affine affine_;
  LayerNormOptions options_;
};

struct ChannelNormOptions {
  float epsilon = 1e-5F;
  Layout layout = Layout::kNCHW;
};

/// The same formula with a given mean, variance, scale and bias for each channel.
class SWATH_API BatchNorm {
 public:
  BatchNorm(Context context, const TensorView& mean, const TensorView& variance,
            const Affine& affine = {}, const ChannelNormOptions& options = {})
      : context_(std::move(context)),
        mean_(mean),
        variance_(variance),
        affine_(affine),
        options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  TensorView mean_, variance_;
  Affine affine_;
  ChannelNormOptions options_;
};

/// The same formula over each group of channels of each batch item, with a scale and a bias for
/// each channel. Without `groups` every channel is a group, which is instance normalization.
class SWATH_API GroupNorm {
 public:
  GroupNorm(Context context, std::optional<int64_t> groups, const Affine& affine = {},
            const ChannelNormOptions& options = {})
      : context_(std::move(context)), groups_(groups), affine_(affine), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  std::optional<int64_t> groups_;
  Affine affine_;
  ChannelNormOptions options_;
};

/// `(x - mean) / (sqrt(variance) + epsilon)` over any axes.
class SWATH_API MeanVarianceNorm {
 public:
  MeanVarianceNorm(Context context, const Dims& axes, float epsilon = 1e-9F)
      : context_(std::move(context)), axes_(axes), epsilon_(epsilon) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims axes_;
  float epsilon_;
};

struct LpNormOptions {
  int64_t axis = -1;
  /// 1 or 2.
  int64_t p = 2;
};

/// Divides by the norm along an axis. A line of zeros stays zeros.
class SWATH_API LpNorm {
 public:
  explicit LpNorm(Context context, const LpNormOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  LpNormOptions options_;
};

struct LocalResponseNormOptions {
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;
  Layout layout = Layout::kNCHW;
  /// Sums within each channel instead, over `size` places along each of the last so many spatial
  /// axes. `alpha` is then divided by `size` once for each.
  int64_t spatial_axes = 0;
};

/// `x / (bias + alpha / size * sum)^beta`, with the sum of squares over `size` neighbouring
/// channels. An even size takes the extra channel from above.
class SWATH_API LocalResponseNorm {
 public:
  LocalResponseNorm(Context context, int64_t size, const LocalResponseNormOptions& options = {})
      : context_(std::move(context)), size_(size), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  int64_t size_;
  LocalResponseNormOptions options_;
};

inline Tensor softmax(const Context& context, const TensorView& x,
                      const SoftmaxOptions& options = {}) {
  return evaluate(Softmax(context, options), x);
}

inline Tensor layer_norm(const Context& context, const TensorView& x, const Affine& affine = {},
                         const LayerNormOptions& options = {}) {
  return evaluate(LayerNorm(context, affine, options), x);
}

inline Tensor batch_norm(const Context& context, const TensorView& x, const TensorView& mean,
                         const TensorView& variance, const Affine& affine = {},
                         const ChannelNormOptions& options = {}) {
  return evaluate(BatchNorm(context, mean, variance, affine, options), x);
}

inline Tensor group_norm(const Context& context, const TensorView& x, std::optional<int64_t> groups,
                         const Affine& affine = {}, const ChannelNormOptions& options = {}) {
  return evaluate(GroupNorm(context, groups, affine, options), x);
}

inline Tensor mean_variance_norm(const Context& context, const TensorView& x, const Dims& axes,
                                 float epsilon = 1e-9F) {
  return evaluate(MeanVarianceNorm(context, axes, epsilon), x);
}

inline Tensor lp_norm(const Context& context, const TensorView& x,
                      const LpNormOptions& options = {}) {
  return evaluate(LpNorm(context, options), x);
}

inline Tensor local_response_norm(const Context& context, const TensorView& x, int64_t size,
                                  const LocalResponseNormOptions& options = {}) {
  return evaluate(LocalResponseNorm(context, size, options), x);
}

}  // namespace swath
