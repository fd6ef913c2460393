// Rows of 8-bit levels: to and from float32, through a table, and combined with another row.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Kernels see unsigned levels only. An int8 is one with its top bit flipped, so its zero point and
// bounds are 128 higher here.
struct ByteCoding {
  uint8_t flip = 0;
  uint8_t zero_point = 0;
  // Results are clamped to these.
  uint8_t low = 0, high = 255;
};

struct RealRange {
  float low = 0, high = 0;
};

// With a and b less their zero points, y is a * a_factor + b * b_factor, or a * b * a_factor.
struct ByteArithmetic {
  ByteCoding a, b, y;
  float a_factor, b_factor;
};

// `rows` runs of `count` adjacent levels in each operand. `y` may be an input.
struct ByteRows {
  void advance() {
    a += a_stride;
    b += b_stride;
    y += y_stride;
  }

  const uint8_t *a, *b;
  uint8_t* y;
  int64_t a_stride, b_stride, y_stride;
  int64_t rows, count;
};

struct QuantizeFamily {
  static constexpr const char* kName = "quantize";
  struct Problem {};
  using Combine = void (*)(const ByteRows&, const ByteArithmetic&);
  struct Function {
    void (*quantize)(const float* x, uint8_t* y, int64_t count, float scale, ByteCoding);
    void (*dequantize)(const uint8_t* x, float* y, int64_t count, float scale, ByteCoding);
    // Of the elements and zero. NaN is passed over.
    RealRange (*extremes)(const float* x, int64_t count);
    Combine add, multiply;
    // With `a` less its zero point, y is a * factor + offset. Each column has one of each, and they
    // are read in whole vectors of bytes.
    void (*scale_columns)(const ByteRows&, const float* factors, const float* offsets, ByteCoding a,
                          ByteCoding y);
  };
};
SWATH_DECLARE_FAMILY(QuantizeFamily);

struct ByteTableFamily {
  static constexpr const char* kName = "byte_table";
  struct Problem {};
  // Looks up `a` among 256 entries.
  using Function = void (*)(const ByteRows&, const uint8_t* table);
};
SWATH_DECLARE_FAMILY(ByteTableFamily);
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(ByteTableFamily, kAvx512Vbmi);
#endif

// Dense rows, each of which is one distribution.
struct ByteSoftmaxBlock {
  const uint8_t* x;
  uint8_t* y;
  int64_t rows, length;
  // Puts input bytes in the order of the numbers that they stand for.
  uint8_t flip;
  // One level's worth, as a power of two.
  float step;
  ByteCoding output;
  float output_scale;
  // Aligned working space for one row, in whole vectors of bytes.
  uint8_t* levels;
  float* powers;
};

struct ByteSoftmaxFamily {
  static constexpr const char* kName = "byte_softmax";
  struct Problem {};
  using Function = void (*)(const ByteSoftmaxBlock&);
};
SWATH_DECLARE_FAMILY(ByteSoftmaxFamily);

}  // namespace swath::kernels
