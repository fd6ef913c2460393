#include "fuzz/operators.h"

#include "fuzz/targets.h"

namespace swath::fuzz {

PerAxis per_axis(Draw& d, int axes, int64_t low, int64_t high) {
  return d.dims(d.flag() ? 1 : std::max(axes, 0), low, high);
}

Padding padding(Draw& d, int axes) {
  if (d.byte() % 4 == 3) return d.pick<PaddingMode>();
  Padding pads;
  if (d.flag()) return pads;
  pads.before = per_axis(d, axes, 0, 2);
  pads.after = per_axis(d, axes, 0, 2);
  return pads;
}

Quantization quantization(Draw& d) {
  return {d.single(0.01, 2), static_cast<int32_t>(d.number(0, 127))};
}

Requantization requantization(Draw& d) {
  return {quantization(d), quantization(d), d.maybe(byte_type(d))};
}

DType byte_type(Draw& d) { return d.dtype({DType::kUInt8, DType::kInt8}); }

Activation activation(Draw& d) {
  return {d.pick<ActivationKind>(), d.maybe(d.single(-1, 1)), d.maybe(d.single(0, 6))};
}

int64_t axis_of(Draw& d, const TensorView& x) { return d.number(-x.rank(), x.rank() - 1); }

TensorInfo enlarged(Draw& d, TensorInfo info) {
  while (info.shape.rank() > 0 && d.flag()) info.shape[d.byte() % info.shape.rank()] = d.extreme();
  return info;
}

bool operators(std::string_view bytes) try {
  Draw d(bytes);
  const std::span<const Call> lists[] = {image_calls(), network_calls(), product_calls(),
                                         tensor_calls(), feature_calls()};
  const std::span<const Call> calls = lists[d.byte() % std::size(lists)];
  const Call call = calls[d.byte() % calls.size()];
  call(d, d.context());
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace swath::fuzz
