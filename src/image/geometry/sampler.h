// Reads an image at given coordinates, a span of pixels at a time, with every border mode.
//
// The kernels only handle cells that lie inside the source. A cell that straddles an edge is first
// copied, border and all, into a small patch, and the same kernel then runs on the patches. So
// there is one copy of the arithmetic, and a pixel's value does not depend on the way that it took.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kernels/remap/remap.h"
#include "swath/remap.h"

namespace swath::image {

inline constexpr int64_t kMaxSpan = kernels::kMaxRemapSpan;

kernels::Sampling sampling_of(const TensorInfo& image, Interpolation interpolation);

// How the coordinates typically move through the source. It guides the use of the cache only.
struct Flow {
  double across_y = 0;            // with each output column
  double down_x = 0, down_y = 1;  // with each output row
};

// Memory is asked for this many output rows before it is needed.
inline constexpr int64_t kRowsAhead = 4;

// What all threads share. It refers to `options`, and only takes the form of `image`, whose rows
// are dense and whose pixels have at least one channel.
struct SamplerPlan {
  SamplerPlan(const Context& context, const TensorView& image, const RemapOptions& options,
              Flow flow);

  // Roughly, for sharing work among threads.
  double pixel_cycles() const { return sampling.cell_side() * (1.0 + pixel_bytes / 4.0); }

  const RemapOptions& options;
  kernels::Sampling sampling;
  Size size;
  int64_t pixel_bytes, row_stride;
  kernels::RemapLocateFamily::Function locator;
  kernels::RemapFamily::Function kernel;
  kernels::SourceBounds bounds;

  int64_t span;     // the most pixels in one call; whole groups
  int64_t patches;  // the most patches at a time
  int64_t patch_row_stride;
  // The output is covered in tiles that are one span wide. Tall ones suit coordinates that cut
  // across the source's rows: each span then finds in the cache what the one above it has read.
  int64_t tile_rows;
  // For one cell in `prefetch_step`, the source is prefetched `prefetch_offset` bytes further on.
  int64_t prefetch_step, prefetch_offset;
  ScratchLayout scratch;
  ScratchLayout::Slot<std::byte> pixels_slot, fill_slot, patches_slot;
};

inline void prefetch_bytes(const void* first, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += kCacheLine) {
    __builtin_prefetch(static_cast<const std::byte*>(first) + i);
  }
}

// One thread's working state.
class Sampler {
 public:
  Sampler(const SamplerPlan& plan, const void* source, std::byte* scratch);

  const SamplerPlan& plan() const { return plan_; }
  // Moves on to another image of the same form.
  void set_source(const void* source) { source_ = static_cast<const std::byte*>(source); }

  // Room for the coordinates of one span.
  float* x() { return x_; }
  float* y() { return y_; }
  // Repeats the last of `count` coordinates in that room to the end of its group.
  kernels::Coordinates padded(int64_t count);

  // Writes `count` pixels at `to`. Both kinds of input go on to the end of the last group.
  void sample(kernels::Coordinates at, int64_t count, std::byte* to);
  void sample_inside(const kernels::Cells& cells, int64_t count, std::byte* to);
  // For cells that have been classified. It reads the coordinates of straddling pixels only.
  void sample_with_border(const kernels::Cells& cells, const kernels::GroupMasks* masks,
                          kernels::Coordinates at, int64_t count, std::byte* to);

 private:
  kernels::Cells own_cells() { return {offsets_, steps_, fractions_x_, fractions_y_}; }
  void run_kernel(const kernels::Cells& cells, int64_t count, std::byte* to);
  template <int kSide>
  void add_patch(float x, float y, int64_t pixel, const std::byte* beyond);
  void sample_patches();

  const SamplerPlan& plan_;
  const std::byte* source_;
  std::byte* pixels_;  // the span in the making, where kernels are free to overrun
  std::byte* fill_;    // a group of fill pixels
  std::byte* patches_;
  int64_t patch_count_ = 0;
  int64_t first_prefetched_ = 0;

  alignas(kCacheLine) float x_[kMaxSpan];
  float y_[kMaxSpan];
  // The cells of a span, and after that those of its patches.
  int32_t offsets_[kMaxSpan];
  float fractions_x_[kMaxSpan];
  float fractions_y_[kMaxSpan];
  uint16_t steps_[kMaxSpan];
  uint16_t patch_pixels_[kMaxSpan];  // where in the span each patch belongs
};

}  // namespace swath::image
