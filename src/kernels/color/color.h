// Colour work on runs of pixels. A conversion to grey or to YUV is a chain of these: packed
// channels are split into planes, the arithmetic is on planes, and the results are merged again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

inline constexpr int kMaxPackedChannels = 4;
using PlaneRuns = std::array<const std::byte*, kMaxPackedChannels>;
using MutablePlaneRuns = std::array<std::byte*, kMaxPackedChannels>;

// Two to four channels of one, two or four bytes.
struct ChannelsFamily {
  static constexpr const char* kName = "channels";
  struct Problem {
    int64_t element_bytes, channels;
  };
  struct Function {
    void (*split)(const std::byte* from, const MutablePlaneRuns& to, int64_t pixels);
    void (*merge)(const PlaneRuns& from, std::byte* to, int64_t pixels);
  };
};
SWATH_DECLARE_FAMILY(ChannelsFamily);

// One 16-byte shuffle that turns `pixels` packed pixels into another packed format.
struct Reordering {
  static constexpr int kBytes = 16;
  static constexpr uint8_t kZero = 0x80;

  uint8_t order[kBytes];
  uint8_t opaque[kBytes];  // the bits of a new alpha channel
  int64_t pixels, from_pixel_bytes, to_pixel_bytes;
};

// A weighted sum of three planes. Each weight is below one in magnitude.
struct ColorMix {
  float weights[3];
  float offset;
};

// With that many fraction bits. Halves round away from zero.
constexpr int16_t to_fixed_point(float value, int bits) {
  const float scaled = value * static_cast<float>(1 << bits);
  return static_cast<int16_t>(scaled + (scaled < 0 ? -0.5F : 0.5F));
}

// The factors that decode YUV, in fixed point. A channel's sum has 6 fraction bits.
struct YuvGains {
  // Channel `c` is `luma * (Y - black)` plus `chroma[c][i] * (C - 128)` for each of the two chroma
  // samples `C`, in the order in which they are stored. So the gains say which of U and V, and of
  // red and blue, comes first.
  static constexpr YuvGains of(float black, float luma, const float (&chroma)[3][2]) {
    // The terms come rounded, so half a level less half a unit rounds their sum without bias.
    YuvGains gains{
        to_fixed_point(luma, 14), to_fixed_point(0.5F - 0.5F / 64 - black * luma, 6), {}};
    // Chroma fills its 16 bits, which leaves room for gains up to 4.
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < 2; ++i) gains.chroma[c][i] = to_fixed_point(chroma[c][i], 13);
    }
    return gains;
  }

  int16_t luma, offset;
  int16_t chroma[3][2];
};

struct ColorFamily {
  static constexpr const char* kName = "color";
  using Problem = DType;
  struct Function {
    void (*reorder)(const std::byte* from, std::byte* to, int64_t pixels, const Reordering&);
    void (*mix)(const PlaneRuns& from, std::byte* to, int64_t pixels, const ColorMix&);
    // The means of 2 x 2 blocks. Null unless the type is uint8.
    void (*halve)(const std::byte* upper, const std::byte* lower, std::byte* to, int64_t blocks);
  };
};
SWATH_DECLARE_FAMILY(ColorFamily);

enum class YuvLayout : uint8_t { kYuyv, kUyvy, kSemiPlanar, kSemiPlanar16, kPlanar, kPlanar444 };

// The bytes that a pair of pixels takes in each plane, and zero for a plane that is absent.
constexpr std::array<int, 3> bytes_per_pair(YuvLayout layout) {
  constexpr std::array<int, 3> kBytes[] = {{4}, {4}, {2, 2}, {4, 4}, {2, 1, 1}, {2, 2, 2}};
  return kBytes[static_cast<size_t>(layout)];
}

// From YUV to packed 8-bit pixels. A fourth channel is opaque.
struct YuvDecodeFamily {
  static constexpr const char* kName = "yuv_decode";
  struct Problem {
    YuvLayout layout;
    int64_t channels;

    bool operator==(const Problem&) const = default;
  };
  // The planes start on a pair of pixels.
  using Function = void (*)(const PlaneRuns& yuv, std::byte* to, int64_t pixels, const YuvGains&);
};
SWATH_DECLARE_FAMILY(YuvDecodeFamily);

enum class ColorSpaceOp : uint8_t { kRgbToHsv, kHsvToRgb, kRgbToLab, kLabToRgb };

struct ColorSpaceFamily {
  static constexpr const char* kName = "color_space";
  struct Problem {
    ColorSpaceOp op;
    DType dtype;

    bool operator==(const Problem&) const = default;
  };
  // Converts three planes in place, on to the end of their last vectors.
  using Function = void (*)(const MutablePlaneRuns& planes, int64_t pixels);
};
SWATH_DECLARE_FAMILY(ColorSpaceFamily);

// Element `i` becomes `level * gains[i % kPeriod] + biases[i % kPeriod]`. An 8-bit output rounds
// that, adds the zero point and saturates.
struct LevelScaling {
  static constexpr int kPeriod = 48;  // whole vectors and whole RGB pixels

  std::array<float, kPeriod> gains, biases;
  int32_t zero_point;
};

struct ScaleLevelsFamily {
  static constexpr const char* kName = "scale_levels";
  using Problem = DType;  // of the output
  // May read up to a period past the last level.
  using Function = void (*)(const uint8_t* levels, std::byte* to, int64_t count,
                            const LevelScaling&);
};
SWATH_DECLARE_FAMILY(ScaleLevelsFamily);

}  // namespace swath::kernels
