#include <bit>
#include <cstring>

#include "opencl/ops/ops.h"
#include "opencl/ops/packed_filter.h"

namespace swath::opencl {
namespace {

// With two slices of channels, that is 32 sums, which a phone's GPU holds in registers.
constexpr int64_t kTilePixels = 4;
constexpr int64_t kSlice = 4;
constexpr int64_t kWidestVector = 16;
constexpr int64_t kTeamItems = 128;

// One slice, or a whole vector where the device has wider ones.
int64_t vector_channels(const Limits& limits, int64_t channels) {
  return limits.vector_floats > kSlice && channels > kSlice ? 2 * kSlice : kSlice;
}

// A tile's outputs: two such vectors, if the layer has more than one can hold.
int64_t tile_channels(const Limits& limits, int64_t outputs) {
  const int64_t vector = vector_channels(limits, outputs);
  return outputs > vector ? 2 * vector : vector;
}

// What follows a layer's sums: see epilogue.cl.
struct Epilogue {
  // The program for a layer that has this epilogue, and tiles of so many channels.
  Program program(const Commands& commands, std::string_view file, int64_t channels,
                  DType x) const {
    const Limits& limits = commands.limits();
    Program program = program_of(commands, file);
    program.define("CHANNELS", channels);
    define_activation(program, activation);
    define_tensor(program, limits, "X", x);
    define_tensor(program, limits, "RESIDUAL", residual.value_or(y).dtype());
    define_tensor(program, limits, "Y", y.dtype());
    return program;
  }

  // A kernel's own arguments, followed by its EPILOGUE_PARAMETERS.
  Arguments append_to(Commands& commands, Arguments arguments) const {
    const int64_t outputs = y.shape()[1], padded = outputs + kWidestVector;
    Tensor table({DType::kFloat32, {2, padded}});
    float* const values = table.data<float>();
    std::fill_n(values, padded, 1.0F);
    std::fill_n(values + padded, padded, 0.0F);
    if (terms != nullptr && terms->scales)
      std::copy_n(terms->scales->data<float>(), outputs, values);
    if (terms != nullptr) std::copy_n(terms->bias.data<float>(), outputs, values + padded);
    const View added = residual.value_or(y);
    return arguments.add({commands.constant(table), padded, activation.alpha, activation.beta,
                          int{residual.has_value()}, added, added.strides()[1],
                          pixel_strides(added), y, y.strides()[1], pixel_strides(y)});
  }

  View y;
  const ops::ChannelTerms* terms = nullptr;
  Activation activation{};
  std::optional<View> residual{};
};

// How the items of a launch that would leave the device idle share each tile's inputs.
std::optional<Teamwork> sharing_inputs(const Limits& limits, const Range& range, int64_t inputs,
                                       int64_t tile_sums) {
  constexpr int64_t kMostTurns = 16, kLeastInputsPerTurn = 4 * kSlice;
  const int64_t turns = std::min({limits.busy_items / (range[0] * range[1] * range[2]),
                                  inputs / kLeastInputsPerTurn, kMostTurns});
  if (turns < 2 || kTeamItems * tile_sums * size_of(DType::kFloat32) > limits.local_bytes)
    return {};
  const auto depth = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(turns)));
  const int64_t height = range[1] >= 4 ? 4 : 1;
  return Teamwork{2, {kTeamItems / depth / height, height, depth}};
}

// `x` is the first group's input, and the next one's is `group_step` further on.
void multiply(Commands& commands, const ops::Window& window, const View& x, int64_t group_step,
              const View& weights, const Epilogue& epilogue) {
  const View& y = epilogue.y;
  const int64_t groups = weights.shape()[0], blocks = weights.shape()[1];
  const int64_t inputs = weights.shape()[3], channels = weights.shape()[4];
  const int64_t pixels = pixels_of(y) >= kTilePixels ? kTilePixels : 1;
  const bool is_float16 = weights.dtype() == DType::kFloat16;
  Program program = epilogue.program(commands, "product", channels, x.dtype());
  program.define("PIXELS", pixels).define("WEIGHT", is_float16 ? "half" : "float");
  program.define("IS_FLOAT16", int{is_float16})
      .define("IS_POINTWISE", int{ops::is_pointwise(window)});
  program.define("X_IS_INTERLEAVED", int{x.strides()[1] == 1});
  const Range range{blocks, ceil_div(pixels_of(y), pixels), groups};
  const auto teamwork = sharing_inputs(commands.limits(), range, inputs, pixels * channels);
  if (teamwork) program.define("TEAM_ITEMS", kTeamItems);

  Tensor zeros({x.dtype(), {inputs}});
  std::memset(zeros.data(), 0, zeros.info().bytes());
  // The kernel reads every group, which the view must say for the sake of tuning.
  const View all =
      reframed(x, with_axis(x.shape(), 0, groups), with_axis(x.strides(), 0, group_step));
  const auto [taps, stride, dilation, padding] = WindowArguments(window);
  commands.launch(program, teamwork ? "product_in_teams" : "product", range,
                  epilogue.append_to(commands, {all, x.strides()[1], group_step, pixel_strides(x),
                                                pixel_lengths(x), commands.constant(zeros), weights,
                                                inputs, y.shape()[1] / groups, taps, stride,
                                                dilation, padding, pixel_lengths(y)}),
                  teamwork);
}

