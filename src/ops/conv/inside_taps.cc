#include "ops/conv/inside_taps.h"

namespace swath::ops {

double share_of_inside_taps(const Filter& filter, const Window& window, DType operands) {
  // Each line of each tap is a call of the kernel, which must be worth making.
  constexpr int64_t kLeastWidth = 12, kLeastInputs = 32;
  constexpr double kLargestShare = 0.8;
  if (operands != DType::kFloat32 || filter.groups() > 1 || filter.inputs() < kLeastInputs ||
      filter.taps() == 1 || window[2].output < kLeastWidth) {
    return 1;
  }
  double share = 1;
  for (const WindowAxis& axis : window) {
    double inside = 0;
    for (int64_t tap = 0; tap < axis.kernel; ++tap) inside += real(axis.outputs_inside(tap).size());
    share *= inside / (real(axis.kernel) * real(axis.output));
  }
  return share <= kLargestShare ? share : 1;
}

// Every output adds its own taps in order, so its bits do not depend on the tile.
void InsideTaps::multiply(const ConvTile& tile, const PanelProduct& whole,
                          const PanelGemm& last) const {
  const auto& [depth, height, width] = tile.window;
  const auto at = [&](int64_t row, int64_t column, int64_t count) {
    float* c = static_cast<float*>(whole.c) + row * tile.y.strides[1] + column * whole.c_stride;
    return PanelProduct{.a = {.matrix = c, .count = count},
                        .b = whole.b,
                        .columns = whole.columns,
                        .c = c,
                        .c_stride = whole.c_stride,
                        .addend = c,
                        .addend_stride = whole.c_stride};
  };
  // A product without depth starts the sums, and another finishes them.
  for (int64_t row = 0; row < height.output; ++row) {
    PanelProduct start = at(row, 0, width.output);
    start.bias = whole.bias;
    start.addend = whole.addend != nullptr
                       ? static_cast<const float*>(whole.addend) + row * tile.addend.strides[1]
                       : nullptr;
    start.addend_stride = whole.addend_stride;
    plain_.multiply(start);
  }
  const int64_t tap_weights = whole.a.depth * round_up(whole.columns, plain_.lanes());
  for (int64_t tap = 0; tap < whole.a.taps; ++tap) {
    const int64_t x = tap % width.kernel, y = tap / width.kernel % height.kernel,
                  z = tap / width.kernel / height.kernel;
    const Interval rows = height.outputs_inside(y), columns = width.outputs_inside(x);
    if (depth.outputs_inside(z).size() == 0 || columns.size() == 0) continue;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      PanelProduct product = at(row, columns.begin, columns.size());
      product.a.matrix =
          tile.x.at(depth.start(0) + z * depth.dilation, height.start(row) + y * height.dilation,
                    width.start(columns.begin) + x * width.dilation);
      product.a.stride = width.stride * tile.x.strides[2];
      product.a.depth = whole.a.depth;
      product.b = static_cast<const float*>(whole.b) + tap * tap_weights;
      product.scales = whole.scales;
      product.prefetch = row == rows.begin;
      plain_.multiply(product);
    }
  }
  for (int64_t row = 0; row < height.output; ++row) last.multiply(at(row, 0, width.output));
}

}  // namespace swath::ops
