/// @file
/// Activation functions, which run alone or fused into the operator before them.
#pragma once

#include <optional>
#include <string>

#include "swath/operator.h"

namespace swath {

/// An activation function. `alpha` and `beta` are the parameters in `Activation`.
enum class ActivationKind : uint8_t {
  kIdentity,         ///< `x`
  kRelu,             ///< `max(x, 0)`
  kRelu6,            ///< `min(max(x, 0), 6)`
  kClip,             ///< `min(max(x, alpha), beta)`; by default from -inf to inf
  kLeakyRelu,        ///< `x < 0 ? alpha * x : x`; `alpha` is 0.01 by default
  kSigmoid,          ///< `1 / (1 + exp(-x))`
  kTanh,             ///< `tanh(x)`
  kHardSigmoid,      ///< `clip(alpha * x + beta, 0, 1)`; the defaults are 1/6 and 1/2
  kHardSwish,        ///< `x * clip(x / 6 + 1/2, 0, 1)`
  kSilu,             ///< `x * sigmoid(alpha * x)`; `alpha` is 1 by default
  kGelu,             ///< `x * (1 + erf(x / sqrt(2))) / 2`
  kGeluTanh,         ///< GELU by its tanh approximation
  kElu,              ///< `x < 0 ? alpha * (exp(x) - 1) : x`; `alpha` is 1 by default
  kSelu,             ///< `beta * elu(x)`; `alpha` is 1.67326 and `beta` 1.0507 by default
  kCelu,             ///< `x < 0 ? alpha * (exp(x / alpha) - 1) : x`; `alpha` is 1 by default
  kSoftplus,         ///< `ln(1 + exp(x))`
  kSoftsign,         ///< `x / (1 + abs(x))`
  kMish,             ///< `x * tanh(softplus(x))`
  kThresholdedRelu,  ///< `x > alpha ? x : 0`; `alpha` is 1 by default
  kShrink,           ///< `abs(x) > alpha ? x - sign(x) * beta : 0`; the defaults are 1/2 and 0
  kAffine,           ///< `alpha * x + beta`; the defaults are 1 and 0
  kScaledTanh,       ///< `alpha * tanh(beta * x)`; both are 1 by default
};

constexpr Names<22> names_of(ActivationKind) {
  return {
      "activation",
      {"identity",     "relu",       "relu6",    "clip", "leaky_relu",       "sigmoid", "tanh",
       "hard_sigmoid", "hard_swish", "silu",     "gelu", "gelu_tanh",        "elu",     "selu",
       "celu",         "softplus",   "softsign", "mish", "thresholded_relu", "shrink",  "affine",
       "scaled_tanh"}};
}

/// An activation function and its parameters. `kThresholdedRelu` and `kShrink` turn NaN into 0, and
/// all the others pass it on.
struct SWATH_API Activation {
  /// Takes the function's default for a parameter that is left out. Throws if it is given a
  /// parameter that the function does not have.
  Activation(ActivationKind kind = ActivationKind::kIdentity, std::optional<float> alpha = {},
             std::optional<float> beta = {});

  /// The function.
  ActivationKind kind;
  /// The function's first parameter, as `ActivationKind` describes it.
  float alpha;
  /// The function's second parameter, as `ActivationKind` describes it.
  float beta;
};

/// Applies an activation to elements of any float type.
class SWATH_API Activate {
 public:
  /// Makes the operator for one activation.
  Activate(Context context, const Activation& activation)
      : context_(std::move(context)), activation_(activation) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Applies the activation to `x`, into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Activation activation_;
};

/// Runs an `Activate` once, into a new tensor.
inline Tensor activate(const Context& context, const TensorView& x, const Activation& activation) {
  return evaluate(Activate(context, activation), x);
}

}  // namespace swath
