#include "reference/activation.h"

#include <cmath>
#include <numbers>

namespace swath::reference {
namespace {

double clip(double x, double low, double high) { return std::min(std::max(x, low), high); }

}  // namespace

double activate_one(double x, const Activation& activation) {
  switch (activation.kind) {
    case ActivationKind::kIdentity:
      return x;
    case ActivationKind::kRelu:
      return clip(x, 0, INFINITY);
    case ActivationKind::kRelu6:
      return clip(x, 0, 6);
    case ActivationKind::kClip:
      return clip(x, activation.alpha, activation.beta);
    case ActivationKind::kLeakyRelu:
      return x < 0 ? activation.alpha * x : x;
    case ActivationKind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case ActivationKind::kTanh:
      return std::tanh(x);
    case ActivationKind::kHardSigmoid:
      return clip(activation.alpha * x + activation.beta, 0, 1);
    case ActivationKind::kHardSwish:
      return x * clip(x / 6 + 0.5, 0, 1);
    case ActivationKind::kSilu:
      return x / (1 + std::exp(-activation.alpha * x));
    case ActivationKind::kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case ActivationKind::kGeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case ActivationKind::kElu:
      return x > 0 ? x : activation.alpha * (std::exp(x) - 1);
    case ActivationKind::kSelu:
      return activation.beta * (x > 0 ? x : activation.alpha * (std::exp(x) - 1));
    case ActivationKind::kCelu:
      return x > 0 ? x : activation.alpha * (std::exp(x / activation.alpha) - 1);
    case ActivationKind::kSoftplus:
      return x > 40 ? x : std::log(1 + std::exp(x));
    case ActivationKind::kSoftsign:
      return x / (1 + std::abs(x));
    case ActivationKind::kMish:
      return x * std::tanh(std::log(1 + std::exp(x)));
    case ActivationKind::kThresholdedRelu:
      return x > activation.alpha ? x : 0;
    case ActivationKind::kShrink:
      return std::abs(x) > activation.alpha ? x - std::copysign(1, x) * activation.beta : 0;
    case ActivationKind::kAffine:
      return activation.alpha * x + activation.beta;
    case ActivationKind::kScaledTanh:
      return activation.alpha * std::tanh(activation.beta * x);
  }
  return NAN;
}

Expected activate(const Expected& x, const Activation& activation) {
  constexpr double kSteepestSlope = 1.5;  // hard swish at 3
  const bool exact = activation.kind <= ActivationKind::kClip;
  Expected y = x;
  for (int64_t i = 0; i < x.value.size(); ++i) {
    const double value = y.value.values[i] = activate_one(x.value.values[i], activation);
    if (exact) continue;
    double& tolerance = y.tolerance.values[i];
    const double slope = activation.kind == ActivationKind::kSelu
                             ? activation.alpha * activation.beta
                             : kSteepestSlope;
    tolerance = slope * tolerance + 8 * kFloatEpsilon * std::max(1.0, std::abs(value));
  }
  return y;
}

}  // namespace swath::reference
