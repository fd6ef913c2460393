// The common 3 x 3 filters, each in one step from the image to the output. They do so little work
// that a ring of rows between two steps would double their time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

// The weights along one axis, or the sample of the window that both axes pick.
enum class ThreeTaps : uint8_t {
  kEven,      // 1 1 1
  kBinomial,  // 1 2 1
  kScharr,    // 3 10 3
  kSlope,     // -1 0 1
  kLeast,
  kMedian,
  kGreatest,
};

struct Filter3x3Rows {
  // One more above and below than there are in the output.
  const std::byte* const* rows;
  std::byte* to;
  int64_t to_stride;  // in bytes
  int64_t count, length, channels;
  // Where the pixels start that stand for those left and right of a row.
  int64_t left, right;
};

// A linear filter without a slope gives the weighted mean, rounded.
struct Filter3x3Family {
  static constexpr const char* kName = "filter_3x3";
  struct Problem {
    ThreeTaps along_y, along_x;
    DType from, to;

    bool operator==(const Problem&) const = default;
  };
  using Function = void (*)(const Filter3x3Rows&);
};
SWATH_DECLARE_FAMILY(Filter3x3Family);

}  // namespace swath::kernels
