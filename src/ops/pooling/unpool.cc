#include "ops/pooling/unpool.h"

#include <atomic>
#include <cstring>

#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

constexpr const char* kOp = "max_unpool";

// The size that `pooled` windows cover.
Dims covered_size(const UnpoolOptions& options, const PerAxis& stride, const Shape& pooled) {
  const int axes = pooled.rank() - 2;
  const Dims kernel = ops::expand_per_axis(kOp, "kernel", options.kernel, axes, 1);
  const Dims steps = ops::expand_per_axis(kOp, "stride", stride, axes, 1);
  const Dims dilation = ops::expand_per_axis(kOp, "dilation", options.dilation, axes, 1);
  const Dims before = ops::expand_per_axis(kOp, "padding", options.padding.before, axes, 0);
  const Dims after = ops::expand_per_axis(kOp, "padding", options.padding.after, axes, 0);
  Dims size;
  for (int a = 0; a < axes; ++a) {
    int64_t length = checked_mul(pooled[2 + a], steps[a]);
    if (options.padding.mode == PaddingMode::kValid && length > 0) {
      const int64_t extent = (kernel[a] - 1) * dilation[a] + 1;
      length = checked_add(length, extent - steps[a] - before[a] - after[a]);
      require(length > 0, kOp, ": padding leaves no output on spatial axis ", a);
    }
    size.push_back(length);
  }
  return size;
}

// All three views are dense in the same order, as N, C, D, H, W.
struct Scatter {
  IndexKind kind;
  const ops::CheckedUnpooling& checked;
  TensorView x, indices;
  MutableView y;
};

// Where in its plane a 'kernel' index points, or -1.
int64_t place_of_tap(const ops::Window& window, uint32_t tap, const int64_t (&position)[3]) {
  int64_t place = 0;
  int64_t step = 1;
  for (int a = 2; a >= 0; --a) {
    const ops::WindowAxis& axis = window[a];
    const auto kernel = static_cast<uint32_t>(axis.kernel);
    const uint32_t rest = tap < kernel ? 0 : tap / kernel;
    const int64_t at = axis.start(position[a]) + (tap - rest * kernel) * axis.dilation;
    if (at < 0 || at >= axis.input) return -1;
    place += at * step;
    step *= axis.input;
    tap = rest;
  }
  return tap == 0 ? place : -1;
}

// Scatters some channels of one batch item. Stops with false at an index that is not in its own
// plane: only those let tasks write without meeting.
template <class Bits, class Index>
bool scatter_within_planes(const Scatter& s, int64_t item, Interval channels) {
  const ops::Window window = s.checked.window;
  const ops::IndexSteps steps = s.checked.steps;
  const auto plane = static_cast<uint64_t>(product(s.y.shape(), 2));
  const Shape shape = s.x.shape();
  const int64_t x_channel = s.x.strides()[1];
  const int64_t y_channel = s.y.strides()[1];
  const int64_t y_pixel = s.y.strides()[4];
  const Bits* x = static_cast<const Bits*>(s.x.data());
  const Index* indices = s.indices.data<Index>();
  Bits* y = static_cast<Bits*>(s.y.data()) + item * s.y.strides()[0];

  const auto place_of = [&](int64_t c, Index index, const int64_t(&position)[3]) -> uint64_t {
    const uint64_t own = static_cast<uint64_t>(index) - (item * steps.item + c * steps.channel);
    if constexpr (std::is_same_v<Index, uint32_t>) {
      if (steps.counts_taps) return place_of_tap(window, index, position);
      if (steps.spatial[2] > 1) return own % steps.spatial[2] == 0 ? own / steps.spatial[2] : plane;
    }
    return own;
  };
  const auto put = [&](int64_t pixel, int64_t c, const int64_t(&position)[3]) {
    const int64_t from = pixel + c * x_channel;
    const uint64_t place = place_of(c, indices[from], position);
    if (place >= plane) return false;
    std::memcpy(y + c * y_channel + place * y_pixel, x + from, sizeof(Bits));
    return true;
  };
  int64_t pixel = item * s.x.strides()[0];
  const int64_t x_pixel = s.x.strides()[4];
  for (int64_t z = 0; z < shape[2]; ++z) {
    for (int64_t row = 0; row < shape[3]; ++row) {
      // A loop over one channel would cost more than its body.
      if (channels.size() == 1) {
        for (int64_t column = 0; column < shape[4]; ++column, pixel += x_pixel) {
          if (!put(pixel, channels.begin, {z, row, column})) return false;
        }
        continue;
      }
      for (int64_t column = 0; column < shape[4]; ++column, pixel += x_pixel) {
        for (int64_t c = channels.begin; c < channels.end; ++c) {
          if (!put(pixel, c, {z, row, column})) return false;
        }
      }
    }
  }
  return true;
}

