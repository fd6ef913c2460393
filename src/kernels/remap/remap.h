// Resampling in three steps, each on a span of output pixels: project (for warps), locate, sample.
//
// A pixel's cell is the square of source pixels, 1, 2 or 4 on a side, that it is made from. The
// kernels only know cells that lie inside the source; borders are the business of
// image/geometry/sampler.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"
#include "swath/image.h"

namespace swath::kernels {

// Kernels work on whole groups of pixels, so every array that they read is padded to this.
inline constexpr int kRemapGroup = 32;
inline constexpr int64_t kMaxRemapSpan = 256;

// How a position inside a cell is kept.
enum class Phase : uint8_t {
  kNone,
  // In 256ths of a pixel, x in the low byte and y in the high one. Each costs an 8-bit image under
  // half a level, which keeps linear results within one level of the exactly rounded value.
  kSteps,
  kFractions,
};

struct Sampling {
  Interpolation interpolation;
  DType dtype;
  int64_t channels;
  Size source;

  int64_t pixel_bytes() const { return channels * size_of(dtype); }
  int cell_side() const {
    if (interpolation == Interpolation::kCubic) return 4;
    return interpolation == Interpolation::kLinear ? 2 : 1;
  }
  Phase phase() const {
    if (cell_side() == 1) return Phase::kNone;
    return cell_side() == 2 && dtype == DType::kUInt8 ? Phase::kSteps : Phase::kFractions;
  }
};

// One entry for each pixel. The `Phase` says which arrays after the first are in use.
struct Cells {
  int32_t* offsets;  // bytes from the source's origin to the cell's first pixel
  uint16_t* steps;
  float* fractions_x;
  float* fractions_y;

  Cells from(int64_t first) const {
    const auto skip = [first](auto* array) { return array != nullptr ? array + first : nullptr; };
    return {offsets + first, skip(steps), skip(fractions_x), skip(fractions_y)};
  }
};

struct Coordinates {
  const float* x;
  const float* y;
};

// The coordinates of pixel `i` are `(start + i * step)`, and for a perspective are divided by the
// third component.
struct RemapProjectFamily {
  static constexpr const char* kName = "remap_project";

  struct Line {
    float start[3], step[3];
  };
  using Problem = bool;  // whether there is perspective
  using Function = void (*)(const Line&, int64_t count, float* x, float* y);
};
SWATH_DECLARE_FAMILY(RemapProjectFamily);

struct SourceBounds {
  struct Axis {
    // Cells lie inside the source for coordinates in [inside_begin, inside_end), which is never
    // negative. They miss it altogether at `before` and below, and at `after` and above.
    float inside_begin, inside_end;
    float before, after;
    int32_t stride;  // in bytes
  };
  Axis x, y;
};

// One bit for each pixel of a group. A pixel with neither bit straddles an edge, or is NaN.
struct GroupMasks {
  uint32_t inside, outside;
};

struct RemapLocateFamily {
  static constexpr const char* kName = "remap_locate";

  using Problem = Sampling;
  struct Function {
    // Returns whether every cell is inside. The offsets of the others are garbage until `classify`
    // has zeroed them.
    bool (*locate)(const SourceBounds&, Coordinates, int64_t count, const Cells&);
    void (*classify)(const SourceBounds&, Coordinates, int64_t count, int32_t* offsets,
                     GroupMasks*);
  };
};
SWATH_DECLARE_FAMILY(RemapLocateFamily);

struct SampleSpan {
  const std::byte* source;
  int64_t row_stride;         // in bytes
  int64_t height, row_bytes;  // how much of the source may be read
  int64_t channels, pixel_bytes;
  Cells cells;
  int64_t count;
  std::byte* to;  // with room for `kSampleOverrun` bytes after the last pixel
};

inline constexpr int64_t kSampleOverrun = 256;

// An offset with this stride is a place: it has a column in its low half and a row in its high one.
inline constexpr int32_t kPlaceRowStride = 1 << 16;

struct RemapFamily {
  static constexpr const char* kName = "remap";

  using Problem = Sampling;
  struct Function {
    void (*sample)(const SampleSpan&);
    // A pixel is read in pieces of this size. If they do not fit it exactly, the last one reaches
    // into the next pixel, which must then exist.
    int read_bytes;
    // Whether offsets count rows as `kPlaceRowStride` apart, whatever their true stride.
    bool takes_places = false;
  };
};
SWATH_DECLARE_FAMILY(RemapFamily);
#if defined(__x86_64__)
SWATH_DECLARE_ROWS(RemapFamily, kAvx512Vbmi);
#endif

}  // namespace swath::kernels
