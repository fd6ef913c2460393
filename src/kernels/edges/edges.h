// The two vector steps of Canny's edge detector.
#pragma once

#include <cstdint>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

// A row that is shorter than this must have room for this many pixels.
inline constexpr int64_t kCannyBlock = 16;

enum EdgeMark : uint8_t { kNotAnEdge, kWeakEdge, kStrongEdge };

// A slope is a gradient's strength (its L1 norm, or the square of its L2 norm) times four, plus
// which of four directions it is nearest to. Zero stands for what is outside the image.
struct CannyFamily {
  static constexpr const char* kName = "canny";
  using Problem = bool;  // whether the norm is L2
  struct Function {
    void (*measure_slopes)(const int16_t* dx, const int16_t* dy, int32_t* slopes, int64_t width);
    // Marks the pixels that are stronger than `low` and than their neighbours along the gradient.
    // Reads one slope beyond both ends of each row.
    void (*mark_ridges)(const int32_t* above, const int32_t* slopes, const int32_t* below,
                        uint8_t* marks, int64_t width, int32_t low, int32_t high);
  };
};
SWATH_DECLARE_FAMILY(CannyFamily);

}  // namespace swath::kernels
