// The two passes of a separable resize: across each source row, then down the results.
//
// A weight is a 32-bit word that serves one step of a sum: a float32 for one tap or, in fixed
// point, a pair of int16 for two. Float sums multiply and add separately, in the taps' order, so
// that every tier gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/selection.h"

namespace swath::kernels {

// Fraction bits of a fixed-point weight, and of the int16 rows between the passes.
inline constexpr int kResizeWeightBits = 14;
inline constexpr int kResizeRowBits = 6;

inline constexpr int kResizeWindowBytes = 16;
inline constexpr int kResizeWindowLanes = 4;
// Filtering several rows together pays for reading the windows and their weights only once.
inline constexpr int kResizeRowsAtOnce = 4;
// Kernels may run this many bytes past the end of a row between the passes.
inline constexpr int kResizeSlack = 64;

// Neighbouring outputs whose first step lies within one 16-byte load. Each later step loads further
// along the row and shuffles alike. Unused lanes are stored too, for the next window to overwrite.
struct ResizeWindow {
  static constexpr uint8_t kZero = 0x80;

  int32_t from, to;  // in bytes
  uint8_t order[kResizeWindowBytes];
};

// The source pixels of one output.
struct TapSpan {
  int32_t first, count;
};

// Narrow pixels go by `windows`, with a weight for each window, step and lane. Wide ones go by
// `spans`, one row at a time, with a weight for each span and step. Kernels with no second pass
// write one finished row, of exactly `to_stride` bytes.
struct ResizeAcross {
  const std::byte* from[kResizeRowsAtOnce];
  std::byte* to;
  int64_t to_stride, pixel_bytes;
  std::span<const ResizeWindow> windows;
  std::span<const TapSpan> spans;
  const uint32_t* weights;
  int64_t steps;
  bool saturates;  // to the range of an integer source
};

// Writes exactly `elements`. In fixed point there are two rows for each step.
struct ResizeDown {
  const std::byte* const* rows;
  const uint32_t* weights;
  int64_t steps;
  std::byte* to;
  int64_t elements;
};

struct ResizeFamily {
  static constexpr const char* kName = "resize";

  enum class Arithmetic : uint8_t {
    kNone,   // each output is a copy of one source pixel
    kHalve,  // each is the mean of its own 2 x 2 block, straight from two source rows
    kFixed,
    kFloat,
  };
  struct Problem {
    Arithmetic arithmetic;
    DType dtype;
    bool wide;  // a pixel fills vectors by itself
    // In fixed point: each window leaves room for the taps of a second step.
    bool two_steps_per_load = false;
  };
  struct Function {
    void (*across)(const ResizeAcross&);
    void (*down)(const ResizeDown&);
  };
};
SWATH_DECLARE_FAMILY(ResizeFamily);

}  // namespace swath::kernels
