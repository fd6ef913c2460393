// The normalization nodes. Scales and biases are read on each run, so they need not be constants.
#include "ops/normalization/batch_norm.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/reduction/along_axes.h"
#include "swath/elementwise.h"

namespace swath::graph {
namespace {

using ops::AxisSet;
using ops::ScratchTensor;

// These take a `Binding` or `Operands`.
template <class Inputs>
Affine affine_of(const Inputs& node) {
  return {node.input(1), node.optional_input(2)};
}

template <class Inputs>
BatchNorm batch_norm_of(const Inputs& node, float epsilon) {
  return {node.context(), node.input(3), node.input(4), affine_of(node), {.epsilon = epsilon}};
}

template <class Operator>
Binder binder_in_place(const Operator& op) {
  return [op](Binding& binding) { return in_place(bind_operator<1>(binding, op)); };
}

// To BatchNormalization, a list is a batch with one channel.
template <class View>
View with_channels(const View& x) {
  return x.rank() == 1 ? unsqueezed(x, 1) : x;
}

// The shape of a number for each channel of `x`.
Shape per_channel(const Shape& x) {
  Shape shape = Dims::filled(x.rank(), 1);
  shape[1] = x[1];
  return shape;
}

BatchNormWork bind_folded_batch_norm(Binding& binding, float epsilon) {
  const TensorInfo& x = binding.info(0);
  const Shape shape = x.shape.rank() == 1 ? Shape{1} : per_channel(x.shape);
  const Tensor numbers(ops::Rescaling::storage_for(x.dtype, shape));
  ops::prepare_batch_norm(binding.context(), binding.tensor(3), binding.tensor(4),
                          {binding.tensor(1), binding.tensor(2)}, epsilon, product(shape),
                          {numbers, shape});
  return {numbers, shape};
}

// Turns a variance, in float64, into the reciprocal of the standard deviation.
void invert_spread(const Context& context, const MutableView& variance, double epsilon) {
  const double exponent = -0.5;
  Binary(context, BinaryKind::kAdd).run(variance, TensorView(&epsilon, {}), variance);
  Binary(context, BinaryKind::kPow).run(variance, TensorView(&exponent, {}), variance);
}

// Normalizes with the batch's own statistics, and blends those into the running ones. Before opset
// 14, two more outputs have the batch's mean and, as in ONNX Runtime, its inverse deviation.
Runner bind_batch_statistics(Binding& binding, float epsilon, double momentum) {
  require(binding.info(0).elements() > 0, "training needs elements, but x is ", binding.info(0));
  for (const int i : {1, 2, 3, 4}) binding.output(i, binding.info(i % 2 == 1 ? 3 : 4));
  return [=](const Operands& io) {
    const Context& context = io.context();
    const TensorView x = with_channels(io.input(0));
    const ScratchTensor mean({DType::kFloat64, per_channel(x.shape())}), variance(mean.info());
    const AxisSet others("batch_norm", without_axis(row_major_order(x.rank()), 1), x.rank());
    ops::moments(context, x, others, true, mean, variance);
    const MutableView statistics[] = {reshaped<MutableView>(mean, {x.shape()[1]}),
                                      reshaped<MutableView>(variance, {x.shape()[1]})};
    BatchNorm(context, statistics[0], statistics[1], affine_of(io), {.epsilon = epsilon})
        .run(x, with_channels(io.output()));
    const double rest = 1 - momentum;
    const ScratchTensor fresh(statistics[0].info());
    for (const int i : {1, 2}) {
      if (!io.has_output(i)) continue;
      Binary(context, BinaryKind::kMul).run(statistics[i - 1], TensorView(&rest, {}), fresh);
      ops::mul_add(context, io.input(2 + i), TensorView(&momentum, {}), fresh, io.output(i));
    }
    invert_spread(context, statistics[1], epsilon);
    for (const int i : {3, 4}) {
      if (io.has_output(i)) ops::copy(context, statistics[i - 3], io.output(i));
    }
  };
}

// Before opset 9, `spatial = 0` made each element of a batch item a channel of its own.
Runner bind_element_statistics(Binding& binding, float epsilon) {
  const TensorInfo& x = binding.info(0);
  const Shape item = without_axis(x.shape, 0);
  for (int i = 1; i <= 4; ++i) {
    require(binding.info(i).shape == item, "input ", i, " is ", binding.info(i),
            "; with spatial = 0 its shape must be ", item);
  }
  binding.output(0, x);
  return [epsilon, matrix = Shape{x.shape[0], product(item)}](const Operands& io) {
    std::optional<ops::DenseInput> dense[5];
    for (int i = 0; i <= 4; ++i) dense[i].emplace(io.context(), io.input(i));
    const auto list = [&](int i) { return reshaped(dense[i]->view(), {matrix[1]}); };
    const ops::DenseOutput output(io.context(), io.output());
    BatchNorm(io.context(), list(3), list(4), {list(1), list(2)}, {.epsilon = epsilon})
        .run(reshaped(dense[0]->view(), matrix), reshaped(output.view(), matrix));
    output.finish();
  };
}

Binder batch_norm(NodeReader& node) {
  // Exporters wrote these two carelessly, so the shapes and the outputs have the last word.
  const bool spatial = node.opset() >= 9 || node.flag("spatial", true);
  const bool is_test = node.opset() < 7 && node.flag("is_test");
  bool has_statistics = false;
  for (int i = 1; i < node.outputs(); ++i) has_statistics |= node.has_output(i);
  const float epsilon = node.real("epsilon", 1e-5F);
  const float momentum = node.real("momentum", 0.9F);
  const bool training = node.flag("training_mode", node.opset() < 14 && has_statistics && !is_test);
  const bool is_fixed =
      node.constant(1) && node.constant(2) && node.constant(3) && node.constant(4);
  return [=](Binding& binding) -> Work {
    if (!spatial && binding.info(0).shape.rank() > 2 && binding.info(1).shape.rank() > 1) {
      return bind_element_statistics(binding, epsilon);
    }
    batch_norm_of(binding, epsilon).validate(with_channels(binding.input(0)).info()).value();
    binding.output(0, binding.info(0), memory_order(binding.input(0)));
    if (training) return in_place({bind_batch_statistics(binding, epsilon, momentum)});
    // Outside training, the only statistics are those that were given.
    for (const int i : {1, 3}) binding.alias(i, 3, binding.input(3));
    for (const int i : {2, 4}) binding.alias(i, 4, binding.input(4));
    if (is_fixed) return bind_folded_batch_norm(binding, epsilon);
    return in_place({[epsilon](const Operands& io) {
      batch_norm_of(io, epsilon).run(with_channels(io.input(0)), with_channels(io.output()));
    }});
  };
}

// LayerNormalization's second and third outputs.
void write_statistics(const Operands& io, AxisSet axes, float epsilon) {
  const Context& context = io.context();
  const TensorView& x = io.input(0);
  const ScratchTensor mean({DType::kFloat64, axes.reduced(x.shape())}), spread(mean.info());
  if (x.elements() > 0) {
    ops::moments(context, x, axes, true, mean, spread);
  } else {
    for (const MutableView& empty : {MutableView(mean), MutableView(spread)}) {
      ops::copy(context, Affine().bias, empty);
    }
  }
  invert_spread(context, spread, epsilon);
  if (io.has_output(1)) ops::copy(context, mean, io.output(1));
  if (io.has_output(2)) ops::copy(context, spread, io.output(2));
}

// Both LayerNormalization and RMSNormalization, whose result has the type of its scale.
Binder layer_norm(NodeReader& node) {
  const LayerNormOptions options{node.integer("axis", -1), node.real("epsilon", 1e-5F),
                                 node.op() == "RMSNormalization"};
  const DType stash = node.dtype("stash_type", DType::kFloat32);
  return [options, stash](Binding& binding) -> Work {
    const TensorView& x = binding.input(0);
    const LayerNorm op(binding.context(), affine_of(binding), options);
    TensorInfo y = op.validate(x.info()).value();
    if (options.rms) y.dtype = binding.info(1).dtype;
    const AxisSet axes = AxisSet::from(normalize_axis("layer_norm", options.axis, x.rank()));
    // The kernel works on rows, and so does the matrix product that usually comes next.
    binding.output(0, y, ops::fold_into_rows(x, axes).order);
    for (int i = 1; i <= 2 && !options.rms; ++i) binding.output(i, {stash, axes.reduced(y.shape)});
    if (!binding.has_output(1) && !binding.has_output(2) && y == x.info()) {
      return LayerNormWork{options};
    }
    const auto run = [options, axes](const Operands& io) {
      if (io.has_output(1) || io.has_output(2)) write_statistics(io, axes, options.epsilon);
      const LayerNorm norm(io.context(), affine_of(io), options);
      if (io.output().dtype() == io.input(0).dtype()) return norm.run(io.input(0), io.output());
      const ops::DenseOutput output(io.context(), io.output(), io.input(0).dtype());
      norm.run(io.input(0), output.view());
      output.finish();
    };
    return in_place({.run = run, .kernel = op.explain(x.info())});
  };
}

// The pass knows no shapes, and the Mul and the Add that it replaced could lengthen an axis of one.
Binder fused_layer_norm(NodeReader& node) {
  return [usual = layer_norm(node), epsilon = node.real("epsilon")](Binding& binding) -> Work {
    const TensorInfo& x = binding.info(0);
    const Binary multiply(binding.context(), BinaryKind::kMul),
        add(binding.context(), BinaryKind::kAdd);
    const TensorInfo y =
        add.validate(multiply.validate(x, binding.info(1)).value(), binding.info(2)).value();
    if (y == x) return usual(binding);
    binding.output(0, y);
    return Runner(
        [=, norm = LayerNorm(binding.context(), {}, {.epsilon = epsilon})](const Operands& io) {
          const ScratchTensor plain(io.input(0).info());
          norm.run(io.input(0), plain);
          multiply.run(broadcast_to<TensorView>(plain, y.shape), io.input(1), io.output());
          add.run(io.output(), io.input(2), io.output());
        });
  };
}

// Before opset 21 the scale and the bias had one number for each group.
Runner bind_per_group_affine(int64_t groups, const ChannelNormOptions& options) {
  return [=](const Operands& io) {
    const int64_t channels = io.input(0).shape()[1];
    const auto repeated = [&](int i) {
      return broadcast_to(unsqueezed(io.input(i), 1), {groups, channels / groups});
    };
    const ops::DenseInput scale(io.context(), repeated(1)), bias(io.context(), repeated(2));
    const Affine affine(reshaped(scale.view(), {channels}), reshaped(bias.view(), {channels}));
    GroupNorm(io.context(), groups, affine, options).run(io.input(0), io.output());
  };
}

// Both GroupNormalization and InstanceNormalization.
Binder group_norm(NodeReader& node) {
  const bool has_groups = node.op() == "GroupNormalization";
  const auto groups = has_groups ? std::optional(node.integer("num_groups")) : std::nullopt;
  if (has_groups) node.ignore("stash_type");
  const ChannelNormOptions options{.epsilon = node.real("epsilon", 1e-5F)};
  return [=, legacy = has_groups && node.opset() < 21](Binding& binding) -> Work {
    const bool per_group = legacy && binding.info(1).shape == Shape{*groups} &&
                           binding.info(2).shape == Shape{*groups};
    const GroupNorm op(binding.context(), groups, per_group ? Affine() : affine_of(binding),
                       options);
    binding.output_like_inputs(0, op.validate(binding.info(0)).value());
    if (per_group) return in_place({bind_per_group_affine(*groups, options)});
    return GroupNormWork{groups, options};
  };
}

Binder lp_norm(NodeReader& node) {
  return binder_in_place(LpNorm(node.context(), {node.integer("axis", -1), node.integer("p", 2)}));
}

Binder mean_variance_norm(NodeReader& node) {
  const Dims axes = node.has("axes") ? node.dims("axes") : Dims{0, 2, 3};
  return binder_in_place(MeanVarianceNorm(node.context(), axes, node.real("epsilon", 1e-9F)));
}

Binder local_response_norm(NodeReader& node) {
  return binder_in_place(LocalResponseNorm(
      node.context(), node.integer("size"),
      {node.real("alpha", 1e-4F), node.real("beta", 0.75F), node.real("bias", 1)}));
}

constexpr NodeType kTypes[] = {
    {"BatchNormalization", 6, 5, batch_norm},
    {"GroupNormalization", 18, 3, group_norm},
    {"InstanceNormalization", 1, 3, group_norm},
    {"LRN", 1, 1, local_response_norm},
    // Before opset 17, ONNX Runtime's optimizer wrote the same operator into this domain.
    {"LayerNormalization", 1, 3, layer_norm},
    {"LpNormalization", 1, 1, lp_norm},
    {"MeanVarianceNormalization", 9, 1, mean_variance_norm},
    {"RMSNormalization", 23, 2, layer_norm},
    {"swath.LayerNormalization", 1, 3, fused_layer_norm},
};

}  // namespace

NodeTable normalization_nodes() { return kTypes; }

}  // namespace swath::graph
