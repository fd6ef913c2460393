// The one matrix kernel, behind matrix products, attention and most convolutions.
#pragma once

#include <cstdint>

#include "kernels/selection.h"
#include "swath/tensor.h"

namespace swath::kernels {

// The left operand: `taps` runs of `depth` adjacent elements for each row. A plain matrix has one
// tap. A convolution lists where each tap of each output pixel is, and so needs no im2col buffer.
struct GemmRows {
  const float* start(int64_t tap, int64_t row) const {
    return (table != nullptr ? table[tap * stride + row] : matrix + row * stride) + offset;
  }

  const float* matrix = nullptr;
  const float* const* table = nullptr;
  // Between the matrix's rows, or between the table's taps.
  int64_t stride = 0;
  int64_t offset = 0;
  int64_t count = 0, taps = 1, depth = 0;
};

// c = clamp(bias + a b + addend), for one panel of b. Strides are in elements.
struct GemmBlock {
  GemmRows a;
  // `taps * depth` rows of `columns` elements, each padded to whole vectors.
  const float* b;
  int64_t columns;
  // Padded like a row of b, or null.
  const float* bias;
  // May be null, or c itself.
  const float* addend;
  int64_t addend_stride;
  float* c;
  int64_t c_stride;
  float low, high;
  // Whether to fetch as much again of what follows b, a little at a time. At batch 1, weights come
  // from main memory, and this hides the wait behind the arithmetic.
  bool prefetch;
};

struct GemmFamily {
  static constexpr const char* kName = "gemm";
  struct Problem {};
  struct Function {
    void (*multiply)(const GemmBlock&);
    // A panel is up to `vectors` vectors of `lanes` columns, and is met by `rows` rows at a time.
    int lanes, vectors, rows;
  };
};
SWATH_DECLARE_FAMILY(GemmFamily);

// The same product with both operands rounded to 16 bits. Two steps of depth then take the room of
// one float, so `multiply` sees a plain matrix and a panel of `half_words(depth)` floats' depth.
struct HalfGemmFamily {
  static constexpr const char* kName = "half_gemm";
  // kBFloat16 or kFloat16.
  using Problem = DType;
  struct Function {
    GemmFamily::Function product;
    // Each row's taps end to end, and then zeros.
    void (*narrow_rows)(const GemmRows& from, float* to);
    void (*narrow_panel)(const float* from, int64_t depth, int64_t width, float* to);
    // The most words of depth to give `multiply` at once.
    int64_t most_depth;
  };
};
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(HalfGemmFamily, kAvx512Bf16);
#else
SWATH_DECLARE_ROWS(HalfGemmFamily, kNeonFp16);
#endif

constexpr int64_t half_words(int64_t depth) { return (depth + 7) / 8 * 4; }

}  // namespace swath::kernels
