#include "ops/conv/paired_filter.h"

#include "kernels/activation/activation.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// For dense float16 with its axes in this order.
MutableView as_pairs(const TensorView& halves, const Dims& order) {
  Shape shape = halves.shape();
  shape[order.back()] /= 2;
  return {const_cast<void*>(halves.data()), {DType::kFloat32, shape}, dense_strides(shape, order)};
}

Tensor copy_as_pairs(const Context& context, const TensorView& values, const Dims& order) {
  const auto memory = std::make_shared<Tensor>(TensorInfo{DType::kFloat16, values.shape()});
  const MutableView halves(memory->data(), memory->info(), dense_strides(values.shape(), order));
  copy_here(context, values, halves);
  return {as_pairs(halves, order), memory};
}

FilterSpec paired_spec(FilterSpec spec) {
  const Dims order = spec.is_depthwise() ? Dims{1, 2, 3, 4, 5, 0} : Dims{0, 3, 4, 5, 2, 1};
  spec.weights = copy_as_pairs(spec.context, spec.weights, order);
  if (spec.bias) spec.bias = copy_as_pairs(spec.context, *spec.bias, {0});
  if (!kernels::is_clamp(spec.activation.kind)) spec.activation = {};
  spec.paired = true;
  return spec;
}

}  // namespace

bool PairedFilter::suits(const FilterSpec& spec) {
  if (spec.weights.elements() == 0 || spec.paired) return false;
  return spec.is_depthwise() ? spec.groups() % 2 == 0
                             : spec.group_inputs() % 2 == 0 && spec.group_outputs() % 2 == 0;
}

PairedFilter::PairedFilter(const FilterSpec& spec)
    : filter_(paired_spec(spec),
              {.method = spec.is_depthwise() ? ConvMethod::kDirect : ConvMethod::kGemm}) {
  if (!kernels::is_clamp(spec.activation.kind)) activation_.emplace(spec.context, spec.activation);
}

void PairedFilter::run(const Window& window, const ConvOperands& operands) const {
  const Context& context = filter_.spec().context;
  const Dims order = channels_last_order(5);
  const DenseInput x(context, operands.x, DType::kFloat16, order);
  std::optional<DenseInput> addend;
  if (operands.addend) addend.emplace(context, *operands.addend, DType::kFloat16, order);
  const DenseOutput y(context, operands.y, DType::kFloat16, order);
  ConvOperands pairs{as_pairs(x.view(), order), {}, as_pairs(y.view(), order)};
  if (addend) pairs.addend = as_pairs(addend->view(), order);
  filter_.run(window, pairs);
  if (activation_) activation_->run(y.view(), y.view());
  y.finish();
}

}  // namespace swath::ops
