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

struct QuantizeFamily {
  static constexpr const char* kName = "quantize";
  struct Problem {};
  using Combine = void (*)(const uint8_t* a, const uint8_t* b, uint8_t* y, int64_t count,
                           const ByteArithmetic&);
  struct Function {
    void (*quantize)(const float* x, uint8_t* y, int64_t count, float scale, ByteCoding);
    void (*dequantize)(const uint8_t* x, float* y, int64_t count, float scale, ByteCoding);
    // Of the elements and zero. NaN is passed over.
    RealRange (*extremes)(const float* x, int64_t count);
    // `y` may be an input.
    Combine add, multiply;
  };
};
SWATH_DECLARE_FAMILY(QuantizeFamily);

struct ByteTableFamily {
  static constexpr const char* kName = "byte_table";
  struct Problem {};
  // The table has 256 entries. `y` may be `x`.
  using Function = void (*)(const uint8_t* x, uint8_t* y, int64_t count, const uint8_t* table);
};
SWATH_DECLARE_FAMILY(ByteTableFamily);
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(ByteTableFamily, kAvx512Vbmi);
#endif

}  // namespace swath::kernels
