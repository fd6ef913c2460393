// Lp and local response normalization, which divide by a magnitude and subtract no mean.
#include <cmath>

#include "base/views.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/normalization/checks.h"
#include "ops/reduction/along_axes.h"
#include "swath/elementwise.h"
#include "swath/reduction.h"

namespace swath {
namespace {

using ops::AxisSet;
using ops::ScratchTensor;
using ops::working_type;

constexpr DType kFactors = DType::kFloat64;

int check_lp_norm(const LpNormOptions& options, const TensorInfo& x) {
  ops::require_floats("lp_norm", "x", x);
  require(options.p == 1 || options.p == 2, "lp_norm: p is ", options.p, "; it must be 1 or 2");
  return normalize_axis("lp_norm", options.axis, x.shape.rank());
}

int check_local_response_norm(int64_t size, const LocalResponseNormOptions& options,
                              const TensorInfo& x) {
  require(size > 0, "local_response_norm: size is ", size, "; it must be positive");
  return ops::channel_axis("local_response_norm", x, options.layout);
}

}  // namespace

Result<TensorInfo> LpNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_lp_norm(options_, x); });
}

void LpNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_lp_norm(options_, x.info());
  if (!ops::check_run("lp_norm", x, y)) return;
  const DType dtype = working_type(x.dtype());
  const Dims order = memory_order(x);
  const ops::DenseInput input(context_, x, dtype, order);
  const ScratchTensor factors({dtype, AxisSet::only(axis).reduced(x.shape())}, order);
  Reduce(context_, options_.p == 1 ? ReduceKind::kL1 : ReduceKind::kL2, {{axis}, true})
      .run(input.view(), factors);
  ops::map_wide(context_, kFactors, 4, {&factors}, factors, [](ops::WideChunk& chunk) {
    for (double& norm : std::span(chunk.input<double>(0), chunk.count))
      norm = norm == 0 ? 0 : 1 / norm;
  });
  ops::mul_add(context_, input.view(), factors, Affine().bias, y);
}

Result<TensorInfo> LocalResponseNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_local_response_norm(size_, options_, x); });
}

void LocalResponseNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_local_response_norm(size_, options_, x.info());
  if (!ops::check_run("local_response_norm", x, y)) return;
  const TensorInfo working{working_type(x.dtype()), x.shape()};
  const ScratchTensor squares(working, memory_order(y)), sums(working, memory_order(y));
  const Affine identity;
  ops::mul_add(context_, x, x, identity.bias, squares);
  ops::copy(context_, TensorView(&options_.bias, {}), sums);
  const double weight = double{options_.alpha} / static_cast<double>(size_);
  const int64_t channels = x.shape()[axis];
  for (int64_t offset = -std::min((size_ - 1) / 2, channels - 1);
       offset <= std::min(size_ / 2, channels - 1); ++offset) {
    const int64_t count = channels - std::abs(offset);
    const auto to = sliced<MutableView>(sums, axis, std::max<int64_t>(-offset, 0), count);
    const auto from = sliced<TensorView>(squares, axis, std::max<int64_t>(offset, 0), count);
    ops::mul_add(context_, from, TensorView(&weight, {}), to, to);
  }
  const float negated_beta = -options_.beta;
  const TensorView exponent(&negated_beta, {});
  if (working.dtype == DType::kFloat32) {
    ops::map_vectors(context_, kernels::VectorOp::kTimesPower, {&x, &sums, &exponent}, y);
  } else {
    Binary(context_, BinaryKind::kPow).run(sums, exponent, sums);
    Binary(context_, BinaryKind::kMul).run(x, sums, y);
  }
}

}  // namespace swath
