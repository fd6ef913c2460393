#include "swath/grid_sample.h"

#include <cmath>
#include <cstring>

#include "base/built_types.h"
#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "image/geometry/coordinates.h"
#include "image/geometry/sampler.h"
#include "image/image.h"
#include "image/rounding.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

constexpr const char* kOp = "grid_sample";
constexpr int kMostAxes = 3;
// In a batch of images up to this size, each is fetched whole while the one before is sampled.
constexpr int64_t kSmallImageBytes = 4096;

// From a grid's [-1, 1] to the pixels of one axis.
template <class T>
class ToPixels {
 public:
  ToPixels(int64_t length, bool align_corners)
      : scale_(static_cast<T>(align_corners ? length - 1 : length) / 2),
        shift_(align_corners ? 0 : 0.5) {}

  T operator()(T coordinate) const { return (coordinate + 1) * scale_ - shift_; }

 private:
  T scale_, shift_;
};

// Puts the channels of a shape in `layout` last.
Dims channels_last(Layout layout, int rank) {
  return layout == Layout::kNCHW ? channels_last_order(rank) : row_major_order(rank);
}

TensorInfo check_grid_sample(const TensorInfo& x, const TensorInfo& grid,
                             const GridSampleOptions& options) {
  using enum DType;
  const int rank = x.shape.rank();
  require(rank >= 3 && rank <= 2 + kMostAxes, kOp, ": x is ", x,
          "; it must have a batch, channels and one to three spatial axes");
  require(
      grid.shape.rank() == rank && grid.shape[0] == x.shape[0] && grid.shape[rank - 1] == rank - 2,
      kOp, ": grid is ", grid, "; for x of ", x, " it must have ", rank,
      " axes, the first of length ", x.shape[0], " and the last of length ", rank - 2);
  require_dtype(kOp, "grid", grid.dtype, {kFloat16, kBFloat16, kFloat32, kFloat64});
  require_built(kOp, "x", x.dtype);
  require(is_float(x.dtype) || options.interpolation == Interpolation::kNearest, kOp, ": x is ", x,
          "; only floats take the interpolation '", options.interpolation, "'");
  require_addressable(x.shape);
  require_addressable(grid.shape);

  const Dims order = channels_last(options.layout, rank);
  Shape shape = grid.shape;
  shape[rank - 1] = x.shape[order[rank - 1]];
  require_addressable(shape);
  const TensorInfo y{x.dtype, permuted(shape, inverse_order(order))};
  require(x.elements() > 0 || y.elements() == 0, kOp, ": x is ", x, ", which has no pixels");
  return y;
}

bool suits_remap(const TensorInfo& x) { return x.shape.rank() == 4 && ops::fits_float32(x.dtype); }

// The remap kernels read float16 as it is, but not bfloat16.
DType working_type(const TensorInfo& x) {
  if (suits_remap(x) && x.dtype == DType::kFloat16) return x.dtype;
  if (ops::fits_float32(x.dtype)) return DType::kFloat32;
  return x.dtype;
}

// All three are dense, with channels last.
struct Operands {
  TensorView x, grid;
  MutableView y;

  int64_t batch() const { return y.shape()[0]; }
  int64_t channels() const { return y.shape()[y.rank() - 1]; }
  int64_t points() const { return product(y.shape(), 1, y.rank() - 1); }
};

void sample_images(const Context& context, const GridSampleOptions& options, const Operands& io) {
  const RemapOptions remap{options.interpolation, options.border};
  const image::SamplerPlan plan(context, selected(io.x, 0, 0), remap, {});
  const ToPixels<float> to_x(plan.size.width, options.align_corners);
  const ToPixels<float> to_y(plan.size.height, options.align_corners);
  const int64_t points = io.points();
  const int64_t spans = ceil_div(points, plan.span);
  const int64_t item_bytes = plan.size.height * plan.row_stride;
  const auto task = [&](Interval range, std::byte* scratch) {
    image::Sampler sampler(plan, nullptr, scratch);
    for (int64_t span = range.begin; span < range.end; ++span) {
      const int64_t item = span / spans;
      const int64_t count = std::min(plan.span, points - span % spans * plan.span);
      const int64_t first = item * points + span % spans * plan.span;
      const float* from = io.grid.data<float>() + 2 * first;
      for (int64_t i = 0; i < count; ++i) {
        sampler.x()[i] = to_x(from[2 * i]);
        sampler.y()[i] = to_y(from[2 * i + 1]);
      }
      const auto* source = static_cast<const std::byte*>(io.x.data()) + item * item_bytes;
      if (item_bytes <= kSmallImageBytes) image::prefetch_bytes(source + item_bytes, item_bytes);
      sampler.set_source(source);
      sampler.sample(sampler.padded(count), count,
                     static_cast<std::byte*>(io.y.data()) + first * plan.pixel_bytes);
    }
  };
  parallel_ranges(context, io.batch() * spans, plan.pixel_cycles() * std::min(plan.span, points),
                  {.scratch_bytes = plan.scratch.bytes()}, task);
}

// The pixels that one point reads, and how much each counts. Those that count for nothing are
// left out, so a whole coordinate reads one pixel, as in the remap kernels.
class PointTaps {
 public:
  struct Tap {
    int64_t pixel;
    double weight;
  };

  PointTaps() { taps_[0] = {0, 1}; }

