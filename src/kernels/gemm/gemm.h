// The matrix kernel behind matrix products, attention and most convolutions, for floats of each
// width and for the int16 of quantized Winograd. Strides and counts are in elements of each type.
#pragma once

#include <cstdint>

#include "kernels/hooks.h"
#include "kernels/selection.h"
#include "swath/tensor.h"

namespace swath::kernels {

// Of a, of b, and of c with all that is added to it or scales it.
struct GemmTypes {
  bool operator==(const GemmTypes&) const = default;

  DType operands = DType::kFloat32, weights = DType::kFloat32, sums = DType::kFloat32;
};

// The types that go with these operands.
constexpr GemmTypes gemm_types(DType operands) {
  return {operands, operands,
          operands == DType::kFloat16 ? DType::kFloat16
          : operands == DType::kInt16 ? DType::kInt32
                                      : DType::kFloat32};
}

// The left operand: `taps` runs of `depth` adjacent elements for each row. A plain matrix has one
// tap. A convolution lists where each tap of each output pixel is, and so needs no im2col buffer.
struct GemmRows {
  const void* matrix = nullptr;
  const void* const* table = nullptr;
  // Between the matrix's rows, or between the table's taps.
  int64_t stride = 0;
  // Is added to the start of every run.
  int64_t offset = 0;
  int64_t count = 0, taps = 1, depth = 0;
};

// c = clamp(scales * (a b) + bias + addend), for one panel of b. Integer sums wrap, and take no
// scales and no finite limits.
struct GemmBlock {
  GemmRows a;
  // `taps * depth` rows of `columns` elements, padded to whole vectors and packed as the row says.
  const void* b;
  int64_t columns;
  // Each is null, or readable to the end of the last vector.
  const void *scales, *bias;
  // May be null, or c itself.
  const void* addend;
  int64_t addend_stride;
  void* c;
  int64_t c_stride;
  float low, high;
  // Whether to fetch as much again of what follows b, a little at a time. At batch 1, weights come
  // from main memory, and this hides the wait behind the arithmetic.
  bool prefetch;
};

// How a panel is laid out: `group` steps of depth are stored together, and take turns every `run`
// columns. With a group of one it is a plain matrix.
struct PanelPacking {
  constexpr int64_t place(int64_t k, int64_t column, int64_t width) const {
    return (k / group * width + column / run * run) * group + k % group * run + column % run;
  }

  int group = 1, run = 1;
};

struct GemmKernel {
  void (*multiply)(const GemmBlock&);
  // A panel is up to `vectors` vectors of `lanes` columns, and is met by `rows` rows at a time.
  // SVE and SME count in NEON's vectors, so that no packing depends on the length of their own.
  int lanes, vectors, rows;
  // The depth of a run must be a multiple of `step`. Float16 also needs columns in pairs.
  int step;
  PanelPacking packing;
  // Multiply-adds in a cycle, on a core that multiplies two vectors in each.
  int speed;
  // For operands narrower than their float32 sums: these make them from float32. The first gives a
  // plain matrix with each row's taps end to end, and may write a vector past its end.
  void (*narrow_rows)(const GemmRows& from, void* to) = nullptr;
  void (*narrow_panel)(const float* from, int64_t depth, int64_t width, void* to) = nullptr;
  Hooks hooks{};
};

struct GemmFamily {
  static constexpr const char* kName = "gemm";
  using Problem = GemmTypes;
  using Function = GemmKernel;
};
SWATH_DECLARE_FAMILY(GemmFamily);
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(GemmFamily, kAvxVnni);
SWATH_DECLARE_ROWS(GemmFamily, kAvx512Vnni);
SWATH_DECLARE_ROWS(GemmFamily, kAvx512Bf16);
SWATH_DECLARE_ROWS(GemmFamily, kAmx);
#elif defined(__aarch64__)
SWATH_DECLARE_ROWS(GemmFamily, kNeonFp16);
SWATH_DECLARE_ROWS(GemmFamily, kNeonBf16);
SWATH_DECLARE_ROWS(GemmFamily, kSve);
SWATH_DECLARE_ROWS(GemmFamily, kSme);
#endif

}  // namespace swath::kernels
