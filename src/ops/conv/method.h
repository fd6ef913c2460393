// What the ways of computing a convolution have in common. A method packs the weights once, and
// then computes tiles: small convolutions on float32 pixels with adjacent channels. Layouts, types
// and threads are the business of tiling.h.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/memory.h"
#include "ops/window/window.h"
#include "swath/conv.h"

namespace swath::ops {

struct FilterSpec {
  int64_t groups() const { return weights.shape()[0]; }
  int64_t group_outputs() const { return weights.shape()[1]; }
  int64_t group_inputs() const { return ceil_div(weights.shape()[2], paired ? 2 : 1); }
  bool is_depthwise() const { return weights.shape()[1] == 1 && weights.shape()[2] == 1; }
  int64_t outputs() const { return groups() * group_outputs(); }
  int64_t inputs() const { return groups() * group_inputs(); }
  int64_t taps() const { return product(weights.shape(), 3); }

  Context context;
  // As `split_groups` gives them, with outputs before inputs.
  Tensor weights;
  std::optional<Tensor> bias;
  // Its kernel, stride and dilation.
  Window window;
  Activation activation;
  // Each float is two neighbouring channels in float16: of the pixels, of the bias, and of the
  // weights' outputs. See paired_filter.h.
  bool paired = false;
};

template <class T>
struct Pixels {
  T* at(int64_t depth, int64_t row, int64_t column) const {
    return data + depth * strides[0] + row * strides[1] + column * strides[2];
  }

  T* data = nullptr;
  std::array<int64_t, 3> strides{};
};

// y = activation(bias + x * weights + addend), at one output depth.
struct ConvTile {
  Window window;
  // Output channels are computed in units. The pixels start at these units' first channels.
  Interval units;
  Pixels<const float> x;
  // May be null, or `y` itself.
  Pixels<const float> addend;
  Pixels<float> y;
};

// How a method would like one plane of output to be cut into tiles.
struct Blocking {
  // Tiles start at multiples of these.
  int64_t row_step = 1, column_step = 1;
  // What suits the cache. An image that is too wide is cut into tiles of `least_rows`.
  int64_t most_pixels = 1, least_rows = 1, most_units = 1;
  // For the whole plane, and what is spent again for each further cut of pixels and of units.
  double cycles = 0, cycles_per_pixel_part = 0, cycles_per_unit_part = 0;
};

class Method {
 public:
  virtual ~Method() = default;

  virtual int64_t units() const = 0;
  virtual Interval output_channels(Interval units) const = 0;
  virtual Interval input_channels(Interval units) const = 0;
  // Whether `x` must have dense rows that include their padding.
  virtual bool needs_padded_rows() const { return false; }
  // `planar` says that tiles are copied from or to planes of one channel each.
  virtual Blocking blocking(const Window& window, bool planar) const = 0;
  virtual int64_t scratch_bytes(const Window& largest, int64_t most_units) const = 0;
  virtual void compute(const ConvTile& tile, std::byte* scratch) const = 0;
  virtual std::string explain() const = 0;
};

// A rough cost of one method on one plane of output. It never depends on the number of threads,
// since the choice of method affects the result's bits.
struct MethodCost {
  double cycles = 0;
  double packed_bytes = 0;
};

MethodCost estimate_direct(const FilterSpec& filter, const Window& window);
MethodCost estimate_gemm(const FilterSpec& filter, const Window& window, DType operands);
// A `late` one transforms its weights on every run, and so reads a quarter as many.
MethodCost estimate_winograd(const FilterSpec& filter, const Window& window, int tile, bool late,
                             DType operands);
bool suits_winograd(const Window& window, int64_t groups);
// Refuses a method of Winograd's that was asked for, and does not suit.
void check_winograd(std::string_view op, const Shape& weights, const ConvOptions& options);

// An odd number of cache lines, so that a Winograd tile's points fall in different cache sets.
inline int64_t point_stride(int64_t floats) {
  constexpr int64_t kLineFloats = kCacheLine / sizeof(float);
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

std::unique_ptr<Method> make_direct(const FilterSpec& filter);
std::unique_ptr<Method> make_gemm(const FilterSpec& filter, DType operands);
std::unique_ptr<Method> make_winograd(const FilterSpec& filter, int tile, bool late,
                                      DType operands);

// The bias of each group as float32, padded with zeros to `group_stride`. Zeros if there is none.
Tensor padded_bias(const FilterSpec& filter, int64_t group_stride);

inline double real(int64_t count) { return static_cast<double>(count); }
inline double output_pixels(const Window& window) {
  return real(window[1].output) * real(window[2].output);
}
inline double input_pixels(const Window& window) {
  return real(window[0].kernel) * real(window[1].input) * real(window[2].input);
}

}  // namespace swath::ops
