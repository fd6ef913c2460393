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

// The same product with two 16-bit floats wherever the structs above have a float.
//
//   kBFloat16   a and b only, as two steps of depth. The functions below make them from float32.
//   kFloat16    everything, as two neighbouring columns. A panel has two rows for each float of a.
struct HalfGemmFamily {
  static constexpr const char* kName = "half_gemm";
  using Problem = DType;
  struct Function {
    GemmFamily::Function product;
    // To a plain matrix, with each row's taps end to end. May write a vector past its end.
    void (*narrow_rows)(const GemmRows& from, float* to) = nullptr;
    void (*narrow_panel)(const float* from, int64_t depth, int64_t width, float* to) = nullptr;
  };
};
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(HalfGemmFamily, kAvx512Bf16);
#else
SWATH_DECLARE_ROWS(HalfGemmFamily, kNeonFp16);
#endif

}  // namespace swath::kernels
