// Puts a tile of a quantized product's input where its kernel can read it with no test of bounds.
#pragma once

#include "kernels/quantized_gemm/quantized_gemm.h"
#include "ops/driver/method.h"

namespace swath::ops {

// The input of output `o` and tap `k` is at `base`, plus `o * output_step + k * tap_step` bytes
// for each axis.
struct PlacedInput {
  const uint8_t* base;
  std::array<int64_t, 3> output_step, tap_step;
};

// Copies what a window's outputs read: channels last, padded with the zero point, and in the
// kernel's form. Unlike with im2col, overlapping windows share their copy.
class Stager {
 public:
  // `dtype` is the input's.
  Stager(const Context& context, DType dtype, int64_t channels, kernels::LevelForm form);

  Stager for_channels(int64_t count) const {
    Stager other = *this;
    other.channels_ = count;
    other.pixel_bytes_ = count * level_bytes();
    return other;
  }

  // Whether the input is already in that form, and needs no padding.
  bool is_ready(const Window& window) const;
  static PlacedInput in_place(const InputPixels& x, const Window& window);

  int64_t level_bytes() const { return widen_ ? 2 : 1; }
  // Roughly, where the window is large.
  int64_t bytes_per_output(const Window& window) const;
  // Includes room for a kernel to read a vector past the end.
  int64_t bytes(const Window& window) const;
  PlacedInput stage(const InputPixels& x, const Window& window, kernels::ByteCoding coding,
                    uint8_t* to) const;

 private:
  class Axis;

  void fill(uint8_t* to, int64_t pixels, uint8_t padding) const;
  void stage_line(const uint8_t* from, int64_t stride, const Axis& width, uint8_t padding,
                  uint8_t* to) const;

  kernels::StagingFamily::Function copy_;
  bool widen_;
  uint8_t flip_;
  int64_t channels_, pixel_bytes_;
};

}  // namespace swath::ops
