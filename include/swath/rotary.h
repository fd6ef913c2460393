/// @file
/// Rotary position embedding.
#pragma once

#include "swath/operator.h"

namespace swath {

/// Options for `RotaryEmbedding`.
struct RotaryEmbeddingOptions {
  /// Pairs neighbouring features, `(2i, 2i + 1)`. Otherwise the `P` pairs are `(i, i + P)`.
  bool interleaved = false;
};

/// Rotates `P` pairs of features on the last axis of `x`, and copies any features after them.
/// `cos` and `sin` have `P` as their last axis, and broadcast over the others.
class SWATH_API RotaryEmbedding {
 public:
  /// Makes the operator, for operands of any float type.
  explicit RotaryEmbedding(Context context, const RotaryEmbeddingOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& cos,
                              const TensorInfo& sin) const;
  /// Rotates the features of `x` into `y`, which must not overlap an input.
  void run(const TensorView& x, const TensorView& cos, const TensorView& sin,
           const MutableView& y) const;

 private:
  Context context_;
  RotaryEmbeddingOptions options_;
};

/// Runs a `RotaryEmbedding` once, into a new tensor.
inline Tensor rotary_embedding(const Context& context, const TensorView& x, const TensorView& cos,
                               const TensorView& sin, const RotaryEmbeddingOptions& options = {}) {
  return evaluate(RotaryEmbedding(context, options), x, cos, sin);
}

}  // namespace swath
