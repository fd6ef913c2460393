// A convolution whose taps lie mostly in its padding, as a strongly dilated one's do. Each tap is a
// product of its own, over the rectangle of outputs for which it reads the input.
#pragma once

#include "ops/conv/filter.h"
#include "ops/gemm/gemm.h"

namespace swath::ops {

// The share of all taps that `InsideTaps` would multiply, or 1 where it would not pay.
double share_of_inside_taps(const Filter& filter, const Window& window, DType operands);

class InsideTaps {
 public:
  explicit InsideTaps(const Context& context) : plain_(context) {}

  // `whole` is the product for one panel at the tile's first pixel, and `last` has the activation.
  void multiply(const ConvTile& tile, const PanelProduct& whole, const PanelGemm& last) const;

 private:
  PanelGemm plain_;
};

}  // namespace swath::ops
