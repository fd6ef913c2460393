// The row kernels of the image filters. Channels are interleaved, and a kernel sees only elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

// The load, tap and median kernels have no code for tails: a row that is shorter than this many
// elements must have room for this many.
inline constexpr int64_t kRowBlock = 256;

// Turns a row of the image into the type that a filter works in. Float32 to int32 makes keys that
// sort as the floats do, because integer comparisons agree on every tier.
struct RowLoadFamily {
  static constexpr const char* kName = "filter_load";
  struct Problem {
    DType from, to;
    // Where NaN's key sorts.
    bool nan_first = false;

    bool operator==(const Problem&) const = default;
  };
  using Function = void (*)(const std::byte* from, std::byte* to, int64_t length);
};
SWATH_DECLARE_FAMILY(RowLoadFamily);

// How a kernel makes one element from its taps.
enum class Combine : uint8_t {
  kSum,          // float32; multiplies and adds apart, so that every tier gets the same bits
  kMirroredSum,  // like kSum, for weights that read the same backwards; adds pairs of taps first
  kFusedSum,     // float32
  kWholeSum,     // 16 bits, wrapping; the total is signed
  kWholeMean,    // 16 bits, wrapping; the total is unsigned
  kSlidingSum,   // 16 bits, unweighted, of consecutive rows of uint8; kept up from row to row
  kMinimum,
  kMaximum,
  kMedian,
  kPeak,  // the middle tap, if no earlier one is above it and all later ones are below; else zero
};

struct TapProblem {
  Combine combine;
  DType from, to;
  // Of a median's square, and zero for one under a mask.
  int64_t side = 0;

  bool operator==(const TapProblem&) const = default;
};

struct TapWeight {
  float real;
  // The 16-bit weight twice over: a 32-bit broadcast is a plain load.
  uint32_t whole_pair;
};

// What becomes of a sum.
struct TapFinish {
  // Float32: `sum * scale + bias`, which an integer output rounds down.
  float scale = 1, bias = 0;
  // 16 bits: `sum + whole_bias`, for a mean times `multiplier / 65536`, then shifted right. A
  // float32 output then gets the scale and the bias.
  uint16_t whole_bias = 0, multiplier = 0;
  int shift = 0;
};

// A row that is about to be read or written. A kernel fetches it as it works, since otherwise the
// stages that wait for memory and those that compute would take turns.
struct UpcomingRow {
  const std::byte* first = nullptr;
  // For each element that the kernel makes.
  int64_t bytes = 0;
};

// `to[i]` combines `taps[t][i]` for every `t`. Whether the taps lie along a row, down a column or
// all over a window is only a matter of these pointers.
struct TapRow {
  const std::byte* const* taps;
  const TapWeight* weights;
  int64_t count;
  std::byte* to;
  int64_t length;
  TapFinish finish;
  UpcomingRow upcoming;

  // For a median, whose taps are the left ends of the window's rows.
  int64_t channels;
  // `state_bytes` for each element of a padded row, and for `kRowBlock` more. It carries over from
  // one row to the next. After its first row, a sliding sum reads only its first and last taps.
  std::byte* state;
  bool is_first_row;
};

struct TapFamily {
  static constexpr const char* kName = "filter_taps";
  using Problem = TapProblem;
  using Function = void (*)(const TapRow&);
};
SWATH_DECLARE_FAMILY(TapFamily);

// From this side on, the median of uint8 keeps a histogram for each column.
inline constexpr int64_t kMedianHistogramSide = 13;

constexpr int64_t state_bytes(const TapProblem& problem) {
  if (problem.combine == Combine::kSlidingSum) return sizeof(uint16_t);
  const bool histograms = problem.from == DType::kUInt8 && problem.side >= kMedianHistogramSide;
  return histograms ? 256 : problem.side * size_of(problem.from);
}

struct MedianFamily {
  static constexpr const char* kName = "median";
  using Problem = TapProblem;
  using Function = TapFamily::Function;
};
SWATH_DECLARE_FAMILY(MedianFamily);

// Halves and doubles the width of a row for the pyramids. Both write exactly `pixels` pixels, and
// may read `kRowBlock` bytes too many.
struct PixelPairFamily {
  static constexpr const char* kName = "pixel_pairs";
  using Problem = int64_t;  // bytes in a pixel
  struct Function {
    void (*keep_even)(const std::byte* from, std::byte* to, int64_t pixels, int64_t pixel_bytes);
    void (*interleave)(const std::byte* even, const std::byte* odd, std::byte* to, int64_t pixels,
                       int64_t pixel_bytes);
  };
};
SWATH_DECLARE_FAMILY(PixelPairFamily);

}  // namespace swath::kernels
