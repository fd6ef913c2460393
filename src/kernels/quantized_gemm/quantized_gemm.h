// Sums of 8-bit products, behind quantized matrix products and convolutions.
//
// Sums are exact in 32 bits. A result is float(sum) * (input scale * weight scale / output scale),
// with no fused step, so every kernel gives the same bytes.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/hooks.h"
#include "kernels/quantize/quantize.h"

namespace swath::kernels {

// How a kernel wants its left operand's levels: from 0 to 255, 128 lower, or from 0 to 255 in
// int16.
enum class LevelForm : uint8_t { kUnsigned, kSigned, kWide };

// The left operand: for each row, one run of `depth` adjacent levels at each of `taps`. Offsets are
// in bytes. A depthwise kernel instead reads one level for each column there, in a whole vector.
struct QuantizedRows {
  const uint8_t* row(int64_t index) const {
    return base + (starts != nullptr ? starts[index] : index * stride);
  }

  const uint8_t* base = nullptr;
  const int64_t* starts = nullptr;
  int64_t stride = 0, count = 0;
  // A depthwise kernel may read on to the end of its last group of taps, whose weights are zero.
  std::span<const int64_t> taps;
  // A whole number of the kernel's steps.
  int64_t depth = 0;
  // In the kernel's form.
  int32_t zero_point = 0;
  float scale = 1;
  // Each row's sum of levels, if the columns have zero points.
  const int32_t* sums = nullptr;
};

// One value for each column, readable as far as four vectors.
struct QuantizedColumns {
  // Of the weights less their zero point.
  const int32_t* sums;
  const int32_t* bias;
  const float* scales;
  // These two are null if they would be all zero.
  const float* real_bias;
  const int32_t* zero_points;
  // Takes the place of `bias` where adding that to a sum could overflow. Otherwise null.
  const int32_t* large_bias;
};

struct QuantizedResults {
  // Levels for 8-bit types, the sums themselves for int32, and real numbers for float32.
  DType dtype;
  uint8_t* data;
  // In bytes.
  int64_t stride;
  float scale;
  ByteCoding coding;
  // If not null, levels that `addition` adds to the product's. They may be `data` itself.
  const uint8_t* residual;
  int64_t residual_stride;
  ByteArithmetic addition;
};

// All rows against one panel of weights.
struct QuantizedBlock {
  QuantizedRows a;
  // For each `group` of the depth, each column's weights side by side, padded to whole vectors.
  // A depthwise panel groups its taps, and always has four vectors, in block order (see bytes.h).
  // If its columns fill no more than half of those, the other half repeats them.
  const int8_t* weights;
  int64_t columns;
  QuantizedColumns column;
  QuantizedResults y;
  // Whether to fetch as much again of what follows the weights, a little at a time.
  bool prefetch;
};

struct QuantizedKernel {
  void (*multiply)(const QuantizedBlock&);
  LevelForm form;
  // A panel is up to `vectors` vectors of `lanes` columns, and is met by `rows` rows at a time.
  int lanes, vectors, rows;
  int group, step;
  // Multiply-adds in a cycle, roughly.
  int speed;
  // The weights are int16, with their zero point already taken off.
  bool wide_weights = false;
  Hooks hooks{};
  // If these are set, `multiply` takes only rows that `pack` has returned. The depth is that of all
  // the taps.
  int64_t (*packed_bytes)(int64_t rows, int64_t depth) = nullptr;
  QuantizedRows (*pack)(const QuantizedRows&, uint8_t* to) = nullptr;
};

// Maps a position in block order, which must be a multiple of four, to plain order (see bytes.h).
constexpr int64_t plain_position(int64_t position, int64_t lanes) {
  return position % lanes * 4 + position / lanes * 4;
}

// What the weights are like, as int8.
struct WeightTraits {
  bool has_zero_points = false;
  bool has_minus_128 = false;
  // Rounding their depth up to eight would add much, as in a network's first layer.
  bool has_short_runs = false;
};

struct QuantizedGemmFamily {
  static constexpr const char* kName = "quantized_gemm";
  using Problem = WeightTraits;
  using Function = QuantizedKernel;
};
SWATH_DECLARE_FAMILY(QuantizedGemmFamily);

struct QuantizedDepthwiseFamily {
  static constexpr const char* kName = "quantized_depthwise";
  using Problem = WeightTraits;
  using Function = QuantizedKernel;
};
SWATH_DECLARE_FAMILY(QuantizedDepthwiseFamily);

#if defined(__x86_64__)
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kAvxVnni);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kAvx512Vnni);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kAmx);
SWATH_DECLARE_ROWS(QuantizedDepthwiseFamily, kAvxVnni);
SWATH_DECLARE_ROWS(QuantizedDepthwiseFamily, kAvx512Vnni);
#elif defined(__aarch64__)
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kNeonDot);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kNeonI8mm);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kSve);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kSveI8mm);
SWATH_DECLARE_ROWS(QuantizedGemmFamily, kSme);
SWATH_DECLARE_ROWS(QuantizedDepthwiseFamily, kNeonDot);
#endif

// Rows of bytes, to be copied into a kernel's form. Strides are in bytes.
struct StagingBlock {
  const uint8_t* from;
  int64_t from_stride;
  uint8_t* to;
  int64_t to_stride;
  int64_t rows, count;
  uint8_t flip;
  bool widen;
};

struct StagingFamily {
  static constexpr const char* kName = "quantized_staging";
  struct Problem {};
  using Function = void (*)(const StagingBlock&);
};
SWATH_DECLARE_FAMILY(StagingFamily);

}  // namespace swath::kernels
