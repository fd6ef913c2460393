// Winograd's 3 x 3 convolution in integers, with the very sums that the plain product gives.
//
// This family has the transforms, and the int16 kernels of gemm/gemm.h multiply between them. The
// transforms are scaled until they have no fractions. Points are then int16, their products wrap in
// 32 bits, and the output transform gives a known multiple of each sum, modulo 2^32. The odd part
// of that multiple has an inverse, so only its factors of two cost any bits.
#pragma once

#include <cstdint>

#include "kernels/quantized_gemm/quantized_gemm.h"

namespace swath::kernels {

// `rows` x `columns` tiles, and their points. Strides are in elements.
struct TileGrid {
  int64_t rows, columns;
  int64_t tile_stride, point_stride;
};

// The levels are in `LevelForm::kWide`, with their padding, and are read in whole vectors. They
// count as 128 lower, as in `LevelForm::kSigned`, which halves the range of the sums.
struct LevelTiles {
  TileGrid grid;
  const int16_t* levels;
  int64_t line_stride, channels;
  int16_t* points;
};

// The points of up to four vectors of output channels.
struct SumTiles {
  TileGrid grid;
  const int32_t* points;
  // The outputs that exist.
  int64_t height, width;
  // In bytes, from one line of the results to the next, and the same for their residual.
  int64_t line_stride, residual_line_stride;
};

struct QuantizedWinogradFamily {
  static constexpr const char* kName = "quantized_winograd";
  // The outputs along one side of a tile: 2 or 4.
  using Problem = int;
  struct Function {
    // From nine arrays of `count` weights, in whole vectors, to one for each point.
    void (*weights)(const int16_t* taps, int64_t count, int16_t* points, int64_t point_stride);
    void (*input)(const LevelTiles&);
    // Finishes as the block says, whose rows and weights it does not read.
    void (*output)(const SumTiles&, const QuantizedBlock&);
    // Results are exact up to these magnitudes: of a weight, and of all one output's weights.
    int largest_weight, largest_total;
  };
};
SWATH_DECLARE_FAMILY(QuantizedWinogradFamily);

}  // namespace swath::kernels