void convolve_depthwise(Commands& commands, const ops::Filter& filter, const ops::Window& window,
                        const View& x, const Epilogue& epilogue) {
  constexpr int64_t kMostSharedTaps = 7;
  const View& y = epilogue.y;
  const ops::WindowAxis& across = window[2];
  const int64_t channels = vector_channels(commands.limits(), filter.outputs());
  // Outputs that are further apart would share few loads.
  const int64_t columns = across.stride <= 2 && across.output > 1 ? kTilePixels : 1;
  Program program = epilogue.program(commands, "depthwise", channels, x.dtype());
  program.define("COLUMNS", columns).define("STRIDE", columns > 1 ? across.stride : 1);
  program.define("TAPS",
                 across.dilation == 1 && across.kernel <= kMostSharedTaps ? across.kernel : 1);
  const auto [taps, stride, dilation, padding] = WindowArguments(window);
  const View weights =
      packed_weights(commands, filter, Packing::kDepthwise, channels, DType::kFloat32);
  commands.launch(
      program, "depthwise",
      {weights.shape()[1], pixels_of(y) / across.output * ceil_div(across.output, columns), 1},
      epilogue.append_to(commands,
                         {x, x.strides()[1], pixel_strides(x), pixel_lengths(x), weights,
                          filter.outputs(), taps, stride, dilation, padding, pixel_lengths(y)}));
}

int64_t winograd_tiles(const View& y) {
  return product(y.shape(), 0, 3) / y.shape()[1] * ceil_div(y.shape()[3], 4) *
         ceil_div(y.shape()[4], 4);
}

// It has a quarter of the products, but four times the weights to read, and two transforms whose
// cost does not fall with more channels. Float16 is too coarse for it.
bool winograd_pays(const ops::Filter& filter, const ops::Window& window, const View& y) {
  constexpr int64_t kLeastChannels = 32, kLeastTiles = 16;
  if (!ops::suits_winograd(window, filter.groups())) return false;
  if (filter.method != ConvMethod::kAuto) {
    return filter.method == ConvMethod::kWinograd4 || filter.method == ConvMethod::kWinograd2;
  }
  const int64_t tiles = winograd_tiles(y);
  return !filter.use.low_memory && filter.use.operands == DType::kFloat32 &&
         std::min(filter.inputs(), filter.outputs()) >= kLeastChannels && tiles >= kLeastTiles &&
         2 * tiles * kWinogradPlaces <= pixels_of(y) * filter.taps();
}

void convolve_by_winograd(Commands& commands, const ops::Filter& filter, const ops::Window& window,
                          const View& x, const Epilogue& epilogue) {
  const View& y = epilogue.y;
  const Limits& limits = commands.limits();
  const int64_t inputs = filter.inputs(), outputs = filter.outputs(), tiles = winograd_tiles(y);
  const int64_t channels = vector_channels(limits, std::min(inputs, outputs));
  const Dims order = channels_last_order(5);
  const View before =
      commands.scratch({DType::kFloat32, {kWinogradPlaces, inputs, 1, 1, tiles}}, order);
  const View after =
      commands.scratch({DType::kFloat32, {1, kWinogradPlaces * outputs, 1, 1, tiles}}, order);
  require_countable(before);
  require_countable(after);

  const Program program = epilogue.program(commands, "winograd", channels, x.dtype());
  commands.launch(program, "winograd_inputs", {ceil_div(inputs, channels), tiles, 6},
                  {x, x.strides()[1], pixel_strides(x), pixel_lengths(x), inputs,
                   WindowArguments(window).padding, pixel_lengths(y), before});
  multiply(commands, {{{}, {}, {tiles, tiles}}}, sliced(before, 0, 0, 1), before.strides()[0],
           packed_weights(commands, filter, Packing::kWinograd, tile_channels(limits, outputs),
                          DType::kFloat32),
           {after});
  commands.launch(program, "winograd_outputs", {ceil_div(outputs, channels), tiles, 4},
                  epilogue.append_to(commands, {after, outputs, pixel_lengths(y)}));
}

}  // namespace

void convolve(Commands& commands, const ops::Filter& filter, const ops::Window& window,
              const LayerViews& views) {
  const View& x = views.x;
  require_floats(x);
  const Epilogue epilogue{views.y, &filter.terms, filter.activation, views.residual};
  if (filter.is_depthwise() && filter.groups() > 1) {
    return convolve_depthwise(commands, filter, window, x, epilogue);
  }
  if (winograd_pays(filter, window, views.y)) {
    return convolve_by_winograd(commands, filter, window, x, epilogue);
  }
  const View weights =
      packed_weights(commands, filter, Packing::kProduct,
                     tile_channels(commands.limits(), filter.group_outputs), filter.use.operands);
  multiply(commands, window, sliced(x, 1, 0, filter.group_inputs),
           filter.group_inputs * x.strides()[1], weights, epilogue);
}

}  // namespace swath::opencl