// The offset in `y` that an index names, wherever that is. Refuses one that names nothing.
int64_t offset_anywhere(const Scatter& s, int64_t index, int64_t item, int64_t channel,
                        const int64_t (&position)[3]) {
  const ops::IndexSteps& steps = s.checked.steps;
  const int64_t channels = s.y.shape()[1];
  const int64_t plane = product(s.y.shape(), 2);
  int64_t place = steps.counts_taps ? place_of_tap(s.checked.window, index, position) : index;
  int64_t count = plane;
  if (s.kind == IndexKind::kSource) count *= channels;
  if (s.kind == IndexKind::kTensor) count = s.y.elements();
  require(place >= 0 && place < count, kOp, ": the '", s.kind, "' index ", index,
          " is outside the output ", s.checked.output.shape);
  if (steps.item != 0) item = index / steps.item;
  if (steps.channel != 0) {
    channel = index / steps.channel % channels;
    place = index / steps.spatial[2] % plane;
  }
  return item * s.y.strides()[0] + channel * s.y.strides()[1] + place * s.y.strides()[4];
}

void scatter_anywhere(const Scatter& s) {
  const Shape& shape = s.x.shape();
  const int64_t pixels = product(shape, 2);
  const int64_t bytes = size_of(s.x.dtype());
  for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
    const int64_t item = plane / shape[1];
    const int64_t channel = plane % shape[1];
    for (int64_t p = 0; p < pixels; ++p) {
      const Strides& strides = s.x.strides();
      const int64_t from = item * strides[0] + channel * strides[1] + p * strides[4];
      const int64_t index = s.indices.dtype() == DType::kInt64 ? s.indices.data<int64_t>()[from]
                                                               : s.indices.data<uint32_t>()[from];
      const int64_t to =
          offset_anywhere(s, index, item, channel,
                          {p / shape[4] / shape[3], p / shape[4] % shape[3], p % shape[4]});
      std::memcpy(static_cast<std::byte*>(s.y.data()) + to * bytes,
                  static_cast<const std::byte*>(s.x.data()) + from * bytes, bytes);
    }
  }
}

void fill(const Context& context, const MutableView& dense, int byte) {
  parallel_ranges(context, dense.info().bytes(), 0.05, [&](Interval range) {
    std::memset(static_cast<std::byte*>(dense.data()) + range.begin, byte, range.size());
  });
}

