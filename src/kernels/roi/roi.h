// One output pixel of a region of interest, from a channels-last feature map.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/selection.h"

namespace swath::kernels {

// A row or a column of the feature map.
struct RoiTap {
  int64_t offset;  // in elements
  double weight;
};

// Combines the pixel at every pair of a row and a column, each times both of their weights.
struct RoiBin {
  const void* image;
  void* to;
  int64_t channels;
  std::span<const RoiTap> rows, columns;  // not empty
};

struct RoiFamily {
  static constexpr const char* kName = "roi";

  struct Problem {
    DType dtype;
    bool max;  // or else the sum
  };
  using Function = void (*)(const RoiBin&);
};
SWATH_DECLARE_FAMILY(RoiFamily);

}  // namespace swath::kernels
