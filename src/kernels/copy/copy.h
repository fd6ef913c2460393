// Copies a two-dimensional strided block, converting between float32 and the 16-bit floats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Strides are in bytes. Columns are the axis that the destination keeps closest together.
struct CopyBlock {
  std::byte* to;
  const std::byte* from;
  int64_t rows, columns;
  int64_t to_row_stride, to_column_stride;
  int64_t from_row_stride, from_column_stride;
};

struct CopyFamily {
  static constexpr const char* kName = "copy";
  // Any type can be moved and cast, even one that the build leaves out.
  static constexpr bool kKeepsEveryType = true;

  enum class Pattern : uint8_t {
    kRuns,       // columns are adjacent on both sides
    kTranspose,  // columns are adjacent in the destination, rows in the source
    kScattered,
  };
  struct Problem {
    DType from, to;
    Pattern pattern;
  };
  using Function = void (*)(const CopyBlock&);
};
SWATH_DECLARE_FAMILY(CopyFamily);

}  // namespace swath::kernels
