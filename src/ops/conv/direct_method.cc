// Direct convolution with one output channel to a lane. A depthwise layer reads its input in place,
// and so do groups that fill a vector exactly. Any other first spreads each of a group's inputs
// across the lanes of that group's outputs.
#include <cstring>

#include "base/memory.h"
#include "kernels/depthwise/depthwise.h"
#include "ops/conv/method.h"
#include "ops/gemm/epilogue.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::DepthwiseFamily;
using kernels::DepthwiseTap;

DepthwiseFamily::Problem problem_of(const FilterSpec& filter) {
  const WindowAxis& width = filter.window[2];
  const int64_t group = filter.group_inputs() == filter.group_outputs() ? filter.group_inputs() : 0;
  return {width.kernel, width.stride, width.dilation, filter.outputs(), group};
}

DepthwiseFamily::Function select_depthwise(const FilterSpec& filter) {
  return filter.paired
             ? kernels::select<kernels::HalfDepthwiseFamily>(filter.context, problem_of(filter))
                   .function()
             : kernels::select<DepthwiseFamily>(filter.context, problem_of(filter)).function();
}

class DirectMethod final : public Method {
 public:
  explicit DirectMethod(const FilterSpec& filter)
      : filter_(filter),
        kernel_(select_depthwise(filter)),
        epilogue_(filter.context, filter.activation),
        lanes_(kernel_.lanes),
        spreads_(!filter.is_depthwise() && !kernel_.takes_groups),
        weights_({DType::kFloat32,
                  {ceil_div(filter.outputs(), lanes_), 1 + filter.group_inputs() * filter.taps(),
                   lanes_}}) {
    pack();
  }

  // A unit is a vector of channels. The last one also has those that are left over.
  int64_t units() const override { return std::max<int64_t>(1, filter_.outputs() / lanes_); }
  Interval output_channels(Interval range) const override {
    return {range.begin * lanes_, range.end == units() ? filter_.outputs() : range.end * lanes_};
  }
  Interval input_channels(Interval range) const override {
    const Interval outputs = output_channels(range);
    return {outputs.begin / filter_.group_outputs() * filter_.group_inputs(),
            ceil_div(outputs.end, filter_.group_outputs()) * filter_.group_inputs()};
  }

  Blocking blocking(const Window& window, bool planar) const override {
    const CacheSizes& caches = filter_.context.state().caches;
    const double cycles = estimate_direct(filter_, window).cycles;
    Blocking blocking{.column_step = 8, .least_rows = 16, .cycles = cycles};
    const double vector_bytes = real(lanes_) * sizeof(float);
    // For one unit of one output pixel.
    const double bytes =
        vector_bytes * (1 + real((spreads_ ? filter_.group_inputs() : 1) * window[0].kernel) *
                                real(window[1].stride) * real(window[2].stride));
    const auto fitting = [](double count) { return static_cast<int64_t>(std::max(1.0, count)); };
    if (planar || spreads_) {
      // Tiles are copied, and a tall one copies the fewest rows twice.
      blocking.most_pixels = fitting(real(caches.l2) / 4 / bytes);
      blocking.most_units = fitting(4 * real(caches.l1) / bytes / output_pixels(window));
    } else {
      blocking.most_pixels = fitting(real(caches.l2) * 4 / bytes / real(units()));
      blocking.most_units = units();
      // Cutting by rows keeps each thread on the pixels that it made in the layer before.
      blocking.cycles_per_unit_part = cycles / 4;
    }
    blocking.most_pixels = std::max<int64_t>(blocking.most_pixels, 128);
    return blocking;
  }

  int64_t scratch_bytes(const Window& largest, int64_t most_units) const override {
    return layout(largest, (most_units + 1) * lanes_).bytes;
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const auto& [depth, height, width] = tile.window;
    const int64_t channels = output_channels(tile.units).size();
    const Layout slots = layout(tile.window, round_up(channels, lanes_));
    const Pixels<const float> x = spreads_ ? spread(tile, slots, scratch) : tile.x;
    DepthwiseTap* taps = slots.taps.in(scratch);
    kernels::DepthwiseRow row{
        .x = x.data,
        .x_pixel_stride = x.strides[2],
        .input_width = width.input,
        .output_width = width.output,
        .kernel = width.kernel,
        .stride = width.stride,
        .dilation = width.dilation,
        .pad_before = width.pad_before,
        .weights = weights_.data<float>() + tile.units.begin * weights_.strides()[0],
        .weights_per_vector = weights_.strides()[0],
        .channels = channels,
        .group = filter_.group_inputs(),
        .addend_pixel_stride = tile.addend.strides[2],
        .y_pixel_stride = tile.y.strides[2],
        .low = epilogue_.low(),
        .high = epilogue_.high()};
    const Interval planes = depth.taps_inside(0);
    for (int64_t h = 0; h < height.output; ++h) {
      const Interval lines = height.taps_inside(h);
      size_t count = 0;
      for (int64_t input = 0; input < filter_.group_inputs(); ++input) {
        for (int64_t kd = planes.begin; kd < planes.end; ++kd) {
          for (int64_t kh = lines.begin; kh < lines.end; ++kh) {
            taps[count++] = {
                ((spreads_ ? input * depth.input : 0) + depth.start(0) + kd * depth.dilation) *
                        x.strides[0] +
                    (height.start(h) + kh * height.dilation) * x.strides[1],
                (1 + ((input * depth.kernel + kd) * height.kernel + kh) * width.kernel) * lanes_,
                static_cast<int32_t>(input)};
          }
        }
      }
      row.taps = {taps, count};
      row.y = tile.y.at(0, h, 0);
      if (tile.addend.data != nullptr) row.addend = tile.addend.at(0, h, 0);
      kernel_.convolve(row);
      epilogue_.finish(row.y, width.output, channels, row.y_pixel_stride);
    }
  }

