// Calls of the public operators with drawn arguments. To fuzz a new operator, add a call to a list.
#pragma once

#include <span>
#include <tuple>

#include "fuzz/draw.h"
#include "swath/image.h"
#include "swath/quantized.h"
#include "swath/window.h"

namespace swath::fuzz {

using Call = void (*)(Draw& d, const Context& context);

std::span<const Call> feature_calls();
std::span<const Call> image_calls();
std::span<const Call> network_calls();
std::span<const Call> product_calls();
std::span<const Call> tensor_calls();

// Rarely of the wrong length, like all that follow.
PerAxis per_axis(Draw& d, int axes, int64_t low, int64_t high);
Padding padding(Draw& d, int axes);
Activation activation(Draw& d);
Quantization quantization(Draw& d);
Requantization requantization(Draw& d);
DType byte_type(Draw& d);
int64_t axis_of(Draw& d, const TensorView& x);
// `info`, perhaps with lengths that no memory could hold.
TensorInfo enlarged(Draw& d, TensorInfo info);

// `validate` throws nothing, whatever the shapes.
template <class Operator, class... Infos>
bool is_valid(const Operator& op, const Infos&... infos) noexcept {
  return op.validate(infos...).ok();
}

// Validates huge inputs, and then runs these.
template <class Operator, class... Views>
void exercise(Draw& d, const Operator& op, const Views&... inputs) {
  is_valid(op, enlarged(d, inputs.info())...);
  // `run` must make the same checks, and throw.
  const bool valid = is_valid(op, inputs.info()...);
  op.run(inputs..., valid ? d.output(op.validate(inputs.info()...).value()) : Tensor());
  expect(valid, "run refuses what validate refuses");
  if constexpr (requires { op.explain(inputs.info()...); }) op.explain(inputs.info()...);
}

// The same, for an operator that takes any number of inputs.
template <class Operator>
void exercise_list(Draw& d, const Operator& op, const std::vector<Tensor>& inputs) {
  std::vector<TensorInfo> infos, huge;
  for (const Tensor& input : inputs) {
    infos.push_back(input.info());
    huge.push_back(enlarged(d, input.info()));
  }
  is_valid(op, huge);
  op.run(std::vector<TensorView>(inputs.begin(), inputs.end()),
         d.output(op.validate(infos).value()));
}

}  // namespace swath::fuzz
