// The descriptions of layers whose weights are constants. The steps hold those themselves.
#pragma once

#include "graph/constant.h"
#include "ops/conv/convolution.h"
#include "ops/quantized/layers.h"

namespace swath::graph {

enum class ProductKind : uint8_t { kConv, kConvTranspose, kFullyConnected };

// y = activation(scales * (x weights) + bias + residual), on the operands of `ProductInput`.
struct ProductSpec {
  ProductKind kind;
  Constant weights;
  std::optional<Tensor> bias{}, scales{};
  // A fully connected layer has only the activation.
  ConvOptions options{};
  // For a transposed convolution: see `ops::TransposedConvolution`.
  PerAxis output_padding = 0;
  Dims size{};
  // For a fully connected layer, whether the weights are [inputs, outputs].
  bool inputs_first = false;
  ops::FilterUse use{};
};

// The CPU's layer for it. This checks the constants, and packs nothing.
std::shared_ptr<const ops::FloatLayer> make_layer(const Context& context, const ProductSpec& spec);

// What a convolution does to x first, in place of steps of their own: see ops/driver/prologue.h.
struct ProductPrologue {
  // The input, after those of `ProductInput`, with a factor for each channel of one or each image.
  static constexpr int kFactors = 5;

  // In place of those, a batch norm's numbers: see `ops::Rescaling`.
  std::optional<Tensor> norm;
  std::optional<Activation> activation;
};

struct ProductWork {
  std::shared_ptr<const ProductSpec> spec;
  std::shared_ptr<const ops::FloatLayer> layer;
  // The product's own shape, if the residual broadcasts it to a larger one. Passes know no shapes,
  // so they fuse such a residual too. The parts then run in turn.
  std::optional<Shape> smaller_shape{};
  std::optional<ProductPrologue> prologue{};
};

// Where a quantized product has each operand among its inputs. The first is always x.
struct QuantizedPlaces {
  static constexpr int kNone = 1 << 30;

  int x_scale, x_zero_point, weights, scale, zero_point, y_scale, y_zero_point, bias;
};

struct QuantizedProductSpec {
  QuantizedPlaces at;
  ops::QuantizedSpec layer;
  // The step holds these if all are constants. Otherwise they come with each run.
  std::optional<Constant> weights{};
  std::optional<Tensor> scale{}, zero_point{}, bias{};
  // The quantizations of x and y are inputs, since dynamic quantization computes them. This says
  // that they are constants.
  bool has_fixed_coding = false;
  // Of the sum, if there is a residual.
  Activation clamp{};
  // As in a Gemm.
  float alpha = 1;
  bool transposes_x = false;
};

struct QuantizedProductWork {
  std::shared_ptr<const QuantizedProductSpec> spec;
  std::shared_ptr<const ops::QuantizedLayer> layer;
  // The product's own result, before any residual, and the terms in each of its sums.
  TensorInfo own;
  int64_t terms;
  // How the residual at `QuantizedProductInput::kResidual` is added.
  std::optional<QuantizedBinaryOptions> addition{};
  // Each row of x has a quantization of its own.
  bool goes_by_rows = false;
};

}  // namespace swath::graph
