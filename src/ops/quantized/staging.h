// Puts a block of a quantized product's input where its kernel can read it with no test of bounds.
#pragma once

#include <array>

#include "kernels/quantized_gemm/quantized_gemm.h"
#include "ops/window/window.h"

namespace swath::ops {

// Ranges of outputs, in depth, height and width.
using OutputBox = std::array<Interval, 3>;

// The input of output `o` and tap `k` is at `base`, plus `o * output_step + k * tap_step` bytes
// for each axis. Outputs count from the box's corner.
struct PlacedInput {
  const uint8_t* base;
  std::array<int64_t, 3> output_step, tap_step;
};

// Copies what a box of outputs reads: channels last, padded with the zero point, and in the
// kernel's form. Unlike with im2col, overlapping windows share their copy.
class Stager {
 public:
  // `x` is NDHWC with adjacent channels, and outlives this.
  Stager(const Context& context, const TensorView& x, const Window& window,
         kernels::ByteCoding coding, kernels::LevelForm form);

  // Whether `x` is already in that form, and needs no padding.
  bool is_ready() const;
  PlacedInput in_place(int64_t item, const OutputBox& box) const;

  int64_t level_bytes() const { return widen_ ? 2 : 1; }
  // Roughly, where the box is large.
  int64_t bytes_per_output() const;
  // Includes room for a kernel to read a vector past the end.
  int64_t bytes(const OutputBox& box) const;
  PlacedInput stage(int64_t item, const OutputBox& box, uint8_t* to) const;

 private:
  class Axis;

  void fill(uint8_t* to, int64_t pixels) const;
  void stage_line(const uint8_t* from, const Axis& width, uint8_t* to) const;

  const TensorView& x_;
  const Window& window_;
  kernels::StagingFamily::Function copy_;
  bool widen_;
  uint8_t flip_, padding_;
  int64_t pixel_bytes_;
};

}  // namespace swath::ops
