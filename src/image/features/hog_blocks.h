// Makes the normalized blocks of a histogram of oriented gradients, in one pass down an image.
//
// A row's pixels are first sorted by their place within a cell, so that each lane of a vector works
// on a cell of its own and nothing is scattered. A pixel's weight in a block's cell is a weight
// across times a weight down. So the filters' tap kernel sums the votes across, into a ring of
// rows, and then down that ring.
#pragma once

#include <vector>

#include "base/function_ref.h"
#include "image/dense_rows.h"
#include "kernels/features/features.h"
#include "kernels/filter/filter.h"
#include "swath/hog.h"

namespace swath::image {

// How a row of blocks lies in memory: by cell, then by bin, and last by block.
struct HogLayout {
  // Blocks down and across.
  Size blocks;
  // In floats.
  int64_t bin_stride, cell_stride, row_stride;
};

class HogBlocks {
 public:
  // Refuses options that `op` lacks.
  HogBlocks(const char* op, const Context& context, const HogOptions& options);

  const HogOptions& options() const { return options_; }
  // Refuses an image that `op` lacks.
  Size check(const TensorInfo& image) const;
  // Blocks down and across.
  Size blocks_in(Size image) const;
  HogLayout lay_out(Size image) const;

  // `to[i]` sums `weights[t] * taps[t][i]`. A row has room for at least `kRowBlock` floats.
  void sum_taps(const float* const* taps, std::span<const kernels::TapWeight> weights, float* to,
                int64_t length, float bias = 0) const;

  // Calls `deliver(y, row)` for each row of blocks, on the context's threads. The image has a
  // block.
  void run(const Context& context, const InputRows& image,
           FunctionRef<void(int64_t y, const float* row)> deliver) const;

 private:
  class Band;

  // The pixels along a block's side that count for one of its cells, from `first` on.
  struct CellWeights {
    int64_t first;
    std::vector<kernels::TapWeight> weights;
  };

  const char* op_;
  HogOptions options_;
  std::vector<CellWeights> cells_;
  std::array<float, 256> levels_;
  kernels::HogFamily::Function kernel_;
  kernels::TapFamily::Function sum_;
};

}  // namespace swath::image
