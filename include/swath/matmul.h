// Matrix products and attention.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/activation.h"
#include "swath/operator.h"

namespace swath {

/// NumPy's `matmul`, for two operands of one numeric type. Pass a transposed view to transpose one.
/// 16-bit floats are summed in float32. Integers wrap.
class SWATH_API MatMul {
 public:
  explicit MatMul(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
};

inline Tensor matmul(const Context& context, const TensorView& a, const TensorView& b) {
  return evaluate(MatMul(context), a, b);
}

struct GemmOptions {
  float alpha = 1, beta = 1;
  bool transpose_a = false, transpose_b = false;
};

/// `alpha * a * b + beta * c`, for a matrix `b`. `a` may be a vector or a batch of matrices too.
/// `c` is broadcast to the result.
class SWATH_API Gemm {
 public:
  explicit Gemm(Context context, const GemmOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b,
                              const std::optional<TensorInfo>& c = {}) const;
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  /// `y` may be `c` itself.
  void run(const TensorView& a, const TensorView& b, const TensorView& c,
           const MutableView& y) const;

 private:
  Context context_;
  GemmOptions options_;
};

inline Tensor gemm(const Context& context, const TensorView& a, const TensorView& b,
                   const std::optional<TensorView>& c = {}, const GemmOptions& options = {}) {
  const Gemm op(context, options);
  return c ? evaluate(op, a, b, *c) : evaluate(op, a, b);
}

struct FullyConnectedOptions {
  Activation activation{};
};

/// `activation(x * transpose(weights) + bias + addend)` along the last axis of `x`. `weights` is
/// [outputs, inputs], and is copied and packed once. Types are as for `Conv`.
class SWATH_API FullyConnected {
 public:
  FullyConnected(const Context& context, const TensorView& weights,
                 const std::optional<TensorView>& bias = {},
                 const FullyConnectedOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x,
                              const std::optional<TensorInfo>& addend = {}) const;
  void run(const TensorView& x, const MutableView& y) const;
  /// `addend` is broadcast to `y`, and may be `y` itself.
  void run(const TensorView& x, const TensorView& addend, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

SWATH_API Tensor fully_connected(const Context& context, const TensorView& x,
                                 const TensorView& weights,
                                 const std::optional<TensorView>& bias = {},
                                 const FullyConnectedOptions& options = {});

struct AttentionOptions {
  /// By default, one over the root of the depth.
  std::optional<float> scale{};
  /// Query `i` sees keys 0 to `i` only.
  bool causal = false;
  /// If not zero, scaled scores become `softcap * tanh(score / softcap)` before the mask.
  float softcap = 0;
};

/// `softmax(scale * q * transpose(k) + mask) * v`, without ever holding all the scores.
///
/// `q` is [..., heads, queries, depth], `k` is [..., heads, keys, depth] and `v` is [..., heads,
/// keys, value depth]. Leading axes broadcast, and `k` and `v` may have a divisor of `q`'s heads.
/// The mask is broadcast to the scores; it is added, or, as bools, says which keys count. A query
/// that sees no key gives zeros.
class SWATH_API Attention {
 public:
  explicit Attention(Context context, const AttentionOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& q, const TensorInfo& k, const TensorInfo& v,
                              const std::optional<TensorInfo>& mask = {}) const;
  void run(const TensorView& q, const TensorView& k, const TensorView& v,
           const MutableView& y) const;
  void run(const TensorView& q, const TensorView& k, const TensorView& v, const TensorView& mask,
           const MutableView& y) const;

 private:
  Context context_;
  AttentionOptions options_;
};

inline Tensor attention(const Context& context, const TensorView& q, const TensorView& k,
                        const TensorView& v, const std::optional<TensorView>& mask = {},
                        const AttentionOptions& options = {}) {
  const Attention op(context, options);
  return mask ? evaluate(op, q, k, v, *mask) : evaluate(op, q, k, v);
}

}  // namespace swath
