#include "opencl/ops/packed_filter.h"

#include <cstring>

#include "ops/movement/copy.h"

namespace swath::opencl {
namespace {

struct DeviceForm final : ops::PackedForm {
  DeviceForm(std::shared_ptr<Queue> queue, const Tensor& packed)
      : buffer(std::move(queue), packed.info().bytes(), "a layer's weights", packed.data()) {}

  Buffer buffer;
};

// From [outputs * inputs][3][3] to [36][outputs * inputs].
Tensor winograd_transformed(const TensorView& weights) {
  constexpr double kTransform[6][3] = {{1.0 / 4, 0, 0},
                                       {-1.0 / 6, -1.0 / 6, -1.0 / 6},
                                       {-1.0 / 6, 1.0 / 6, -1.0 / 6},
                                       {1.0 / 24, 1.0 / 12, 1.0 / 6},
                                       {1.0 / 24, -1.0 / 12, 1.0 / 6},
                                       {0, 0, 1}};
  const int64_t count = weights.elements() / 9;
  Tensor transformed({DType::kFloat32, {kWinogradPlaces, count}});
  float* const to = transformed.data<float>();
  for (int64_t n = 0; n < count; ++n) {
    const float* taps = weights.data<float>() + 9 * n;
    for (int row = 0; row < 6; ++row) {
      const double* a = kTransform[row];
      double down[3];
      for (int j = 0; j < 3; ++j)
        down[j] = a[0] * taps[j] + a[1] * taps[3 + j] + a[2] * taps[6 + j];
      for (int column = 0; column < 6; ++column) {
        const double* b = kTransform[column];
        to[(row * 6 + column) * count + n] =
            static_cast<float>(b[0] * down[0] + b[1] * down[1] + b[2] * down[2]);
      }
    }
  }
  return transformed;
}

// As groups, outputs, inputs and taps.
Shape plain_shape(const ops::Filter& filter, Packing packing) {
  if (packing == Packing::kDepthwise) return {1, filter.groups(), 1, filter.taps()};
  if (packing == Packing::kWinograd) return {kWinogradPlaces, filter.outputs(), filter.inputs(), 1};
  return {filter.groups(), filter.group_outputs, filter.group_inputs, filter.taps()};
}

Tensor pack(const ops::Filter& filter, Packing packing, const Tensor& contents,
            const TensorInfo& info) {
  const Context& context = filter.context;
  const TensorView given = filter.view.of(contents);
  Tensor plain({DType::kFloat32, given.shape()});
  ops::copy(context, given, plain);
  if (packing == Packing::kWinograd) plain = winograd_transformed(plain);
  plain = reshaped(plain, plain_shape(filter, packing));

  Tensor packed(info);
  std::memset(packed.data(), 0, info.bytes());
  const int64_t outputs = plain.shape()[1], channels = info.shape[4];
  for (int64_t first = 0; first < outputs; first += channels) {
    const int64_t count = std::min(channels, outputs - first);
    ops::copy(context, transposed(sliced(plain, 1, first, count), {0, 3, 2, 1}),
              sliced(selected(packed, 1, first / channels), 3, 0, count));
  }
  return packed;
}

}  // namespace

View packed_weights(Commands& commands, const ops::Filter& filter, Packing packing,
                    int64_t channels, DType dtype) {
  const Shape plain = plain_shape(filter, packing);
  const TensorInfo info{dtype,
                        {plain[0], ceil_div(plain[1], channels), plain[3], plain[2], channels}};
  return commands.constant(info, dense_strides(info.shape), [=, queue = commands.queue()] {
    // A form keeps its queue alive, so no other can have that address.
    const auto device = static_cast<int64_t>(reinterpret_cast<uintptr_t>(queue.get()));
    const auto form = filter.weights->packed<DeviceForm>(
        filter.context,
        filter.format("opencl", dtype, {device, static_cast<int64_t>(packing), channels}),
        [&](const Tensor& contents) {
          return std::make_shared<const DeviceForm>(queue, pack(filter, packing, contents, info));
        });
    return std::shared_ptr<const Buffer>(form, &form->buffer);
  });
}

}  // namespace swath::opencl
