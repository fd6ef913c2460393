// Rotary position embedding.
#pragma once

#include "swath/operator.h"

namespace swath {

struct RotaryEmbeddingOptions {
  /// Pairs are neighbours, `(2i, 2i + 1)`. Otherwise they are `(i, i + P)`.
  bool interleaved = false;
};

/// Rotates `P` pairs of features on the last axis of `x`, and copies any features after them.
/// `cos` and `sin` have `P` as their last axis, and broadcast over the others.
class SWATH_API RotaryEmbedding {
 public:
  explicit RotaryEmbedding(Context context, const RotaryEmbeddingOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& cos,
                              const TensorInfo& sin) const;
  void run(const TensorView& x, const TensorView& cos, const TensorView& sin,
           const MutableView& y) const;

 private:
  Context context_;
  RotaryEmbeddingOptions options_;
};

inline Tensor rotary_embedding(const Context& context, const TensorView& x, const TensorView& cos,
                               const TensorView& sin, const RotaryEmbeddingOptions& options = {}) {
  return evaluate(RotaryEmbedding(context, options), x, cos, sin);
}

}  // namespace swath
