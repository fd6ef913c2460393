// What can be read off a description, on any device.
#include "graph/nodes/fused.h"
#include "graph/steps/bands.h"
#include "ops/small_weights/small_matrix.h"

namespace swath::graph {
namespace {

double count_of(const TensorView& view) { return static_cast<double>(view.elements()); }

double flops_of_product(const ProductWork& work, const Operands& io) {
  const ProductSpec& spec = *work.spec;
  const Shape& weights = spec.weights.shape();
  const auto terms = static_cast<double>(spec.inputs_first ? weights[0] : product(weights, 1));
  // A transposed convolution spreads each input over that many outputs.
  if (spec.kind == ProductKind::kConvTranspose) return 2 * terms * count_of(io.input(0));
  return 2 * terms * static_cast<double>(product(work.smaller_shape.value_or(io.output().shape())));
}

double bytes_of_weights(const Work& work) {
  double bytes = 0;
  if (const auto* floats = std::get_if<ProductWork>(&work)) {
    const Constant& weights = floats->spec->weights;
    const auto* small = weights.weights()->origin<ops::SmallMatrix>();
    bytes = static_cast<double>(small != nullptr ? small->bytes() : weights.info().bytes());
  } else if (const auto* levels = std::get_if<QuantizedProductWork>(&work)) {
    if (levels->spec->weights) bytes = static_cast<double>(levels->spec->weights->info().bytes());
  } else if (const auto* bands = std::get_if<BandsWork>(&work)) {
    for (const BoundStep& stage : bands->steps->stages) bytes += bytes_of_weights(stage.work);
  }
  return bytes;
}

}  // namespace

TensorView AttentionWork::by_key(const TensorView& keys) const {
  Dims order = row_major_order(keys.rank());
  if (keys_are_transposed) std::swap(order[keys.rank() - 2], order[keys.rank() - 1]);
  return transposed(keys, order);
}

std::array<int, 2> overwritable_inputs(const Work& work) {
  if (const auto* closure = std::get_if<Closure>(&work)) return closure->overwrites;
  if (is_any_of<UnaryWork, ActivationWork, QuantizedActivationWork, TableWork, SoftmaxWork,
                LayerNormWork, BatchNormWork, GroupNormWork>(work)) {
    return {0, -1};
  }
  if (is_any_of<BinaryWork>(work)) return {0, 1};
  if (is_any_of<QuantizedBinaryWork>(work)) {
    return {QuantizedBinaryInput::kA, QuantizedBinaryInput::kB};
  }
  if (const auto* floats = std::get_if<ProductWork>(&work); floats && !floats->smaller_shape) {
    return {ProductInput::kResidual, -1};
  }
  if (is_any_of<QuantizedProductWork>(work)) return {QuantizedProductInput::kResidual, -1};
  // Later bands still read the inputs, so the output of a chain cannot take the place of one.
  return {-1, -1};
}

double flops_of(const Work& work, const Operands& io) {
  if (const auto* closure = std::get_if<Closure>(&work)) return closure->flops;
  if (const auto* floats = std::get_if<ProductWork>(&work)) return flops_of_product(*floats, io);
  if (const auto* levels = std::get_if<QuantizedProductWork>(&work)) {
    return 2 * static_cast<double>(levels->terms) * static_cast<double>(product(levels->own.shape));
  }
  if (is_any_of<MatMulWork>(work)) {
    return 2 * count_of(io.output()) * static_cast<double>(io.input(0).shape().back());
  }
  if (const auto* attention = std::get_if<AttentionWork>(&work)) {
    return ops::attention_flops(io.output().shape(),
                                attention->by_key(io.input(AttentionInput::kK)).shape());
  }
  double flops = 0;
  if (const auto* bands = std::get_if<BandsWork>(&work)) {
    for (const auto& [step, inner] : bands->steps->stages) flops += flops_of(inner, io.of(step));
  }
  return flops;
}

double bytes_of(const Work& work, const Operands& io) {
  double bytes = bytes_of_weights(work);
  if (const auto* crossing = std::get_if<CrossingWork>(&work)) {
    for (const Interval copy : crossing->copies) bytes += static_cast<double>(copy.size());
  }
  for (int i = 0; i < io.inputs(); ++i) {
    if (io.has_input(i)) bytes += static_cast<double>(io.input(i).info().bytes());
  }
  for (int i = 0; i < std::ssize(io.step().outputs); ++i) {
    if (io.has_output(i)) bytes += static_cast<double>(io.output(i).info().bytes());
  }
  return bytes;
}

}  // namespace swath::graph
