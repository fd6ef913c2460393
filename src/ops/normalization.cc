// Apart from layer normalization's kernel, each of these finds a factor and an offset for every
// group of elements and leaves the rest to the broadcasting engine, in whatever layout `x` has.
#include "ops/normalization.h"

#include <cmath>

#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/normalize/normalize.h"
#include "ops/broadcast.h"
#include "ops/copy.h"
#include "ops/reduce.h"
#include "swath/elementwise.h"
#include "swath/reduction.h"

namespace swath {
namespace {

using kernels::NormalizeFamily;
using ops::AxisSet;
using ops::ScratchTensor;
using ops::working_type;

constexpr DType kReal = DType::kFloat64;

void require_floats(std::string_view op, std::string_view argument, const TensorInfo& info) {
  require(is_float(info.dtype), op, ": ", argument, " is ", info.dtype, "; it must be a float");
  require_addressable(info.shape);
}

void require_epsilon(std::string_view op, float epsilon) {
  require(epsilon >= 0, op, ": epsilon is ", epsilon, "; it must not be negative");
}

// Returns whether there is anything to compute.
bool check_run(std::string_view op, const TensorView& x, const TensorView& y) {
  require_output(op, y, x.info());
  require_apart_or_same(op, x, y);
  return x.elements() > 0;
}

template <class Check>
Result<TensorInfo> same_as(const TensorInfo& x, const Check& check) {
  return attempt([&] {
    check();
    return x;
  });
}

int channel_axis(std::string_view op, const TensorInfo& x, Layout layout) {
  require_floats(op, "x", x);
  require(x.shape.rank() >= 2, op, ": x is ", x, "; it must have a batch and a channel axis");
  return layout == Layout::kNCHW ? 1 : x.shape.rank() - 1;
}

void require_per_channel(std::string_view op, std::string_view argument, const TensorView& values,
                         int64_t channels) {
  require_floats(op, argument, values.info());
  require(values.rank() == 0 || values.shape() == Shape{channels}, op, ": ", argument, " is ",
          values.info(), "; it must have one number for each of ", channels, " channels");
}

// `values`, one number or one for each channel, as doubles.
class PerChannel {
 public:
  PerChannel(const Context& context, const TensorView& values, int64_t channels)
      : dense_(context, broadcast_to(values, {channels}), kReal),
        values_(dense_.view().data<double>()) {}

  double operator[](int64_t channel) const { return values_[channel]; }

 private:
  ops::DenseInput dense_;
  const double* values_;
};

// y = (x - mean) * factor(variance) over `axes`.
void standardize(const Context& context, const TensorView& x, AxisSet axes, bool centered,
                 FunctionRef<double(double)> factor, const MutableView& y) {
  const ScratchTensor means({kReal, axes.reduced(x.shape())});
  const ScratchTensor factors(means.info());
  ops::moments(context, x, axes, centered, means, factors);
  const FloatMode mode(Denormals::kKeep);
  double* values = factors.data<double>();
  for (int64_t i = 0, count = factors.elements(); i < count; ++i) values[i] = factor(values[i]);
  // Subtracting first is exact for a constant input, where the factor is huge.
  const ScratchTensor distances({working_type(x.dtype()), x.shape()}, memory_order(y));
  const Affine identity;
  const float minus_one = -1;
  ops::mul_add(context, means, TensorView(&minus_one, {}), x, distances);
  ops::mul_add(context, distances, factors, identity.bias, y);
}

int check_layer_norm(const Affine& affine, const LayerNormOptions& options, const TensorInfo& x) {
  require_floats("layer_norm", "x", x);
  require_epsilon("layer_norm", options.epsilon);
  for (const TensorView* values : {&affine.scale, &affine.bias}) {
    const char* argument = values == &affine.scale ? "scale" : "bias";
    require_floats("layer_norm", argument, values->info());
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

int check_batch_norm(const TensorView& mean, const TensorView& variance, const Affine& affine,
                     const ChannelNormOptions& options, const TensorInfo& x) {
  const int axis = channel_axis("batch_norm", x, options.layout);
  require_epsilon("batch_norm", options.epsilon);
  require_per_channel("batch_norm", "mean", mean, x.shape[axis]);
  require_per_channel("batch_norm", "variance", variance, x.shape[axis]);
  require_per_channel("batch_norm", "scale", affine.scale, x.shape[axis]);
  require_per_channel("batch_norm", "bias", affine.bias, x.shape[axis]);
  return axis;
}

int check_group_norm(std::optional<int64_t> groups, const Affine& affine,
                     const ChannelNormOptions& options, const TensorInfo& x) {
  const int axis = channel_axis("group_norm", x, options.layout);
  const int64_t channels = x.shape[axis];
  require_epsilon("group_norm", options.epsilon);
  require(!groups || (*groups > 0 && channels % *groups == 0), "group_norm: groups is ",
          groups.value_or(0), "; it must divide the ", channels, " channels");
  require_per_channel("group_norm", "scale", affine.scale, channels);
  require_per_channel("group_norm", "bias", affine.bias, channels);
  return axis;
}

AxisSet check_mean_variance_norm(const Dims& axes, float epsilon, const TensorInfo& x) {
  require_floats("mean_variance_norm", "x", x);
  require_epsilon("mean_variance_norm", epsilon);
  return axes.rank() == 0 ? AxisSet::from(0) : AxisSet("mean_variance_norm", axes, x.shape.rank());
}

int check_lp_norm(const LpNormOptions& options, const TensorInfo& x) {
  require_floats("lp_norm", "x", x);
  require(options.p == 1 || options.p == 2, "lp_norm: p is ", options.p, "; it must be 1 or 2");
  return normalize_axis("lp_norm", options.axis, x.shape.rank());
}

int check_local_response_norm(int64_t size, const LocalResponseNormOptions& options,
                              const TensorInfo& x) {
  require(size > 0, "local_response_norm: size is ", size, "; it must be positive");
  return channel_axis("local_response_norm", x, options.layout);
}

}  // namespace

void ops::fold_batch_norm(const Context& context, const TensorView& mean,
                          const TensorView& variance, const Affine& affine, float epsilon,
                          const MutableView& factors, const MutableView& offsets) {
  const FloatMode mode(Denormals::kKeep);
  const int64_t channels = factors.elements();
  const PerChannel means(context, mean, channels), variances(context, variance, channels);
  const PerChannel scale(context, affine.scale, channels), bias(context, affine.bias, channels);
  visit_dtype_among<float, double>(factors.dtype(), [&]<class T>(T) {
    T* to_factors = factors.data<T>();
    T* to_offsets = offsets.data<T>();
    for (int64_t c = 0; c < channels; ++c) {
      const double factor = scale[c] / std::sqrt(variances[c] + epsilon);
      to_factors[c] = static_cast<T>(factor);
      to_offsets[c] = static_cast<T>(bias[c] - means[c] * factor);
    }
  });
}

Affine::Affine(const std::optional<TensorView>& scale, const std::optional<TensorView>& bias) {
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  this->scale = scale ? *scale : TensorView(&kOne, {});
  this->bias = bias ? *bias : TensorView(&kZero, {});
}

Result<TensorInfo> LayerNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_layer_norm(affine_, options_, x); });
}

void LayerNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_layer_norm(affine_, options_, x.info());
  if (!check_run("layer_norm", x, y)) return;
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

Result<TensorInfo> BatchNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_batch_norm(mean_, variance_, affine_, options_, x); });
}

void BatchNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_batch_norm(mean_, variance_, affine_, options_, x.info());
  if (!check_run("batch_norm", x, y)) return;
  Shape shape = Dims::filled(x.rank(), 1);
  shape[axis] = x.shape()[axis];
  const ScratchTensor factors({working_type(x.dtype()), {shape[axis]}}), offsets(factors.info());
  ops::fold_batch_norm(context_, mean_, variance_, affine_, options_.epsilon, factors, offsets);
  ops::mul_add(context_, x, reshaped<TensorView>(factors, shape),
               reshaped<TensorView>(offsets, shape), y);
}

Result<TensorInfo> GroupNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_group_norm(groups_, affine_, options_, x); });
}

void GroupNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_group_norm(groups_, affine_, options_, x.info());
  if (!check_run("group_norm", x, y)) return;
  const FloatMode mode(Denormals::kKeep);
  const AxisSet spatial("group_norm",
                        without_axis(without_axis(row_major_order(x.rank()), axis), 0), x.rank());
  const ScratchTensor offsets({kReal, spatial.reduced(x.shape())}), factors(offsets.info());
  ops::moments(context_, x, spatial, true, offsets, factors);

  // Each channel's moments are merged into its group's, and then replaced.
  const int64_t channels = x.shape()[axis];
  const int64_t size = channels / groups_.value_or(channels);
  const PerChannel scale(context_, affine_.scale, channels), bias(context_, affine_.bias, channels);
  for (int64_t first = 0, end = offsets.elements(); first < end; first += size) {
    double* means = offsets.data<double>() + first;
    double* variances = factors.data<double>() + first;
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; i < size; ++i) mean += means[i];
    mean /= static_cast<double>(size);
    for (int64_t i = 0; i < size; ++i) variance += variances[i] + std::pow(means[i] - mean, 2);
    const double factor = 1 / std::sqrt(variance / static_cast<double>(size) + options_.epsilon);
    for (int64_t i = 0, c = first % channels; i < size; ++i, ++c) {
      variances[i] = factor * scale[c];
      means[i] = bias[c] - mean * variances[i];
    }
  }
  ops::mul_add(context_, x, factors, offsets, y);
}

Result<TensorInfo> MeanVarianceNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_mean_variance_norm(axes_, epsilon_, x); });
}

void MeanVarianceNorm::run(const TensorView& x, const MutableView& y) const {
  const AxisSet axes = check_mean_variance_norm(axes_, epsilon_, x.info());
  if (!check_run("mean_variance_norm", x, y)) return;
  const auto factor = [&](double variance) { return 1 / (std::sqrt(variance) + epsilon_); };
  standardize(context_, x, axes, true, factor, y);
}

Result<TensorInfo> LpNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_lp_norm(options_, x); });
}

void LpNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_lp_norm(options_, x.info());
  if (!check_run("lp_norm", x, y)) return;
  const DType dtype = working_type(x.dtype());
  const Dims order = memory_order(x);
  const ops::DenseInput input(context_, x, dtype, order);
  const ScratchTensor factors({dtype, AxisSet::only(axis).reduced(x.shape())}, order);
  Reduce(context_, options_.p == 1 ? ReduceKind::kL1 : ReduceKind::kL2, {{axis}, true})
      .run(input.view(), factors);
  ops::map_wide(context_, kReal, 4, {&factors}, factors, [](ops::WideChunk& chunk) {
    for (double& norm : std::span(chunk.input<double>(0), chunk.count))
      norm = norm == 0 ? 0 : 1 / norm;
  });
  ops::mul_add(context_, input.view(), factors, Affine().bias, y);
}

Result<TensorInfo> LocalResponseNorm::validate(const TensorInfo& x) const {
  return same_as(x, [&] { check_local_response_norm(size_, options_, x); });
}

void LocalResponseNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_local_response_norm(size_, options_, x.info());
  if (!check_run("local_response_norm", x, y)) return;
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
