// Kernels that sum up runs of interleaved pixels. Each `length` counts elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

// Of one channel's distances from `origin`. An origin near the data keeps the variance from
// cancelling; uint8's sums are exact, and its origin must be zero.
struct Moments {
  double origin, sum, sum_of_squares;
};

// Both are NaN if any element is.
struct Extremes {
  float least, greatest;
};

// `count` equal bins from `low` up to, but without, `high`.
struct Bins {
  double low, high;
  int32_t count;
};

struct StatisticsFamily {
  static constexpr const char* kName = "statistics";
  using Problem = DType;
  struct Function {
    void (*add_moments)(const std::byte* from, int64_t length, int64_t channels, Moments* moments);
    // `length` is at least 1.
    Extremes (*extremes)(const std::byte* from, int64_t length);
    // The first element that equals `value` or is NaN, or else `length`.
    int64_t (*find)(const std::byte* from, int64_t length, float value);
    // Each element's bin, or `bins.count` if it has none.
    void (*assign_bins)(const std::byte* from, int64_t length, const Bins& bins, int32_t* to);
  };
};
SWATH_DECLARE_FAMILY(StatisticsFamily);

// A row of an integral image is the running total of the columns' sums down to that row.
struct IntegralFamily {
  static constexpr const char* kName = "integral";
  struct Problem {
    DType from, to;

    bool operator==(const Problem&) const = default;
  };
  struct Function {
    // Only float64 sums can be of squares.
    void (*add_row)(const std::byte* from, std::byte* sums, int64_t length, bool squared);
    void (*running_totals)(const std::byte* sums, std::byte* to, int64_t length, int64_t channels);
  };
};
SWATH_DECLARE_FAMILY(IntegralFamily);

}  // namespace swath::kernels