  std::string explain() const override {
    return (filter_.paired
                ? kernels::explain<kernels::HalfDepthwiseFamily>
                : kernels::explain<DepthwiseFamily>)(filter_.context, problem_of(filter_));
  }

 private:
  struct Layout {
    ScratchLayout::Slot<DepthwiseTap> taps;
    ScratchLayout::Slot<int32_t> sources;
    ScratchLayout::Slot<float> spread;
    int64_t bytes = 0;
  };

  Layout layout(const Window& window, int64_t padded_channels) const {
    ScratchLayout scratch;
    Layout slots;
    slots.taps =
        scratch.add<DepthwiseTap>(filter_.group_inputs() * window[0].kernel * window[1].kernel);
    if (spreads_) {
      slots.sources = scratch.add<int32_t>(padded_channels);
      slots.spread =
          scratch.add<float>(product({filter_.group_inputs(), window[0].input, window[1].input,
                                      window[2].input, padded_channels}));
    }
    slots.bytes = scratch.bytes();
    return slots;
  }

  void pack() {
    const int64_t channels = filter_.outputs();
    const int64_t per_channel = weights_.shape()[1] - 1;
    const DenseInput dense(filter_.context, filter_.weights, DType::kFloat32);
    const Tensor bias = padded_bias(filter_, filter_.group_outputs());
    float* to = weights_.data<float>();
    std::memset(to, 0, weights_.info().bytes());
    for (int64_t next = 0; next < channels; next += lanes_, to += weights_.strides()[0]) {
      const int64_t first = std::max<int64_t>(0, std::min(next, channels - lanes_));
      for (int64_t lane = 0; lane < std::min(lanes_, channels); ++lane) {
        const float* from = dense.view().data<float>() + (first + lane) * per_channel;
        to[lane] = bias.data<float>()[first + lane];
        for (int64_t i = 0; i < per_channel; ++i) to[(1 + i) * lanes_ + lane] = from[i];
      }
    }
  }

  // One copy of the tile's input for each input of a group, stacked along the depth.
  Pixels<const float> spread(const ConvTile& tile, const Layout& slots, std::byte* scratch) const {
    const auto& [depth, height, width] = tile.window;
    const Interval outputs = output_channels(tile.units);
    const Interval inputs = input_channels(tile.units);
    const int64_t padded = round_up(outputs.size(), lanes_);
    int32_t* sources = slots.sources.in(scratch);
    for (int64_t i = 0; i < padded; ++i) {
      const int64_t group = std::min(outputs.begin + i, outputs.end - 1) / filter_.group_outputs();
      sources[i] = static_cast<int32_t>(group * filter_.group_inputs() - inputs.begin);
    }
    const Pixels<float> to{slots.spread.in(scratch),
                           {height.input * width.input * padded, width.input * padded, padded}};
    for (int64_t d = 0; d < depth.input; ++d) {
      for (int64_t h = 0; h < height.input; ++h) {
        for (int64_t input = 0; input < filter_.group_inputs(); ++input) {
          kernel_.spread({tile.x.at(d, h, 0) + input, tile.x.strides[2], inputs.size() - input,
                          to.at(input * depth.input + d, h, 0), width.input,
                          std::span(sources, padded)});
        }
      }
    }
    return {to.data, to.strides};
  }

  const FilterSpec& filter_;
  DepthwiseFamily::Function kernel_;
  Epilogue epilogue_;
  int64_t lanes_;
  bool spreads_;
  Tensor weights_;
};

}  // namespace

MethodCost estimate_direct(const FilterSpec& filter, const Window& window) {
  constexpr double kCyclesPerTap = 0.75;
  constexpr double kCyclesToMoveAVector = 2;
  const DepthwiseFamily::Function kernel = select_depthwise(filter);
  const int64_t lanes = kernel.lanes;
  const double vectors = real(ceil_div(filter.outputs(), lanes));
  const double depth = real(filter.taps() * filter.group_inputs());
  double cycles = output_pixels(window) * (depth * kCyclesPerTap + kCyclesToMoveAVector);
  if (!filter.is_depthwise() && !kernel.takes_groups) {
    // Inputs that are further apart than a vector are spread one lane at a time.
    const bool near = filter.group_inputs() <= filter.group_outputs() && filter.inputs() >= lanes;
    cycles += input_pixels(window) * real(filter.group_inputs()) *
              (near ? kCyclesToMoveAVector : real(lanes));
  }
  return {cycles * vectors, depth * vectors * real(lanes) * sizeof(float)};
}

std::unique_ptr<Method> make_direct(const FilterSpec& filter) {
  return std::make_unique<DirectMethod>(filter);
}

}  // namespace swath::ops
