// Lp and local response normalization, which divide by a magnitude and subtract no mean.
#include <cmath>

#include "base/arithmetic.h"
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

// Returns the axes to sum along.
Interval check_local_response_norm(int64_t size, const LocalResponseNormOptions& options,
                                   const TensorInfo& x) {
  require(size > 0, "local_response_norm: size is ", size, "; it must be positive");
  const int channels = ops::channel_axis("local_response_norm", x, options.layout);
  const int rank = x.shape.rank();
  require(options.spatial_axes >= 0 && options.spatial_axes <= rank - 2,
          "local_response_norm: spatial_axes is ", options.spatial_axes, "; x is ", x, ", with ",
          rank - 2, " spatial axes");
  if (options.spatial_axes == 0) return {channels, channels + 1};
  const int end = options.layout == Layout::kNCHW ? rank : rank - 1;
  return {end - options.spatial_axes, end};
}

// Adds `weight` times each element's `size` neighbours along an axis to `sums`.
void add_neighbours(const Context& context, const TensorView& terms, int axis, int64_t size,
                    double weight, const MutableView& sums) {
  const int64_t length = terms.shape()[axis];
  for (int64_t offset = -std::min((size - 1) / 2, length - 1);
       offset <= std::min(size / 2, length - 1); ++offset) {
    const int64_t count = length - std::abs(offset);
    const MutableView to = sliced(sums, axis, std::max<int64_t>(-offset, 0), count);
    const TensorView from = sliced(terms, axis, std::max<int64_t>(offset, 0), count);
    ops::mul_add(context, from, TensorView(&weight, {}), to, to);
  }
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
  const Interval axes = check_local_response_norm(size_, options_, x.info());
  if (!ops::check_run("local_response_norm", x, y)) return;
  const TensorInfo working{working_type(x.dtype()), x.shape()};
  const ScratchTensor first(working, memory_order(y)), second(working, memory_order(y));
  MutableView sums = first, terms = second;
  const Affine identity;
  ops::mul_add(context_, x, x, identity.bias, sums);
  for (int64_t axis = axes.begin; axis < axes.end; ++axis) {
    const bool is_last = axis + 1 == axes.end;
    std::swap(sums, terms);
    ops::copy(context_, is_last ? TensorView(&options_.bias, {}) : identity.bias, sums);
    add_neighbours(context_, terms, static_cast<int>(axis), size_,
                   (is_last ? double{options_.alpha} : 1) / static_cast<double>(size_), sums);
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
