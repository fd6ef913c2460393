/// @file
/// Matrix products and attention.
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
  /// Makes the operator, which has no options.
  explicit MatMul(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  /// Multiplies `a` by `b`, into `y`.
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  /// Names the kernel chosen for `a` and `b`, and why those before it were not.
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
};

/// Runs a `MatMul` once, into a new tensor.
inline Tensor matmul(const Context& context, const TensorView& a, const TensorView& b) {
  return evaluate(MatMul(context), a, b);
}

/// Options for `Gemm`.
struct GemmOptions {
  /// The factor of the product.
  float alpha = 1;
  /// The factor of `c`.
  float beta = 1;
  /// Transposes `a` before multiplying.
  bool transpose_a = false;
  /// Transposes `b` before multiplying.
  bool transpose_b = false;
};

/// Computes `alpha * a * b + beta * c`, for a matrix `b`. `a` may be a matrix, a vector or a batch
/// of matrices. `c` is optional, and is broadcast to the result.
class SWATH_API Gemm {
 public:
  /// Makes the operator, which by default scales and transposes nothing.
  explicit Gemm(Context context, const GemmOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b,
                              const std::optional<TensorInfo>& c = {}) const;
  /// Computes `alpha * a * b` into `y`.
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  /// Computes `alpha * a * b + beta * c` into `y`, which may be `c` itself.
  void run(const TensorView& a, const TensorView& b, const TensorView& c,
           const MutableView& y) const;

 private:
  Context context_;
  GemmOptions options_;
};

/// Runs a `Gemm` once, into a new tensor.
inline Tensor gemm(const Context& context, const TensorView& a, const TensorView& b,
                   const std::optional<TensorView>& c = {}, const GemmOptions& options = {}) {
  const Gemm op(context, options);
  return c ? evaluate(op, a, b, *c) : evaluate(op, a, b);
}

/// Options for `FullyConnected`.
struct FullyConnectedOptions {
  /// The function that is applied last.
  Activation activation{};
};

/// Computes `activation(x * transpose(weights) + bias + addend)` along the last axis of `x`.
/// Operands are float32, float16 or bfloat16. Sums are float32, and the result has the type of `x`.
class SWATH_API FullyConnected {
 public:
  /// Copies `weights`, which is `[outputs, inputs]` and is packed once, and `bias`, which is
  /// `[outputs]`.
  FullyConnected(const Context& context, const TensorView& weights,
                 const std::optional<TensorView>& bias = {},
                 const FullyConnectedOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x,
                              const std::optional<TensorInfo>& addend = {}) const;
  /// Applies the layer to `x`, into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Applies the layer to `x` with an `addend`, which is broadcast to `y` and may be `y` itself.
  void run(const TensorView& x, const TensorView& addend, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `FullyConnected` once, into a new tensor.
SWATH_API Tensor fully_connected(const Context& context, const TensorView& x,
                                 const TensorView& weights,
                                 const std::optional<TensorView>& bias = {},
                                 const FullyConnectedOptions& options = {});

/// Options for `Attention`.
struct AttentionOptions {
  /// The factor of the scores, by default `1 / sqrt(depth)`.
  std::optional<float> scale{};
  /// Query `i` sees keys 0 to `i` only.
  bool causal = false;
  /// If not zero, scaled scores become `softcap * tanh(score / softcap)` before the mask.
  float softcap = 0;
};

/// Computes `softmax(scale * q * transpose(k) + mask) * v`, without ever holding all the scores.
///
/// `q` is `[..., heads, queries, depth]`, `k` is `[..., heads, keys, depth]` and `v` is
/// `[..., heads, keys, value depth]`. Leading axes broadcast, and the number of heads in `k` and
/// `v` may be a divisor of that in `q`. The mask is broadcast to the scores. A float mask is added,
/// and a bool mask says which keys count. A query that sees no key gives zeros.
class SWATH_API Attention {
 public:
  /// Makes the operator, for operands of float32, float16 or bfloat16.
  explicit Attention(Context context, const AttentionOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& q, const TensorInfo& k, const TensorInfo& v,
                              const std::optional<TensorInfo>& mask = {}) const;
  /// Computes attention without a mask, into `y`.
  void run(const TensorView& q, const TensorView& k, const TensorView& v,
           const MutableView& y) const;
  /// Computes attention under `mask`, into `y`.
  void run(const TensorView& q, const TensorView& k, const TensorView& v, const TensorView& mask,
           const MutableView& y) const;

 private:
  Context context_;
  AttentionOptions options_;
};

/// Runs an `Attention` once, into a new tensor.
inline Tensor attention(const Context& context, const TensorView& q, const TensorView& k,
                        const TensorView& v, const std::optional<TensorView>& mask = {},
                        const AttentionOptions& options = {}) {
  const Attention op(context, options);
  return mask ? evaluate(op, q, k, v, *mask) : evaluate(op, q, k, v);
}

}  // namespace swath
