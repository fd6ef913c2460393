// Direct convolution with one output channel to a lane. A depthwise layer reads its input in place,
// and so do groups that fill a vector exactly. Any other first spreads each of a group's inputs
// across the lanes of that group's outputs.
#include <cstring>

#include "base/memory.h"
#include "kernels/depthwise/depthwise.h"
#include "ops/conv/filter.h"
#include "ops/gemm/epilogue.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::DepthwiseFamily;
using kernels::DepthwiseTap;

DepthwiseFamily::Problem depthwise_problem(const Filter& filter, DType dtype) {
  const WindowAxis& width = filter.window[2];
  const int64_t group = filter.group_inputs == filter.group_outputs ? filter.group_inputs : 0;
  return {dtype, width.kernel, width.stride, filter.outputs(), group};
}

int64_t spacing(const WindowAxis& axis) { return axis.kernel > 1 ? axis.dilation : 1; }

// For each vector of output channels, a vector for each of their weights.
struct WeightVectors : PackedForm {
  WeightVectors(const Filter& filter, DType dtype, int64_t lanes, const TensorView& tensor)
      : values({dtype,
                {ceil_div(filter.outputs(), lanes), filter.group_inputs * filter.taps(), lanes}}) {
    const int64_t channels = filter.outputs(), count = std::min(lanes, channels);
    const DenseInput dense(filter.context, filter.view.of(tensor), DType::kFloat32);
    const TensorView by_weight =
        transposed(reshaped(dense.view(), {channels, values.shape()[1]}), {1, 0});
    std::memset(values.data(), 0, values.info().bytes());
    for (int64_t i = 0; i < values.shape()[0]; ++i) {
      copy_here(filter.context, sliced(by_weight, 1, std::min(i * lanes, channels - count), count),
                sliced(selected<MutableView>(values, 0, i), 1, 0, count));
    }
  }

  Tensor values;
};

class DirectMethod final : public Method {
 public:
  DirectMethod(const Filter& filter, DType dtype)
      : filter_(filter),
        problem_(depthwise_problem(filter, dtype)),
        kernel_(kernels::select<DepthwiseFamily>(filter.context, problem_).function()),
        epilogue_(filter.context, filter.activation, dtype),
        lanes_(kernel_.lanes),
        spreads_(!filter.is_depthwise() && !kernel_.takes_groups),
        terms_(filter.terms.as(filter.context, dtype)),
        weights_(filter.weights->packed<WeightVectors>(
            filter.context, filter.format("direct", dtype, {lanes_}), [&](const Tensor& tensor) {
              return std::make_shared<const WeightVectors>(filter, dtype, lanes_, tensor);
            })) {}

  MethodNeeds needs() const override { return {problem_.dtype, problem_.dtype}; }
  // A unit is a vector of channels. The last one also has those that are left over.
  int64_t units() const override { return std::max<int64_t>(1, filter_.outputs() / lanes_); }
  Interval output_channels(Interval range) const override {
    return {range.begin * lanes_, range.end == units() ? filter_.outputs() : range.end * lanes_};
  }
  Interval input_channels(Interval range) const override {
    const Interval outputs = output_channels(range);
    return {outputs.begin / filter_.group_outputs * filter_.group_inputs,
            ceil_div(outputs.end, filter_.group_outputs) * filter_.group_inputs};
  }