  // Axes come outermost first.
  void add_axis(double coordinate, int64_t length, const GridSampleOptions& options) {
    Tap along[4];
    int count = 0;
    const auto add = [&](int64_t index, double weight) __attribute__((always_inline)) {
      index = border_index(index, length, options.border);
      if (index != kNoPixel && weight != 0) along[count++] = {index, weight};
    };
    if (!(std::abs(coordinate) < 0x1p51)) {
      if (image::has_place(coordinate, options.border)) {
        add(image::distant_index(coordinate, length, options.border), 1);
      }
    } else if (options.interpolation == Interpolation::kNearest) {
      add(static_cast<int64_t>(image::round_small(coordinate)), 1);
    } else {
      const int64_t left = image::whole_below(coordinate);
      const double t = coordinate - static_cast<double>(left);
      const double u = 1 - t;
      if (options.interpolation == Interpolation::kLinear) {
        add(left, u);
        add(left + 1, t);
      } else {
        add(left - 1, -0.75 * t * u * u);
        add(left, (1.25 * t - 2.25) * t * t + 1);
        add(left + 1, (1.25 * u - 2.25) * u * u + 1);
        add(left + 2, -0.75 * t * t * u);
      }
    }
    for (int i = count_ - 1; i >= 0; --i) {
      const Tap outer = taps_[i];
      for (int k = 0; k < count; ++k) {
        taps_[i * count + k] = {outer.pixel * length + along[k].pixel,
                                outer.weight * along[k].weight};
      }
    }
    count_ *= count;
  }

  std::span<const Tap> all() const { return {taps_, static_cast<size_t>(count_)}; }

 private:
  Tap taps_[1 << 2 * kMostAxes];
  int count_ = 1;
};

template <int kChannels, class T>
void blend_channels(std::span<const PointTaps::Tap> taps, const T* image, int64_t pitch, T* to) {
  T sums[kChannels] = {};
  for (const auto [pixel, weight] : taps) {
    const T* from = image + pixel * pitch;
    for (int c = 0; c < kChannels; ++c) sums[c] += static_cast<T>(weight) * from[c];
  }
  std::copy_n(sums, kChannels, to);
}

template <class T>
void blend(std::span<const PointTaps::Tap> taps, const T* image, int64_t channels, T* to) {
  int64_t c = 0;
  for (; c + 4 <= channels; c += 4) blend_channels<4>(taps, image + c, channels, to + c);
  for (; c < channels; ++c) blend_channels<1>(taps, image + c, channels, to + c);
}

// Lines, volumes and the types that the remap kernels lack. The grid is float64.
void sample_points(const Context& context, const GridSampleOptions& options, const Operands& io) {
  const int axes = io.x.rank() - 2;
  const int64_t channels = io.channels();
  const int64_t points = io.points();
  const int64_t pixel_bytes = channels * size_of(io.x.dtype());
  const int64_t item_bytes = io.x.info().bytes() / io.batch();
  const double cycles = (1 << axes) * (8.0 + static_cast<double>(channels) / 2);
  parallel_ranges(context, io.batch() * points, cycles, [&](Interval range) {
    for (int64_t point = range.begin; point < range.end; ++point) {
      const double* place = io.grid.data<double>() + point * axes;
      PointTaps taps;
      for (int axis = 0; axis < axes; ++axis) {
        const int64_t length = io.x.shape()[1 + axis];
        taps.add_axis(ToPixels<double>(length, options.align_corners)(place[axes - 1 - axis]),
                      length, options);
      }
      const auto* from = static_cast<const std::byte*>(io.x.data()) + point / points * item_bytes;
      auto* to = static_cast<std::byte*>(io.y.data()) + point * pixel_bytes;
      if (taps.all().empty()) {
        std::memset(to, 0, pixel_bytes);
      } else if (options.interpolation == Interpolation::kNearest) {
        std::memcpy(to, from + taps.all()[0].pixel * pixel_bytes, pixel_bytes);
      } else if (io.x.dtype() == DType::kFloat32) {
        blend(taps.all(), reinterpret_cast<const float*>(from), channels,
              reinterpret_cast<float*>(to));
      } else {
        blend(taps.all(), reinterpret_cast<const double*>(from), channels,
              reinterpret_cast<double*>(to));
      }
    }
  });
}

}  // namespace

GridSample::GridSample(Context context, const GridSampleOptions& options)
    : context_(std::move(context)), options_(options) {
  using enum Interpolation;
  image::require_option(kOp, options.interpolation, {kNearest, kLinear, kCubic});
  image::require_outer_border(kOp, options.border);
}

Result<TensorInfo> GridSample::validate(const TensorInfo& x, const TensorInfo& grid) const {
  return attempt([&] { return check_grid_sample(x, grid, options_); });
}

void GridSample::run(const TensorView& x, const TensorView& grid, const MutableView& y) const {
  require_output(kOp, y, check_grid_sample(x.info(), grid.info(), options_));
  require_apart(kOp, x, y);
  require_apart(kOp, grid, y);
  if (y.elements() == 0) return;
  const bool images = suits_remap(x.info());
  const DType dtype = working_type(x.info());
  const Dims order = channels_last(options_.layout, x.rank());
  const ops::DenseInput source(context_, transposed(x, order), dtype);
  const ops::DenseInput places(context_, grid, images ? DType::kFloat32 : DType::kFloat64);
  const ops::DenseOutput result(context_, transposed(y, order), dtype);
  const auto sample = images ? sample_images : sample_points;
  sample(context_, options_, {source.view(), places.view(), result.view()});
  result.finish();
}

std::string GridSample::explain(const TensorInfo& x, const TensorInfo& grid) const {
  check_grid_sample(x, grid, options_);
  if (!suits_remap(x)) {
    return "grid_sample.points\n  not remap.*: needs two spatial axes and floats of up to 32 "
           "bits\n";
  }
  const Shape shape = permuted(x.shape, channels_last(options_.layout, 4));
  return kernels::explain<kernels::RemapFamily>(
      context_,
      image::sampling_of({working_type(x), without_axis(shape, 0)}, options_.interpolation));
}

}  // namespace swath
