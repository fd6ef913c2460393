// What the ways of computing a convolution have in common, whatever their types. A method holds its
// packed weights and computes tiles: small convolutions on pixels with adjacent channels. Layouts,
// conversions and threads are the business of the driver.
#pragma once

#include <string>

#include "base/memory.h"
#include "cpu/costs.h"
#include "kernels/hooks.h"
#include "ops/window/window.h"

namespace swath::ops {

struct QuantizedCall;

// `Byte` is `std::byte`, perhaps const. Strides are in elements.
template <class Byte>
struct Pixels {
  // Null if `data` is.
  Byte* at(int64_t depth, int64_t row, int64_t column, int64_t channel = 0) const {
    if (data == nullptr) return nullptr;
    return data + (depth * strides[0] + row * strides[1] + column * strides[2] + channel) * size;
  }

  Byte* data = nullptr;
  std::array<int64_t, 3> strides{};
  // Of an element.
  int64_t size = 0;
};
using InputPixels = Pixels<const std::byte>;
using OutputPixels = Pixels<std::byte>;

// A part of one image, at one output depth.
struct ConvTile {
  // How many rows of output a kernel can take as one run of evenly spaced pixels.
  int64_t rows_at_once() const {
    const int64_t width = window[2].output;
    const bool is_flat =
        y.strides[1] == width * y.strides[2] && addend.strides[1] == width * addend.strides[2];
    return is_flat ? window[1].output : 1;
  }

  Window window;
  int64_t image;
  // Output channels are computed in units. The pixels start at these units' first channels.
  Interval units;
  const QuantizedCall* quantized;
  InputPixels x;
  // May be null, or `y` itself.
  InputPixels addend;
  OutputPixels y;
};

// How a method would like one plane of output to be cut into tiles. It may serve for any window.
struct Blocking {
  // Tiles start at multiples of these.
  int64_t row_step = 1, column_step = 1;
  // What suits the cache. An image that is too wide is cut into tiles of `least_rows`.
  int64_t most_pixels = 1, least_rows = 1, most_units = 1;
  // For the whole plane, and what is spent again for each further cut of pixels and of units.
  double cycles = 0, cycles_per_pixel_part = 0, cycles_per_unit_part = 0;
};

// What the driver must see to.
struct MethodNeeds {
  // A float addend gets the type of `y`, and levels keep their own.
  DType x = DType::kFloat32, y = DType::kFloat32;
  // `x` has dense rows that include their padding, as zeros.
  bool padded_rows = false;
  // Each image has weights of its own, so no tile may span two.
  bool separate_images = false;
  kernels::Hooks hooks{};
};

class Method {
 public:
  virtual ~Method() = default;

  virtual MethodNeeds needs() const = 0;
  virtual int64_t units() const = 0;
  virtual Interval output_channels(Interval units) const = 0;
  virtual Interval input_channels(Interval units) const = 0;
  // `planar` says that tiles are copied from or to planes of one channel each.
  virtual Blocking blocking(const Window& window, bool planar) const = 0;
  virtual int64_t scratch_bytes(const Window& largest, int64_t most_units) const = 0;
  virtual void compute(const ConvTile& tile, std::byte* scratch) const = 0;
  virtual std::string explain() const = 0;
};

// A rough cost of one method on one plane of output. It never depends on the number of threads,
// since the choice of method affects the result's bits.
struct MethodCost {
  // In a network the weights come from main memory.
  double with_waiting(const CoreCosts& costs) const {
    const double waiting = packed_bytes / costs.memory_bytes;
    return std::max(cycles, waiting) + std::min(cycles, waiting) * costs.unhidden_share;
  }

  double cycles = 0;
  double packed_bytes = 0;
};

inline double real(int64_t count) { return static_cast<double>(count); }
inline double output_pixels(const Window& window) {
  return real(window[1].output) * real(window[2].output);
}
inline double input_pixels(const Window& window) {
  return real(window[0].kernel) * real(window[1].input) * real(window[2].input);
}

}  // namespace swath::ops
