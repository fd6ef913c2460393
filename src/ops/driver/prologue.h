// What is done to a float32 convolution's input as each tile of it is fetched, in place of a pass
// of its own over the whole tensor: a batch norm and its activation, or squeeze-and-excite's
// factors.
#pragma once

#include "kernels/activation/activation.h"
#include "kernels/elementwise/elementwise.h"
#include "ops/elementwise/broadcast.h"

namespace swath::ops {

// activation((x - centers) * factors + offsets), with numbers for each channel.
struct Prologue {
  // `rows` pixels of `channels` each, from `first_channel` on. `to` is dense, and may be `from`.
  void apply(int64_t image, int64_t first_channel, int64_t channels, int64_t rows,
             const float* from, int64_t stride, float* to) const {
    const auto own = float_operand(factors + image * image_stride + first_channel);
    kernels::ElementwiseBlock block{
        {float_operand(to, channels), float_operand(from, stride), own}, rows, channels};
    if (centers != nullptr) {
      block.operands[2] = float_operand(centers + first_channel);
      block.operands[3] = own;
      block.operands[4] = float_operand(offsets + first_channel);
    }
    rescale(block);
    if (activate != nullptr) {
      activate({to, to, rows, channels, channels, channels, activation.alpha, activation.beta});
    }
  }

  // The kernel for `VectorOp::kRescale`, or for `kMul` if there are no centers and offsets.
  kernels::ElementwiseFamily::Function rescale;
  const float *centers = nullptr, *factors = nullptr, *offsets = nullptr;
  // Between the factors of one image and the next. It may be 0.
  int64_t image_stride = 0;
  kernels::ActivationFamily::Function activate = nullptr;
  Activation activation{};
};

}  // namespace swath::ops
