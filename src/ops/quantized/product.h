// The one driver behind quantized convolutions and matrix products. A matrix product is a
// convolution with a window of one.
#pragma once

#include <optional>

#include "ops/quantized/staging.h"
#include "ops/quantized/weights.h"
#include "ops/window/window.h"
#include "swath/quantized.h"

namespace swath::ops {

struct ProductCoding {
  // An int32 output holds the sums themselves and a float32 one real numbers. Neither has a
  // quantization, a clamp or a residual.
  Requantization requantization{};
  Activation clamp{};
  // For a residual, which is `b`. The product is rounded to its own levels first, so the bytes are
  // those that `QuantizedBinary` would give.
  QuantizedBinaryOptions addition{};
};

struct ProductOperands {
  TensorView x;
  MutableView y;
  // Has the shape of `y`, and may be `y` itself.
  std::optional<TensorView> residual{};
};

// How a product reads levels and writes results, once that has been checked.
struct ProductEnds {
  // All but the rows, the weights and where the results go.
  kernels::QuantizedBlock block(kernels::LevelForm form) const {
    const int lower = form == kernels::LevelForm::kSigned ? 128 : 0;
    return {.a = {.zero_point = input.zero_point - lower, .scale = input_scale}, .y = results};
  }

  kernels::ByteCoding input;
  float input_scale;
  kernels::QuantizedResults results;
};

// Points `results` at a box's first output, and at its residual.
void place_results(const ProductOperands& operands, int64_t item, const OutputBox& box,
                   int64_t channel, kernels::QuantizedResults& results);

// Checks types and quantizations, and returns the product's own type.
DType check_product(std::string_view op, DType x, const ProductCoding& coding);

// Says which of the weights' matrices each batch item meets.
using MatrixOfItem = FunctionRef<int64_t(int64_t item)>;

class WinogradWeights;

// The operands are NDHWC, with any strides. `winograd` may be null. Without `matrix_of`, the
// matrices are groups of channels. Unless the weights are depthwise, `weights.taps` may leave out
// the window's width, which is then part of `weights.depth`.
void run_product(const Context& context, std::string_view op, const PackedWeights& weights,
                 const Window& window, const ProductCoding& coding, const ProductOperands& operands,
                 const WinogradWeights* winograd, const MatrixOfItem* matrix_of = nullptr);

}  // namespace swath::ops
