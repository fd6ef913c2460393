#include "swath/activation.h"

#include <limits>

#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/activation/activation.h"
#include "ops/copy.h"

namespace swath {
namespace {

using kernels::ActivationFamily;

TensorInfo check_activation(const TensorInfo& x) {
  require_dtype("activate", "x", x.dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
  require_addressable(x.shape);
  return x;
}

}  // namespace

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
  require(!alpha || parameters >= 1, "activation: ", kind, " takes no alpha");
  require(!beta || parameters >= 2, "activation: ", kind, " takes no beta");
}

Result<TensorInfo> Activate::validate(const TensorInfo& x) const {
  return attempt([&] { return check_activation(x); });
}

void Activate::run(const TensorView& x, const MutableView& y) const {
  require_output("activate", y, check_activation(x.info()));
  require_apart_or_same("activate", x, y);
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
  return kernels::explain<ActivationFamily>(context_, activation_.kind);
}

}  // namespace swath
