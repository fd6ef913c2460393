// Quantized convolutions and matrix products, for the public operators and for a graph's nodes.
// They have the three stages of ops/conv/convolution.h.
#pragma once

#include "ops/conv/geometry.h"
#include "ops/driver/cached_layer.h"
#include "ops/driver/driver.h"
#include "ops/quantized/methods.h"

namespace swath::ops {

struct QuantizedSpec {
  ProductKind kind;
  // For a convolution. Its activation is not read, since a run's coding has the clamp.
  ConvOptions options{};
  // Packed weights should be no larger than the plain ones.
  bool low_memory = false;
};

// As in `QuantizedWeights`. A layer copies all but the levels.
struct QuantizedConstants {
  std::shared_ptr<const Weights> levels;
  std::optional<TensorView> scale{}, zero_point{}, bias{};
};

// How one run reads levels and writes results.
struct ProductCoding {
  // An int32 output holds the sums themselves and a float32 one real numbers. Neither has a
  // quantization, a clamp or a residual.
  Requantization requantization{};
  Activation clamp{};
  // For a residual, which is `b`. The product is rounded to its own levels first, so the bytes are
  // those that `QuantizedBinary` would give.
  QuantizedBinaryOptions addition{};
};

class PreparedQuantizedLayer;

// Copies share its constants.
class QuantizedLayer {
 public:
  using Prepared = PreparedQuantizedLayer;

  // This reads the weights once, to sum their columns, so make it once and prepare it often.
  QuantizedLayer(const Context& context, const QuantizedConstants& constants,
                 const QuantizedSpec& spec);
  // For weights that come with each run, and are packed into scratch space.
  QuantizedLayer(const Context& context, const TensorInfo& levels, const QuantizedSpec& spec);

  // The output. `result` is uint8, int8, int32 or float32.
  TensorInfo check(const TensorInfo& x, DType result) const;
  // As for a `FloatLayer`.
  std::optional<BandStage> band_stage(const TensorInfo& x, DType y) const;
  // The views' elements are not read. `residual` may be null, and is broadcast to `y`.
  std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* residual,
                                          const TensorView& y) const;

 private:
  friend PreparedQuantizedLayer;

  bool is_conv() const { return spec_.kind == ProductKind::kConv; }
  ConvGeometry resolve(const Shape& x) const;
  LevelPacking packing() const;
  // The size of Winograd's tile, or 0 for the plain product.
  int choose_tile(const Window& window) const;

  Context context_;
  QuantizedSpec spec_;
  Shape shape_;
  LevelMatrices matrices_;
  // The rest are empty if the weights come with each run.
  std::shared_ptr<const Weights> weights_;
  std::shared_ptr<const LevelSummary> summary_;
  Tensor column_memory_;
  kernels::QuantizedColumns columns_{};
};

// It keeps alive all that it needs.
class PreparedQuantizedLayer {
 public:
  PreparedQuantizedLayer(const QuantizedLayer& layer, const TensorView& x,
                         const TensorView* residual, const MutableView& y);

  // As for a `PreparedFloatLayer`, but the coding is checked. `weights` are for a layer that has
  // none of its own.
  void run(const ProductCoding& coding, const TensorView& x, const TensorView* residual,
           const MutableView& y, const QuantizedWeights* weights = nullptr) const;
  std::string explain() const { return driver_.explain(); }
  // The layer's own `band_stage`, with the function that runs it.
  std::optional<BandStage> band_stage(const ProductCoding& coding) const;

 private:
  QuantizedCall call_for(const ProductCoding& coding, DType x, const TensorView* residual) const;
  void run_with(const QuantizedCall& call, const TensorView& x, const TensorView* residual,
                const MutableView& y) const;
  // A matrix product's operand as [images, channels, 1, 1, rows], if its strides allow that.
  std::optional<MutableView> as_pixels(const TensorView& view, const Shape& shape) const;

  QuantizedLayer layer_;
  LevelPacking packing_;
  std::shared_ptr<const int8_t> levels_;
  // For a matrix product: `x` when it is broadcast, and the rows that meet each matrix.
  Shape whole_x_;
  int64_t images_ = 1, rows_ = 1;
  Driver driver_;
  std::optional<BandStage> stage_;
};

// Whether a layer would refuse these weights because some input could make a sum overflow 32 bits.
// It reads them only if a sum has more than 33,025 terms.
bool sums_could_overflow(const Context& context, ProductKind kind, const Weights& levels,
                         const std::optional<TensorView>& zero_point);

}  // namespace swath::ops