// Returns false if some index leaves its plane.
bool scatter_in_parallel(const Context& context, const Scatter& s, bool interleaved) {
  bool (*scatter)(const Scatter&, int64_t, Interval) = nullptr;
  const auto bits =
      static_cast<DType>(static_cast<int>(DType::kUInt8) + __builtin_ctzll(size_of(s.x.dtype())));
  visit_dtype_among<uint8_t, uint16_t, uint32_t, uint64_t>(bits, [&]<class Bits>(Bits) {
    scatter = s.indices.dtype() == DType::kInt64 ? scatter_within_planes<Bits, int64_t>
                                                 : scatter_within_planes<Bits, uint32_t>;
  });
  // Interleaved channels go to a thread a cache line or more at a time.
  const int64_t channels = s.x.shape()[1];
  const int64_t lines = ceil_div(channels * size_of(s.x.dtype()), kCacheLine);
  const int64_t parts = interleaved ? std::min<int64_t>(lines, context.threads()) : channels;
  const double cycles = 3.0 * static_cast<double>(product(s.x.shape(), 1) / parts);
  std::atomic<bool> stayed = true;
  parallel_ranges(context, s.x.shape()[0] * parts, cycles, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end && stayed; ++i) {
      if (!scatter(s, i / parts, even_part(channels, parts, i % parts))) stayed = false;
    }
  });
  return stayed;
}

}  // namespace

ops::CheckedUnpooling ops::check_unpooling(const UnpoolOptions& options, const TensorInfo& x,
                                           const TensorInfo& indices) {
  Shape shape = channels_first_shape(kOp, x.shape, options.layout);
  const TensorInfo wanted{index_dtype(options.kind), x.shape};
  require(indices == wanted, kOp, ": indices is ", indices, "; the kind '", options.kind,
          "' needs ", wanted);
  const int lowest = x.dtype == DType::kInt8 ? -128 : 0;
  const int highest = x.dtype == DType::kInt8 ? 127 : x.dtype == DType::kUInt8 ? 255 : 0;
  require(options.zero_point >= lowest && options.zero_point <= highest, kOp, ": zero_point is ",
          options.zero_point, "; for ", x.dtype, " it must be from ", lowest, " to ", highest);

  const int axes = shape.rank() - 2;
  const PerAxis& stride = options.stride.values.rank() == 0 ? options.kernel : options.stride;
  const Dims size = options.size.values.rank() == 0
                        ? covered_size(options, stride, shape)
                        : expand_per_axis(kOp, "size", options.size, axes, 0);
  std::copy(size.begin(), size.end(), shape.begin() + 2);
  require_addressable(shape);
  const Window window =
      resolve_window(kOp, shape, {options.kernel, stride, options.dilation, options.padding, true});
  const IndexSteps steps(kOp, options.kind, options.layout, window, shape[1]);
  if (options.layout == Layout::kNHWC) shape = permuted(shape, channels_last_order(shape.rank()));
  return {{x.dtype, shape}, window, steps};
}

Result<TensorInfo> MaxUnpool::validate(const TensorInfo& x, const TensorInfo& indices) const {
  return attempt([&] { return ops::check_unpooling(options_, x, indices).output; });
}

void MaxUnpool::run(const TensorView& x, const TensorView& indices, const MutableView& y) const {
  const ops::CheckedUnpooling checked = ops::check_unpooling(options_, x.info(), indices.info());
  require_output(kOp, y, checked.output);
  require_apart(kOp, x, y);
  require_apart(kOp, indices, y);

  const MutableView destination = ops::as_ncdhw(y, options_.layout);
  const bool interleaved = destination.shape()[1] > 1 && destination.strides()[1] == 1;
  const Dims order = interleaved ? channels_last_order(5) : row_major_order(5);
  const ops::DenseInput values(context_, ops::as_ncdhw(x, options_.layout), x.dtype(), order);
  const ops::DenseInput places(context_, ops::as_ncdhw(indices, options_.layout), indices.dtype(),
                               order);
  const ops::DenseOutput output(context_, destination, y.dtype(), order);
  const Scatter scatter{options_.kind, checked, values.view(), places.view(), output.view()};
  fill(context_, scatter.y, options_.zero_point);
  // Going over everything again in order gives each element its last writer.
  if (x.elements() > 0 && !scatter_in_parallel(context_, scatter, interleaved)) {
    scatter_anywhere(scatter);
  }
  output.finish();
}

}  // namespace swath