  Blocking blocking(const Window& window, bool planar) const override {
    const CacheSizes& caches = filter_.context.state().caches;
    const double cycles = estimate_direct(filter_, window, problem_.dtype).cycles;
    Blocking blocking{.column_step = 8, .least_rows = 16, .cycles = cycles};
    const double vector_bytes = real(lanes_ * size_of(problem_.dtype));
    // For one unit of one output pixel.
    const double bytes =
        vector_bytes * (1 + real((spreads_ ? filter_.group_inputs : 1) * window[0].kernel) *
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

  // Outputs that are `dilation` apart read inputs that are as far apart. So a dilated layer is a
  // plain one on each such phase of its columns, and its rows are paired within their phases.
  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const auto& [depth, height, width] = tile.window;
    const Interval outputs = output_channels(tile.units);
    const int64_t channels = outputs.size(), per_vector = weights_->values.strides()[0];
    const Layout slots = layout(tile.window, round_up(channels, lanes_));
    const InputPixels x = spreads_ ? spread(tile, slots, scratch) : tile.x;
    const int64_t across = spacing(width), down = spacing(height);
    kernels::DepthwiseRows rows{.x = x.data,
                                .x_pixel_stride = across * x.strides[2],
                                .kernel = width.kernel,
                                .stride = width.stride,
                                .weights = static_cast<const std::byte*>(weights_->values.data()) +
                                           tile.units.begin * per_vector * x.size,
                                .weights_per_vector = per_vector,
                                .channels = channels,
                                .group = filter_.group_inputs,
                                .scales = terms_.scales_at(outputs.begin),
                                .bias = terms_.bias_at(outputs.begin),
                                .addend_row_stride = down * tile.addend.strides[1],
                                .addend_pixel_stride = across * tile.addend.strides[2],
                                .y_row_stride = down * tile.y.strides[1],
                                .y_pixel_stride = across * tile.y.strides[2],
                                .low = epilogue_.low(),
                                .high = epilogue_.high()};
    for (int64_t column = 0; column < std::min(across, width.output); ++column) {
      const int64_t first_input = floor_mod(width.start(column), across);
      rows.pad_before = -floor_div(width.start(column), across);
      rows.input_width = ceil_div(std::max<int64_t>(0, width.input - first_input), across);
      rows.output_width = ceil_div(width.output - column, across);
      for (int64_t phase = 0; phase < std::min(down, height.output); ++phase) {
        for (int64_t h = phase; h < height.output; h += 2 * down) {
          list_taps(tile.window, x, h, first_input, slots.taps.in(scratch), rows);
          rows.y = tile.y.at(0, h, column);
          rows.addend = tile.addend.at(0, h, column);
          kernel_.convolve(rows);
          for (int64_t i = 0; i < rows.count; ++i) {
            epilogue_.finish(tile.y.at(0, h + i * down, column), rows.output_width, channels,
                             rows.y_pixel_stride);
          }
        }
      }
    }
  }

  std::string explain() const override {
    return kernels::explain<DepthwiseFamily>(filter_.context, problem_);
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
        scratch.add<DepthwiseTap>(2 * filter_.group_inputs * window[0].kernel * window[1].kernel);
    if (spreads_) {
      slots.sources = scratch.add<int32_t>(padded_channels);
      slots.spread =
          scratch.add<float>(product({filter_.group_inputs, window[0].input, window[1].input,
                                      window[2].input, padded_channels}));
    }
    slots.bytes = scratch.bytes();
    return slots;
  }

  // For the output row `h`, and the next of its phase if there is one.
  void list_taps(const Window& window, const InputPixels& x, int64_t h, int64_t first_column,
                 DepthwiseTap* to, kernels::DepthwiseRows& rows) const {
    const auto& [depth, height, width] = window;
    const Interval planes = depth.taps_inside(0);
    std::array<Interval, 2> lines{};
    rows.count = h + spacing(height) < height.output ? 2 : 1;
    for (int64_t i = 0; i < rows.count; ++i, h += spacing(height)) {
      lines[i] = height.taps_inside(h);
      const DepthwiseTap* first = to;
      for (int64_t input = 0; input < filter_.group_inputs; ++input) {
        for (int64_t kd = planes.begin; kd < planes.end; ++kd) {
          const int64_t plane =
              (spreads_ ? input * depth.input : 0) + depth.start(0) + kd * depth.dilation;
          for (int64_t kh = lines[i].begin; kh < lines[i].end; ++kh) {
            *to++ = {plane * x.strides[0] +
                         (height.start(h) + kh * height.dilation) * x.strides[1] +
                         first_column * x.strides[2],
                     ((input * depth.kernel + kd) * height.kernel + kh) * width.kernel * lanes_,
                     static_cast<int32_t>(input)};
          }
        }
      }
      rows.taps[i] = {first, to};
    }
    const bool shares = filter_.group_inputs == 1 && planes.size() == 1;
    rows.shared_taps = shares ? std::clamp<int64_t>(lines[0].end - lines[1].begin - height.stride,
                                                    0, std::min(lines[0].size(), lines[1].size()))
                              : 0;
  }

  // One copy of the tile's input for each input of a group, stacked along the depth.
  InputPixels spread(const ConvTile& tile, const Layout& slots, std::byte* scratch) const {
    const auto& [depth, height, width] = tile.window;
    const Interval outputs = output_channels(tile.units);
    const Interval inputs = input_channels(tile.units);
    const int64_t padded = round_up(outputs.size(), lanes_);
    int32_t* sources = slots.sources.in(scratch);
    for (int64_t i = 0; i < padded; ++i) {
      const int64_t group = std::min(outputs.begin + i, outputs.end - 1) / filter_.group_outputs;
      sources[i] = static_cast<int32_t>(group * filter_.group_inputs - inputs.begin);
    }
    const OutputPixels to{reinterpret_cast<std::byte*>(slots.spread.in(scratch)),
                          {height.input * width.input * padded, width.input * padded, padded},
                          sizeof(float)};
    for (int64_t d = 0; d < depth.input; ++d) {
      for (int64_t h = 0; h < height.input; ++h) {
        for (int64_t input = 0; input < filter_.group_inputs; ++input) {
          kernel_.spread({reinterpret_cast<const float*>(tile.x.at(d, h, 0, input)),
                          tile.x.strides[2], inputs.size() - input,
                          reinterpret_cast<float*>(to.at(input * depth.input + d, h, 0)),
                          width.input, std::span(sources, padded)});
        }
      }
    }
    return {to.data, to.strides, to.size};
  }

  Filter filter_;
  DepthwiseFamily::Problem problem_;
  DepthwiseFamily::Function kernel_;
  Epilogue epilogue_;
  int64_t lanes_;
  bool spreads_;
  ChannelTerms terms_;
  std::shared_ptr<const WeightVectors> weights_;
};

}  // namespace

MethodCost estimate_direct(const Filter& filter, const Window& window, DType operands) {
  const CoreCosts costs = costs_of(filter.context);
  const DepthwiseFamily::Function kernel =
      kernels::select<DepthwiseFamily>(filter.context, depthwise_problem(filter, operands))
          .function();
  const int64_t lanes = kernel.lanes;
  const double vectors = real(ceil_div(filter.outputs(), lanes));
  const double depth = real(filter.taps() * filter.group_inputs);
  double cycles = output_pixels(window) * (depth * costs.depthwise_tap + costs.move_a_vector);
  if (!filter.is_depthwise() && !kernel.takes_groups) {
    // Inputs that are further apart than a vector are spread one lane at a time.
    const bool near = filter.group_inputs <= filter.group_outputs && filter.inputs() >= lanes;
    cycles += input_pixels(window) * real(filter.group_inputs) *
              (near ? costs.move_a_vector : real(lanes));
  }
  return {cycles * vectors, depth * vectors * real(lanes * size_of(operands))};
}

std::shared_ptr<const Method> make_direct(const Filter& filter, DType operands) {
  return std::make_shared<const DirectMethod>(filter, operands);
}

}  // namespace swath::ops
