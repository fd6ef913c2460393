// The kernels of corners, optical flow, oriented gradients and regions. None fuses a multiply and
// an add, because their results decide which points and boxes are found, on every CPU alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

// Unless it says otherwise, a kernel reads and writes up to this many elements past a row's end.
inline constexpr int64_t kFeatureBlock = 64;

inline constexpr int64_t kFastRadius = 3;

// A pixel's strength is one more than its score as a corner, or zero if it is none.
struct FastFamily {
  static constexpr const char* kName = "fast";
  using Problem = bool;  // whether a corner must be stronger than its neighbours
  struct Function {
    // Has no code for tails: a `length` below `kFeatureBlock` counts as that.
    void (*measure)(const uint8_t* centres, int64_t stride, int64_t length, uint8_t threshold,
                    uint8_t* strengths);
    // Writes the corners' columns, and returns how many there are. Rows have zeros on both sides.
    int64_t (*find)(const uint8_t* above, const uint8_t* strengths, const uint8_t* below,
                    int64_t length, int32_t* columns);
  };
};
SWATH_DECLARE_FAMILY(FastFamily);

// Rows of the sums of dx * dx, dx * dy and dy * dy.
using GradientProducts = std::array<float*, 3>;

struct CornerMeasure {
  int64_t block;
  // Of the sums.
  float scale;
  // Otherwise the smaller eigenvalue.
  bool is_harris;
  float k;
};

struct CornerFamily {
  static constexpr const char* kName = "corners";
  using Problem = DType;  // of the gradients
  struct Function {
    // Sums down `rows` rows of each gradient.
    void (*sum_products)(const std::byte* const* dx, const std::byte* const* dy, int64_t rows,
                         int64_t width, GradientProducts sums);
    // Sums across a block, and writes exactly `width` responses.
    void (*respond)(GradientProducts sums, int64_t width, CornerMeasure measure, float* responses);
    // Like `FastFamily`'s `find`, for responses that are above `least` and below no neighbour.
    int64_t (*find)(const float* above, const float* responses, const float* below, int64_t width,
                    float least, int32_t* columns);
  };
};
SWATH_DECLARE_FAMILY(CornerFamily);

// The flow kernels read a window's rows in multiples of this many pixels.
inline constexpr int64_t kFlowBlock = 32;
// Within this side, the sums of a strip of `kFlowBlock` columns fit 32 bits.
inline constexpr int64_t kMaxFlowWindow = 101;
// A slope is this many times the true one, as Scharr's filter leaves it.
inline constexpr double kFlowSlopeScale = 32;

struct PixelRows {
  const uint8_t* first;
  int64_t stride;
};

struct FlowWindow {
  int64_t height, width;
  // How much each row and column counts, in units of 2^-15.
  const int16_t* row_weights;
  const int16_t* column_weights;
  // Two for each pixel, weighted, in an order of the kernels' own.
  int16_t* slopes;
};

// The sums are exact.
struct FlowFamily {
  static constexpr const char* kName = "flow";
  using Problem = std::monostate;
  struct Function {
    // Fills in the slopes of a window that lies a fraction of a pixel below and right of the second
    // row and column of `pixels`, and reads three more of each than the window has. Returns the
    // weighted sums of dy * dy, dy * dx and dx * dx.
    std::array<int64_t, 3> (*measure)(PixelRows pixels, double down, double across,
                                      const FlowWindow& window);
    // Element `4 * y + 2 * x + axis` sums the slopes along an axis, y first, times the pixels that
    // are `y` rows down and `x` columns across.
    std::array<int64_t, 8> (*correlate)(PixelRows pixels, const FlowWindow& window);
  };
};
SWATH_DECLARE_FAMILY(FlowFamily);

// Lengths and strides are multiples of this.
inline constexpr int64_t kHogBlock = 16;

// The four neighbours of some pixels, with a row for each channel.
struct HogNeighbours {
  const float *left, *right, *above, *below;
  int64_t channels, channel_stride;
};

struct HogFamily {
  static constexpr const char* kName = "hog";
  using Problem = std::monostate;
  struct Function {
    // Writes a row for each bin: the gradient's length, shared between its two nearest bins.
    void (*vote)(HogNeighbours pixels, int64_t length, int64_t bins, float* votes);
    // Normalizes `length` blocks in place. Each of their cells has a row for each bin.
    void (*normalize)(float* blocks, int64_t length, int64_t bins, int64_t cells,
                      int64_t cell_stride);
  };
};
SWATH_DECLARE_FAMILY(HogFamily);

struct AdaptiveRule {
  // For a sample less its rounded mean.
  int16_t limit;
  uint8_t above, otherwise;
};

struct AdaptiveFamily {
  static constexpr const char* kName = "adaptive_threshold";
  using Problem = DType;  // of the means
  // Only the means are read past the end.
  using Function = void (*)(const uint8_t* samples, const std::byte* means, uint8_t* to,
                            int64_t length, AdaptiveRule rule);
};
SWATH_DECLARE_FAMILY(AdaptiveFamily);

// The columns [begin, end) of a row, none of which is zero.
struct PixelRun {
  int32_t begin, end;
  // For the caller, who joins runs into components.
  int32_t parent, label;
};

// Neither kernel touches anything past a row's end.
struct PixelRunFamily {
  static constexpr const char* kName = "pixel_runs";
  using Problem = std::monostate;
  struct Function {
    // Writes the columns at which runs begin and end, by turns, and returns the number of runs.
    int64_t (*find)(const uint8_t* row, int64_t width, int32_t* bounds);
    // Writes each run's label, and zeros between them.
    void (*paint)(const PixelRun* runs, int64_t count, int32_t* labels, int64_t width);
  };
};
SWATH_DECLARE_FAMILY(PixelRunFamily);

}  // namespace swath::kernels
