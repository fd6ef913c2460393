// What the image functions share. An image is HW, or HWC with any number of channels.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "swath/operator.h"

namespace swath {

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size&) const = default;
};

/// What lies beyond the edges of the row `abcd`.
enum class Border : uint8_t {
  kConstant,     ///< ff|abcd|ff, where f is the fill
  kReplicate,    ///< aa|abcd|dd
  kReflect,      ///< ba|abcd|dc
  kReflect101,   ///< cb|abcd|cb
  kWrap,         ///< cd|abcd|ab
  kTransparent,  ///< nothing: the output keeps what it held
};

constexpr Names<6> names_of(Border) {
  return {"border", {"constant", "replicate", "reflect", "reflect101", "wrap", "transparent"}};
}

/// Each function says which of these it has, and refuses the others.
enum class Interpolation : uint8_t { kFloor, kNearest, kLinear, kCubic, kArea, kLanczos };

constexpr Names<6> names_of(Interpolation) {
  return {"interpolation", {"floor", "nearest", "linear", "cubic", "area", "lanczos"}};
}

/// One value for all channels, or one for each. Integer images round it and saturate.
struct PerChannel {
  PerChannel() = default;
  PerChannel(double all) : values{all} {}
  PerChannel(std::initializer_list<double> each) : values(each) {}
  PerChannel(std::vector<double> each) : values(std::move(each)) {}

  double operator[](int64_t channel) const {
    return values.empty() ? 0 : values[values.size() == 1 ? 0 : channel];
  }

  /// Empty stands for zero.
  std::vector<double> values;
};

}  // namespace swath
