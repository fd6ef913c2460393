/// @file
/// The options that describe a sliding window, for convolution and pooling.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "swath/tensor.h"

namespace swath {

/// Where a tensor has its channels. The names stand for one, two or three spatial axes alike.
enum class Layout : uint8_t {
  kNCHW,  ///< batch, channels, and then the spatial axes
  kNHWC   ///< batch, the spatial axes, and then channels
};

constexpr Names<2> names_of(Layout) { return {"layout", {"NCHW", "NHWC"}}; }

/// One number for all spatial axes, or one for each.
struct PerAxis {
  /// Holds no numbers. An option that allows this says what it stands for.
  PerAxis() = default;
  /// Holds one number for all spatial axes.
  PerAxis(int64_t value) : values{value} {}
  /// Holds a braced list with one number for each spatial axis, outermost first.
  PerAxis(std::initializer_list<int64_t> each) : values(each) {}
  /// Holds one number for each spatial axis, outermost first.
  PerAxis(const Dims& each) : values(each) {}

  /// No number, one for all axes, or one for each.
  Dims values;
};

/// Padding that follows from the input's size. The "same" modes pad so that the output is
/// `ceil(input / stride)` long.
enum class PaddingMode : uint8_t {
  kValid,      ///< no padding beyond the amounts that are given
  kSameUpper,  ///< an odd total puts the extra element after the input
  kSameLower   ///< an odd total puts the extra element before the input
};

constexpr Names<3> names_of(PaddingMode) {
  return {"padding", {"valid", "same_upper", "same_lower"}};
}

/// The padding around the spatial axes: a number, one number for each axis, one `{before, after}`
/// pair for each axis, or a mode.
struct Padding {
  /// The padding of one axis.
  struct Pair {
    /// The number of elements before the input.
    int64_t before;
    /// The number of elements after the input.
    int64_t after;
  };

  /// Pads both ends of every spatial axis by `all`.
  Padding(int64_t all = 0) : before(all), after(all) {}
  /// Pads both ends of each spatial axis by that axis's number.
  Padding(std::initializer_list<int64_t> each) : before(each), after(each) {}
  /// Pads each spatial axis by its own `{before, after}` pair.
  Padding(std::initializer_list<Pair> pairs) {
    for (const Pair& pair : pairs) {
      before.values.push_back(pair.before);
      after.values.push_back(pair.after);
    }
  }
  /// Pads as the mode says.
  Padding(PaddingMode automatic) : before(0), after(0), mode(automatic) {}

  /// The number of elements before the input, for all axes or for each.
  PerAxis before;
  /// The number of elements after the input, for all axes or for each.
  PerAxis after;
  /// The mode. Either "same" mode takes the place of `before` and `after`.
  PaddingMode mode = PaddingMode::kValid;
};

}  // namespace swath
