// Moves whole pixels. Callers flip an image vertically by giving it a negative row stride.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// `rows` and `columns` are the destination's. Strides are in bytes.
struct PixelBlock {
  std::byte* to;
  const std::byte* from;
  int64_t rows, columns, pixel_bytes;
  int64_t to_stride, from_stride;
};

struct ReorientFamily {
  static constexpr const char* kName = "reorient";

  enum class Move : uint8_t { kCopy, kMirror, kTranspose };
  struct Problem {
    Move move;
    int64_t pixel_bytes;
  };
  using Function = void (*)(const PixelBlock&);
};
SWATH_DECLARE_FAMILY(ReorientFamily);

}  // namespace swath::kernels
