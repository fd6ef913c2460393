// Activation functions, which run alone or fused into the operator before them.
#pragma once

#include <optional>
#include <string>

#include "swath/operator.h"

namespace swath {

enum class ActivationKind : uint8_t {
  kIdentity,
  kRelu,
  kRelu6,
  kClip,       ///< min(max(x, alpha), beta); by default -inf and inf
  kLeakyRelu,  ///< x < 0 ? alpha * x : x; by default 0.01
  kSigmoid,
  kTanh,
  kHardSigmoid,  ///< clip(alpha * x + beta, 0, 1); by default 1/6 and 1/2
  kHardSwish,    ///< x * clip(x / 6 + 1/2, 0, 1)
  kSilu,         ///< x * sigmoid(alpha * x); by default 1
  kGelu,
  kGeluTanh,
  kElu,              ///< x < 0 ? alpha * (e^x - 1) : x; by default 1
  kSelu,             ///< beta times ELU; by default 1.67326 and 1.0507
  kCelu,             ///< x < 0 ? alpha * (e^(x / alpha) - 1) : x; by default 1
  kSoftplus,         ///< ln(1 + e^x)
  kSoftsign,         ///< x / (1 + |x|)
  kMish,             ///< x * tanh(softplus(x))
  kThresholdedRelu,  ///< x > alpha ? x : 0; by default 1
  kShrink,           ///< |x| > alpha ? x - sign(x) * beta : 0; by default 1/2 and 0
  kAffine,           ///< alpha * x + beta; by default 1 and 0
  kScaledTanh,       ///< alpha * tanh(beta * x); by default 1 and 1
};

constexpr Names<22> names_of(ActivationKind) {
  return {
      "activation",
      {"identity",     "relu",       "relu6",    "clip", "leaky_relu",       "sigmoid", "tanh",
       "hard_sigmoid", "hard_swish", "silu",     "gelu", "gelu_tanh",        "elu",     "selu",
       "celu",         "softplus",   "softsign", "mish", "thresholded_relu", "shrink",  "affine",
       "scaled_tanh"}};
}

/// A function and its parameters. NaN goes through all but `kThresholdedRelu` and `kShrink`.
struct SWATH_API Activation {
  Activation(ActivationKind kind = ActivationKind::kIdentity, std::optional<float> alpha = {},
             std::optional<float> beta = {});

  ActivationKind kind;
  float alpha;
  float beta;
};

/// Applies an activation to elements of any float type. `y` may be `x` itself.
class SWATH_API Activate {
 public:
  Activate(Context context, const Activation& activation)
      : context_(std::move(context)), activation_(activation) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Activation activation_;
};

inline Tensor activate(const Context& context, const TensorView& x, const Activation& activation) {
  return evaluate(Activate(context, activation), x);
}

}  // namespace swath
