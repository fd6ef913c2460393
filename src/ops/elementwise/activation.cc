#include "swath/activation.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/activation/activation.h"
#include "ops/checks.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using kernels::ActivationFamily;

TensorInfo check_activation(const TensorInfo& x) {
  ops::require_floats("activate", "x", x);
  return x;
}

}  // namespace

double ops::activate_double(double x, const Activation& activation) {
  using Kind = ActivationKind;
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  const auto clip = [](double v, double low, double high) {
    return std::min(std::max(v, low), high);
  };
  const auto softplus = [x] { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
  // No default, so that the compiler reports a kind that has no formula.
  switch (activation.kind) {
    case Kind::kLeakyRelu:
      return x < 0 ? alpha * x : x;
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kHardSigmoid:
      return clip(alpha * x + beta, 0, 1);
    case Kind::kHardSwish:
      return x * clip(x / 6 + 0.5, 0, 1);
    case Kind::kSilu:
      return x / (1 + std::exp(-alpha * x));
    case Kind::kGelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Kind::kGeluTanh:
      return x / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * x * (1 + 0.044715 * x * x)));
    case Kind::kElu:
      return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::kSelu:
      return beta * (x < 0 ? alpha * std::expm1(x) : x);
    case Kind::kCelu:
      return x < 0 ? alpha * std::expm1(x / alpha) : x;
    case Kind::kSoftplus:
      return softplus();
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kMish:
      return x * std::tanh(softplus());
    case Kind::kThresholdedRelu:
      return x > alpha ? x : 0;
    case Kind::kShrink:
      return x < -alpha ? x + beta : x > alpha ? x - beta : 0;
    case Kind::kAffine:
      return alpha * x + beta;
    case Kind::kScaledTanh:
      return alpha * std::tanh(beta * x);
    case Kind::kIdentity:
    case Kind::kRelu:
    case Kind::kRelu6:
    case Kind::kClip:
      break;
  }
  return clip(x, alpha, beta);
}

Activation::Activation(ActivationKind kind, std::optional<float> alpha, std::optional<float> beta)
    : kind(kind), alpha(-std::numeric_limits<float>::infinity()), beta(-this->alpha) {
  int parameters = 0;
  const auto defaults = [&](int count, float first, float second) {
    parameters = count;
    this->alpha = alpha.value_or(first);
    this->beta = beta.value_or(second);
  };
  if (kind == ActivationKind::kRelu) defaults(0, 0, this->beta);
  if (kind == ActivationKind::kRelu6) defaults(0, 0, 6);
  if (kind == ActivationKind::kClip) defaults(2, this->alpha, this->beta);
  if (kind == ActivationKind::kLeakyRelu) defaults(1, 0.01F, 0);
  if (kind == ActivationKind::kHardSigmoid) defaults(2, 1.0F / 6, 0.5F);
  if (kind == ActivationKind::kSilu) defaults(1, 1, 0);
  if (kind == ActivationKind::kElu || kind == ActivationKind::kCelu) defaults(1, 1, 0);
  if (kind == ActivationKind::kSelu) defaults(2, 1.67326324F, 1.05070099F);
  if (kind == ActivationKind::kThresholdedRelu) defaults(1, 1, 0);
  if (kind == ActivationKind::kShrink) defaults(2, 0.5F, 0);
  if (kind == ActivationKind::kAffine) defaults(2, 1, 0);
  if (kind == ActivationKind::kScaledTanh) defaults(2, 1, 1);
  require(!alpha || parameters >= 1, "activation: ", kind, " takes no alpha");
  require(!beta || parameters >= 2, "activation: ", kind, " takes no beta");
}

Result<TensorInfo> Activate::validate(const TensorInfo& x) const {
  return attempt([&] { return check_activation(x); });
}

void Activate::run(const TensorView& x, const MutableView& y) const {
  require_output("activate", y, check_activation(x.info()));
  require_apart_or_same("activate", x, y);
  if (x.dtype() == DType::kFloat64) {
    return ops::map_wide(context_, x.dtype(), 30, {&x}, y, [&](ops::WideChunk& chunk) {
      for (double& value : std::span(chunk.input<double>(0), chunk.count)) {
        value = ops::activate_double(value, activation_);
      }
    });
  }
  const auto kernel = kernels::select<ActivationFamily>(context_, activation_.kind).function();

  const Dims order = memory_order(y);
  const ops::DenseInput input(context_, x, DType::kFloat32, order);
  const ops::DenseOutput output(context_, y, DType::kFloat32, order);
  const double cycles = kernels::is_clamp(activation_.kind) ? 0.3 : 1.0;
  parallel_ranges(context_, x.elements(), cycles, [&](Interval range) {
    kernel({input.view().data<float>() + range.begin, output.view().data<float>() + range.begin, 1,
            range.size(), 0, 0, activation_.alpha, activation_.beta});
  });
  output.finish();
}

std::string Activate::explain(const TensorInfo& x) const {
  check_activation(x);
  if (x.dtype == DType::kFloat64) return "a scalar loop on float64\n";
  return kernels::explain<ActivationFamily>(context_, activation_.kind);
}

}  // namespace swath
