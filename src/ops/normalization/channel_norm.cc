// Batch, group and instance normalization. Each finds a mean and a factor for every channel, and
// leaves the rest to the broadcasting engine, in whatever layout `x` has.
#include <cmath>

#include "base/views.h"
#include "cpu/float_mode.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/normalization/batch_norm.h"
#include "ops/normalization/checks.h"
#include "ops/reduction/along_axes.h"

namespace swath {
namespace {

using ops::AxisSet;
using ops::Rescaling;
using ops::ScratchTensor;

constexpr DType kReal = DType::kFloat64;

void require_per_channel(std::string_view op, std::string_view argument, const TensorView& values,
                         int64_t channels) {
  ops::require_floats(op, argument, values.info());
  require(values.rank() == 0 || values.shape() == Shape{channels}, op, ": ", argument, " is ",
          values.info(), "; it must have one number for each of ", channels, " channels");
}

// `values`, one number or one for each channel, as doubles.
class ChannelValues {
 public:
  ChannelValues(const Context& context, const TensorView& values, int64_t channels)
      : dense_(context, broadcast_to(values, {channels}), kReal),
        values_(dense_.view().data<double>()) {}

  double operator[](int64_t channel) const { return values_[channel]; }

 private:
  ops::DenseInput dense_;
  const double* values_;
};

int check_batch_norm(const TensorView& mean, const TensorView& variance, const Affine& affine,
                     const ChannelNormOptions& options, const TensorInfo& x) {
  const int axis = ops::channel_axis("batch_norm", x, options.layout);
  ops::require_epsilon("batch_norm", options.epsilon);
  require_per_channel("batch_norm", "mean", mean, x.shape[axis]);
  require_per_channel("batch_norm", "variance", variance, x.shape[axis]);
  require_per_channel("batch_norm", "scale", affine.scale, x.shape[axis]);
  require_per_channel("batch_norm", "bias", affine.bias, x.shape[axis]);
  return axis;
}

int check_group_norm(std::optional<int64_t> groups, const Affine& affine,
                     const ChannelNormOptions& options, const TensorInfo& x) {
  const int axis = ops::channel_axis("group_norm", x, options.layout);
  const int64_t channels = x.shape[axis];
  ops::require_epsilon("group_norm", options.epsilon);
  require(!groups || (*groups > 0 && channels % *groups == 0), "group_norm: groups is ",
          groups.value_or(0), "; it must divide the ", channels, " channels");
  require_per_channel("group_norm", "scale", affine.scale, channels);
  require_per_channel("group_norm", "bias", affine.bias, channels);
  return axis;
}

// Calls `visit(channel, mean, factor, bias)`.
template <class Visitor>
void for_each_channel(const Context& context, const TensorView& mean, const TensorView& variance,
                      const Affine& affine, float epsilon, int64_t channels, const Visitor& visit) {
  const FloatMode mode(Denormals::kKeep);
  const ChannelValues means(context, mean, channels), variances(context, variance, channels);
  const ChannelValues scale(context, affine.scale, channels), bias(context, affine.bias, channels);
  for (int64_t c = 0; c < channels; ++c) {
    visit(c, means[c], scale[c] / std::sqrt(variances[c] + epsilon), bias[c]);
  }
}

}  // namespace

void ops::prepare_batch_norm(const Context& context, const TensorView& mean,
                             const TensorView& variance, const Affine& affine, float epsilon,
                             int64_t channels, const Rescaling& rescaling) {
  for_each_channel(context, mean, variance, affine, epsilon, channels,
                   [&](auto... numbers) { rescaling.set(numbers...); });
}

void ops::fold_batch_norm(const Context& context, const TensorView& mean,
                          const TensorView& variance, const Affine& affine, float epsilon,
                          const MutableView& factors, const MutableView& offsets) {
  for_each_channel(context, mean, variance, affine, epsilon, factors.elements(),
                   [&](int64_t c, double center, double factor, double bias) {
                     factors.data<double>()[c] = factor;
                     offsets.data<double>()[c] = bias - center * factor;
                   });
}

Result<TensorInfo> BatchNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_batch_norm(mean_, variance_, affine_, options_, x); });
}

void BatchNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_batch_norm(mean_, variance_, affine_, options_, x.info());
  if (!ops::check_run("batch_norm", x, y)) return;
  Shape shape = Dims::filled(x.rank(), 1);
  shape[axis] = x.shape()[axis];
  const ScratchTensor storage(Rescaling::storage_for(x.dtype(), shape));
  const Rescaling rescaling(storage, shape);
  ops::prepare_batch_norm(context_, mean_, variance_, affine_, options_.epsilon, shape[axis],
                          rescaling);
  rescaling.apply(context_, x, y);
}

Result<TensorInfo> GroupNorm::validate(const TensorInfo& x) const {
  return ops::same_as(x, [&] { check_group_norm(groups_, affine_, options_, x); });
}

void GroupNorm::run(const TensorView& x, const MutableView& y) const {
  const int axis = check_group_norm(groups_, affine_, options_, x.info());
  if (!ops::check_run("group_norm", x, y)) return;
  const FloatMode mode(Denormals::kKeep);
  const AxisSet spatial("group_norm",
                        without_axis(without_axis(row_major_order(x.rank()), axis), 0), x.rank());
  const Shape shape = spatial.reduced(x.shape());
  const ScratchTensor all_means({kReal, shape}), all_variances(all_means.info());
  ops::moments(context_, x, spatial, true, all_means, all_variances);
  const ScratchTensor storage(Rescaling::storage_for(x.dtype(), shape));
  const Rescaling rescaling(storage, shape);

  // Each channel's moments are merged into its group's.
  const int64_t channels = x.shape()[axis];
  const int64_t size = channels / groups_.value_or(channels);
  const ChannelValues scale(context_, affine_.scale, channels),
      bias(context_, affine_.bias, channels);
  for (int64_t first = 0, end = all_means.elements(); first < end; first += size) {
    const double* means = all_means.data<double>() + first;
    const double* variances = all_variances.data<double>() + first;
    // Summed as distances from the first, equal means give exactly that mean.
    double distances = 0;
    double variance = 0;
    for (int64_t i = 0; i < size; ++i) distances += means[i] - means[0];
    const double mean = means[0] + distances / static_cast<double>(size);
    for (int64_t i = 0; i < size; ++i) variance += variances[i] + std::pow(means[i] - mean, 2);
    const double factor = 1 / std::sqrt(variance / static_cast<double>(size) + options_.epsilon);
    for (int64_t i = 0, c = first % channels; i < size; ++i, ++c) {
      rescaling.set(first + i, mean, factor * scale[c], bias[c]);
    }
  }
  rescaling.apply(context_, x, y);
}

}  // namespace swath
