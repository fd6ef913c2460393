/// @file
/// What the image functions share. An image is HW, or HWC with any number of channels.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "swath/operator.h"

namespace swath {

/// The size of an image, written `{height, width}`.
struct Size {
  /// The number of rows.
  int64_t height = 0;
  /// The number of columns.
  int64_t width = 0;

  /// Returns whether both sides are equal.
  bool operator==(const Size&) const = default;
};

/// What lies beyond the edges of the row `abcd`.
enum class Border : uint8_t {
  kConstant,     ///< `ff|abcd|ff`, where `f` is the fill
  kReplicate,    ///< `aa|abcd|dd`
  kReflect,      ///< `ba|abcd|dc`
  kReflect101,   ///< `cb|abcd|cb`
  kWrap,         ///< `cd|abcd|ab`
  kTransparent,  ///< nothing: the output keeps what it held
};

constexpr Names<6> names_of(Border) {
  return {"border", {"constant", "replicate", "reflect", "reflect101", "wrap", "transparent"}};
}

/// How to sample between pixels. Each operator says which of these it has, and refuses the others.
enum class Interpolation : uint8_t {
  kFloor,    ///< the pixel at the coordinates rounded down
  kNearest,  ///< the nearest pixel
  kLinear,   ///< a blend of two pixels along each axis
  kCubic,    ///< a blend of four pixels along each axis
  kArea,     ///< the mean of what an output pixel covers
  kLanczos   ///< a windowed sinc
};

constexpr Names<6> names_of(Interpolation) {
  return {"interpolation", {"floor", "nearest", "linear", "cubic", "area", "lanczos"}};
}

/// One value for all channels, or one for each. Integer images round it and saturate.
struct PerChannel {
  /// Stands for zero in every channel.
  PerChannel() = default;
  /// Holds one value for all channels.
  PerChannel(double all) : values{all} {}
  /// Holds a braced list with one value for each channel.
  PerChannel(std::initializer_list<double> each) : values(each) {}
  /// Holds one value for each channel.
  PerChannel(std::vector<double> each) : values(std::move(each)) {}

  /// Returns the value for `channel`, which is not checked against the number of values.
  double operator[](int64_t channel) const {
    return values.empty() ? 0 : values[values.size() == 1 ? 0 : channel];
  }

  /// One value, or one for each channel. Empty stands for zero.
  std::vector<double> values;
};

}  // namespace swath
