// The driver's methods for 8-bit operands. They all give the same sums.
#pragma once

#include "ops/driver/method.h"
#include "ops/quantized/columns.h"

namespace swath::ops {

// What a run brings. Dynamic quantization changes it every time.
struct QuantizedCall {
  // All but the rows, the weights, the columns and where the results go.
  kernels::QuantizedBlock block(kernels::LevelForm form, const ConvTile& tile) const;
  // Points a block at `count` columns from `channel` on, and at their results in one row of a tile
  // that starts at `first_channel`.
  void aim(kernels::QuantizedBlock& block, int64_t channel, int64_t count, const ConvTile& tile,
           int64_t first_channel, int64_t row) const;

  kernels::ByteCoding input;
  float input_scale;
  kernels::QuantizedResults results;
  kernels::QuantizedColumns columns;
  // As a `LevelPacking` lays them out. Winograd's method has weights of its own.
  const int8_t* levels;
};

// What a method needs to know of its layer.
struct QuantizedShapes {
  DType x, y;
  int64_t inputs, outputs;
  // For a batch of matrices: its shape, and that of the images, which it is broadcast to.
  Shape matrices{}, images{};
};

std::shared_ptr<const Method> make_quantized_gemm(const Context& context,
                                                  const LevelPacking& packing,
                                                  const QuantizedShapes& shapes);
MethodCost estimate_quantized_gemm(const LevelPacking& packing, const Window& window);

// For 3 x 3 kernels. `tile` is 2 or 4.
bool is_winograd_exact(const Context& context, const LevelSummary& summary, int tile);
std::shared_ptr<const Method> make_quantized_winograd(const Context& context,
                                                      const Weights& weights,
                                                      const LevelMatrices& matrices,
                                                      const int32_t* zero_points,
                                                      const QuantizedShapes& shapes, int tile);
MethodCost estimate_quantized_winograd(const Context& context, const LevelMatrices& matrices,
                                       const Window& window, int tile);

}  // namespace swath::ops
