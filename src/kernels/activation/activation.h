// Activation functions on rows of float32.
#pragma once

#include <cstdint>

#include "kernels/selection.h"
#include "swath/activation.h"

namespace swath::kernels {

// Strides are in elements. `to` may be `from`.
struct ActivationBlock {
  const float* from;
  float* to;
  int64_t rows, columns;
  int64_t from_stride, to_stride;
  float alpha, beta;
};

// Identity, ReLU, ReLU6 and clip: an `Activation` keeps their bounds in `alpha` and `beta`.
constexpr bool is_clamp(ActivationKind kind) { return kind <= ActivationKind::kClip; }

struct ActivationFamily {
  static constexpr const char* kName = "activation";
  using Problem = ActivationKind;
  using Function = void (*)(const ActivationBlock&);
};
SWATH_DECLARE_FAMILY(ActivationFamily);

}  // namespace swath::kernels
