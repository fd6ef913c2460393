// The options that describe a sliding window, for convolution and pooling.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "swath/tensor.h"

namespace swath {

/// Where the channels are. The names stand for one, two or three spatial axes alike.
enum class Layout : uint8_t { kNCHW, kNHWC };

constexpr Names<2> names_of(Layout) { return {"layout", {"NCHW", "NHWC"}}; }

/// One number for all spatial axes, or one for each.
struct PerAxis {
  PerAxis() = default;
  PerAxis(int64_t value) : values{value} {}
  PerAxis(std::initializer_list<int64_t> each) : values(each) {}
  PerAxis(const Dims& each) : values(each) {}

  Dims values;
};

/// The "same" modes pad so that the output is `ceil(input / stride)` long. An odd total puts the
/// extra element after the input (upper) or before it (lower).
enum class PaddingMode : uint8_t { kValid, kSameUpper, kSameLower };

constexpr Names<3> names_of(PaddingMode) {
  return {"padding", {"valid", "same_upper", "same_lower"}};
}

/// A number, one number for each axis, one `{before, after}` pair for each axis, or a mode.
struct Padding {
  struct Pair {
    int64_t before, after;
  };

  Padding(int64_t all = 0) : before(all), after(all) {}
  Padding(std::initializer_list<int64_t> each) : before(each), after(each) {}
  Padding(std::initializer_list<Pair> pairs) {
    for (const Pair& pair : pairs) {
      before.values.push_back(pair.before);
      after.values.push_back(pair.after);
    }
  }
  Padding(PaddingMode automatic) : before(0), after(0), mode(automatic) {}

  PerAxis before, after;
  /// The "same" modes take the place of `before` and `after`.
  PaddingMode mode = PaddingMode::kValid;
};

}  // namespace swath
