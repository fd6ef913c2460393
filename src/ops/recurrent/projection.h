// The matrix products of a recurrent layer. One step's is often shorter than the checks and the
// planning of a `FullyConnected`, so these go straight to the kernel.
#pragma once

#include <optional>

#include "ops/gemm/gemm.h"

namespace swath::ops {

// `count` rows of adjacent elements.
template <class T>
struct StridedRows {
  T* operator[](int64_t row) const { return data + row * stride; }

  T* data;
  int64_t stride, count;
};

struct ProjectionPass {
  // Adds to what the output holds. Only for a projection without a bias.
  bool accumulates = false;
  // Reads the weights from the last. Passes that alternate each start with what is still in cache.
  bool backwards = false;
};

// y = x * transpose(weights) + bias, in float32 or float64. It keeps a copy of its weights.
class Projection {
 public:
  Projection(const Context& context, const TensorView& weights,
             const std::optional<TensorView>& bias);

  // The caller has set the floating-point mode.
  void run(StridedRows<const float> x, StridedRows<float> y, ProjectionPass pass = {}) const;
  void run(StridedRows<const double> x, StridedRows<double> y, ProjectionPass pass = {}) const;

 private:
  Context context_;
  int64_t outputs_, inputs_;
  PanelGemm gemm_;
  Panels panels_;
  double row_cycles_, load_cycles_;
  // In float32 these are packed and padded. Float64 weights are only transposed.
  Tensor weights_;
  std::optional<Tensor> bias_;
};

}  // namespace swath::ops
