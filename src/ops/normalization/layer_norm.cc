// Layer, RMS and mean-variance normalization, whose statistics are over any axes.
#include <cmath>

#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/normalize/normalize.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/normalization/checks.h"
#include "ops/normalization/rescaling.h"
#include "ops/reduction/along_axes.h"

namespace swath {
namespace {

using kernels::NormalizeFamily;
using ops::AxisSet;
using ops::ScratchTensor;
using ops::working_type;

constexpr DType kStatistics = DType::kFloat64;

// y = (x - mean) * factor(variance) over `axes`.
void standardize(const Context& context, const TensorView& x, AxisSet axes, bool centered,
                 FunctionRef<double(double)> factor, const MutableView& y) {
  const ScratchTensor means({kStatistics, axes.reduced(x.shape())});
  const ScratchTensor variances(means.info());
  ops::moments(context, x, axes, centered, means, variances);
  const FloatMode mode(Denormals::kKeep);
  const ScratchTensor storage(ops::Rescaling::storage_for(x.dtype(), means.shape()));
  const ops::Rescaling rescaling(storage, means.shape());
  const double* mean = means.data<double>();
  const double* variance = variances.data<double>();
  for (int64_t i = 0, count = means.elements(); i < count; ++i) {
    rescaling.set(i, mean[i], factor(variance[i]), 0);
  }
  rescaling.apply(context, x, y);
}

int check_layer_norm(const Affine& affine, const LayerNormOptions& options, const TensorInfo& x) {
  ops::require_floats("layer_norm", "x", x);
  ops::require_epsilon("layer_norm", options.epsilon);
  for (const TensorView* values : {&affine.scale, &affine.bias}) {
    const char* argument = values == &affine.scale ? "scale" : "bias";
    ops::require_floats("layer_norm", argument, values->info());
    bool fits = values->rank() <= x.shape.rank();
    for (int back = 1; back <= values->rank() && fits; ++back) {
      const int64_t length = values->shape()[values->rank() - back];
      fits = length == 1 || length == x.shape[x.shape.rank() - back];
    }
    require(fits, "layer_norm: ", argument, " is ", values->info(), "; it must broadcast to ",
            x.shape);
  }
  return normalize_axis("layer_norm", options.axis, x.shape.rank());
}

// The kernel takes rows that fit in a cache, and one scale and bias for them all.
bool suits_kernel(const Affine& affine, const TensorInfo& x, int axis) {
  const auto varies_by_row = [&](const TensorView& values) {
    return product(values.shape(), 0, values.rank() - (x.shape.rank() - axis)) > 1;
  };
  return ops::fits_float32(x.dtype) && product(x.shape, axis) <= 16384 &&
         !varies_by_row(affine.scale) && !varies_by_row(affine.bias);
}

AxisSet check_mean_variance_norm(const Dims& axes, float epsilon, const TensorInfo& x) {
  ops::require_floats("mean_variance_norm", "x", x);
  ops::require_epsilon("mean_variance_norm", epsilon);
  return axes.rank() == 0 ? AxisSet::from(0) : AxisSet("mean_variance_norm", axes, x.shape.rank());
}

}  // namespace

Affine::Affine(const std::optional<TensorView>& scale, const std::optional<TensorView>& bias) {
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  this->scale = scale ? *scale : TensorView(&kOne, {});
  this->bias = bias ? *bias : TensorView(&kZero, {});
}

Result<TensorInfo> LayerNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_layer_norm(affine_, options_, x); });
}

void LayerNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_layer_norm(affine_, options_, x.info());
  if (!ops::check_run("layer_norm", x, y)) return;
  require_apart("layer_norm", affine_.scale, y);
  require_apart("layer_norm", affine_.bias, y);
  const AxisSet axes = AxisSet::from(axis);
  if (!suits_kernel(affine_, x.info(), axis)) {
    const ScratchTensor units({working_type(x.dtype()), x.shape()}, memory_order(y));
    const auto factor = [&](double variance) { return 1 / std::sqrt(variance + options_.epsilon); };
    standardize(context_, x, axes, !options_.rms, factor, units);
    return ops::mul_add(context_, units, affine_.scale, affine_.bias, y);
  }

  Shape row = x.shape();
  std::fill_n(row.begin(), axis, 1);
  const ops::Folding f = ops::fold_into_rows(x, axes);
  const ops::DenseInput scale(context_, broadcast_to(affine_.scale, row), DType::kFloat32);
  const ops::DenseInput bias(context_, broadcast_to(affine_.bias, row), DType::kFloat32);
  const ops::DenseInput input(context_, x, DType::kFloat32, f.order);
  const ops::DenseOutput output(context_, y, DType::kFloat32, f.order);
  const auto kernel = kernels::select<NormalizeFamily>(context_, {!options_.rms}).function();
  parallel_ranges(context_, f.outer, 20 + 0.5 * static_cast<double>(f.length), [&](Interval rows) {
    const int64_t first = rows.begin * f.length;
    kernel({input.view().data<float>() + first, output.view().data<float>() + first, rows.size(),
            f.length, scale.view().data<float>(), bias.view().data<float>(), options_.epsilon});
  });
  output.finish();
}

std::string LayerNorm::explain(const TensorInfo& x) const {
  if (!suits_kernel(affine_, x, check_layer_norm(affine_, options_, x))) {
    return "reductions, then element-wise arithmetic\n";
  }
  return kernels::explain<NormalizeFamily>(context_, {!options_.rms});
}

Result<TensorInfo> MeanVarianceNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_mean_variance_norm(axes_, epsilon_, x); });
}

void MeanVarianceNorm::run(const TensorView& x, const MutableView& y) const {
  const AxisSet axes = check_mean_variance_norm(axes_, epsilon_, x.info());
  if (!ops::check_run("mean_variance_norm", x, y)) return;
  const auto factor = [&](double variance) { return 1 / (std::sqrt(variance) + epsilon_); };
  standardize(context_, x, axes, true, factor, y);
}

}  // namespace swath
