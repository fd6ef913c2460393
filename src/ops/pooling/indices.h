// What the four kinds of pooling index count.
#pragma once

#include <array>

#include "ops/window/window.h"
#include "swath/pooling.h"

namespace swath::ops {

constexpr DType index_dtype(IndexKind kind) {
  return kind == IndexKind::kPlane || kind == IndexKind::kTensor ? DType::kInt64 : DType::kUInt32;
}

// An index is the sum of a step for each of batch item, channel and the three spatial axes.
struct IndexSteps {
  IndexSteps() = default;
  // Refuses a tensor or a window that the kind cannot count.
  IndexSteps(std::string_view op, IndexKind kind, Layout layout, const Window& window,
             int64_t channels, bool column_major = false)
      : counts_taps(kind == IndexKind::kKernel) {
    int64_t count = kind == IndexKind::kSource && layout == Layout::kNHWC ? channels : 1;
    for (int i = 0; i < 3; ++i) {
      const int a = column_major ? i : 2 - i;
      spatial[a] = count;
      count = checked_mul(count, counts_taps ? window[a].kernel : window[a].input);
    }
    if (kind == IndexKind::kSource && layout == Layout::kNHWC) {
      channel = 1;
    } else if (kind == IndexKind::kSource) {
      channel = std::exchange(count, checked_mul(count, channels));
    } else if (kind == IndexKind::kTensor) {
      channel = count;
      item = checked_mul(count, channels);
    }
    // Kernels hold the distance from a window's first tap, padding included, in 32 bits.
    const int64_t most = int64_t{1} << (index_dtype(kind) == DType::kInt64 ? 31 : 32);
    require(count <= most, op, ": '", kind, "' indices would count ", count,
            " places; the limit is ", most);
  }

  // The part of an index that comes from one spatial axis.
  int64_t along(int a, const WindowAxis& axis, int64_t position, int64_t tap) const {
    return spatial[a] * (counts_taps ? tap : axis.start(position) + tap * axis.dilation);
  }
  int64_t per_position(int a, const WindowAxis& axis) const {
    return counts_taps ? 0 : spatial[a] * axis.stride;
  }
  int64_t per_tap(int a, const WindowAxis& axis) const {
    return counts_taps ? spatial[a] : spatial[a] * axis.dilation;
  }

  bool counts_taps = false;
  int64_t item = 0, channel = 0;
  std::array<int64_t, 3> spatial{};
};

}  // namespace swath::ops
