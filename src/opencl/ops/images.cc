#include "image/color/color_converter.h"
#include "image/geometry/sampler.h"
#include "image/image.h"
#include "image/preprocess/placement.h"
#include "image/preprocess/tensor_writer.h"
#include "image/resize/resizer.h"
#include "opencl/ops/ops.h"
#include "opencl/ops/tap_tables.h"

namespace swath::opencl {
namespace {

using enum PixelFormat;

// Of an HWC view: column, row and channel.
Argument image_strides(const View& image) { return int4(permuted(image.strides(), {1, 0, 2})); }

// Luma and its chromas in the order in which they are stored, each as HW.
std::array<View, 3> yuv_planes(PixelFormat format, std::span<const View> given, Size size) {
  const auto every = [](const View& view, int64_t step, int64_t first) {
    const View hwc = image::as_hwc(view);
    if (hwc.shape()[2] == 1)
      return selected(sliced(hwc, 1, first, hwc.shape()[1] / step, step), 2, 0);
    return selected(sliced(hwc, 1, first / 2, hwc.shape()[1] * 2 / step, step / 2), 2, first % 2);
  };
  if (image::is_422(format)) {
    const int luma = format == kYuyv ? 0 : 1;
    return {every(given[0], 2, luma), every(given[0], 4, 1 - luma), every(given[0], 4, 3 - luma)};
  }
  const auto plane = [&](size_t i) { return selected(image::as_hwc(given[i]), 2, 0); };
  if (given.size() == 3) return {plane(0), plane(1), plane(2)};
  const View luma = sliced(plane(0), 0, 0, size.height);
  const View rest = given.size() == 2
                        ? given[1]
                        : sliced(plane(0), 0, size.height, plane(0).shape()[0] - size.height);
  if (!image::has_three_planes(format)) return {luma, every(rest, 2, 0), every(rest, 2, 1)};
  const int64_t halving = format == kI420 ? 2 : 1;
  const Shape both{2, size.height / halving, size.width / halving};
  const std::optional<Strides> strides = strides_for_reshape(rest, both);
  require(strides.has_value(), "on a device, an i420 frame in one tensor must be dense");
  const View chromas = reframed(rest, both, *strides);
  return {luma, selected(chromas, 0, 0), selected(chromas, 0, 1)};
}

// The target's channels, in its order.
std::array<View, 3> packed_planes(PixelFormat source, PixelFormat target, const View& given) {
  const auto channel = [&](int c) {
    return selected(image::as_hwc(given), 2, image::source_channel(source, target, c));
  };
  return {channel(0), channel(1), channel(2)};
}

// FRAME_PARAMETERS of preprocess.cl.
Arguments frame_arguments(const Context& context, const PreprocessOptions& options,
                          std::span<const View> given, Size size) {
  const PixelFormat format = options.source;
  Arguments arguments{};
  for (const View& plane : image::is_yuv(format)
                               ? yuv_planes(format, given, size)
                               : packed_planes(format, options.target, given[0])) {
    arguments.add({plane, int2({plane.strides()[1], plane.strides()[0]})});
  }
  const kernels::YuvGains gains =
      image::ColorConverter(context, format, options.target, DType::kUInt8, options.color).gains();
  const auto chroma = [&](int i) {
    return int4({gains.chroma[0][i], gains.chroma[1][i], gains.chroma[2][i]});
  };
  return arguments.add(
      {int2({image::is_420(format) || image::is_422(format), image::is_420(format)}),
       int2({gains.luma, gains.offset}), chroma(0), chroma(1)});
}

// The arguments of preprocess_down from `fill` on.
void add_normalization(const Context& context, const Preprocess& preprocess, const View& given_y,
                       Arguments& arguments) {
  const PreprocessOptions& options = preprocess.options();
  const image::TensorWriter writer(context, preprocess.size(), options);
  uint8_t fill[3] = {};
  image::write_fill(options.fill, DType::kUInt8, writer.channels(), fill);
  std::array<float, 4> gains{}, biases{};
  for (int64_t c = 0; c < writer.channels(); ++c) {
    gains[c] = writer.gain(c);
    biases[c] = writer.bias(c);
  }
  const View y =
      transposed(selected(ops::channels_first(given_y, options.layout), 0, 0), {1, 2, 0});
  arguments.add({int4({fill[0], fill[1], fill[2]}), Argument::bits(gains), Argument::bits(biases),
                 options.quantization.zero_point, writer.channels(), y, image_strides(y)});
}

}  // namespace

void remap(Commands& commands, const Remap& remap, const View& given, const View& given_y) {
  const View x = image::as_hwc(given), y = image::as_hwc(given_y);
  image::require_resizable("remap", "on a device, the image", remap.source_size());
  const RemapOptions& options = remap.options();
  const kernels::Sampling sampling = image::sampling_of(x.info(), options.interpolation);
  Program program = program_of(commands, "remap");
  define_tensor(program, commands.limits(), "X", x.dtype());
  program.define("SIDE", sampling.cell_side());
  program.define("ROUNDS", int{options.interpolation == Interpolation::kNearest});
  program.define("COUNTS_STEPS", int{sampling.phase() == kernels::Phase::kSteps});
  if (x.dtype() == DType::kUInt8) program.define("HIGHEST_LEVEL", 255);
  if (x.dtype() == DType::kUInt16) program.define("HIGHEST_LEVEL", 65535);

  const int64_t channels = x.shape()[2];
  const Tensor fill({x.dtype(), {channels}});
  image::write_fill(options.fill, x.dtype(), channels, fill.data());
  commands.launch(program, "remap", {y.shape()[1], y.shape()[0], ceil_div(channels, 4)},
                  {channels, x, image_strides(x), int2({x.shape()[1], x.shape()[0]}),
                   commands.constant(Tensor::copy_of(remap.map_x())),
                   commands.constant(Tensor::copy_of(remap.map_y())),
                   static_cast<int>(options.border), commands.constant(fill), y, image_strides(y)});
}

void preprocess(Commands& commands, const Preprocess& preprocess, std::span<const View> planes,
                const View& y) {
  const PreprocessOptions& options = preprocess.options();
  require(options.target != kGray || options.source == kGray, "the device has no kernel from ",
          options.source, " to gray");
  const Size size = image::check_frame("preprocess", options.source, frame_info(planes));
  const auto [down, across] = image::place_frame(size, preprocess.size(), options);
  image::ImageTaps taps =
      image::image_taps(size, {down.resized, across.resized}, down.kept(), across.kept(),
                        {options.interpolation, options.antialias});
  const std::vector<int32_t> rows = taps.down.compact();
  const bool is_fixed =
      std::max(taps.down.longest(), taps.across.longest()) <= image::kMaxFixedTaps;

  Program program = program_of(commands, "preprocess");
  define_tensor(program, commands.limits(), "X", planes[0].dtype());
  define_tensor(program, commands.limits(), "Y", y.dtype());
  program.define("IS_FIXED", int{is_fixed}).define("IS_YUV", int{image::is_yuv(options.source)});
  program.define("HAS_LENS", int{options.maps.has_value()});
  if (size_of(y.dtype()) == 1) program.define("LOWEST_LEVEL", y.dtype() == DType::kInt8 ? -128 : 0);

  const Context context({.threads = 1});
  const int64_t columns = across.covered().size();
  const View between = commands.scratch(
      {is_fixed ? DType::kInt16 : DType::kFloat32, {std::ssize(rows), columns, 4}});
  Arguments first = frame_arguments(context, options, planes, size);
  first.add({int2({size.width, size.height})});
  if (options.maps)
    first.add({commands.constant(options.maps->x), commands.constant(options.maps->y)});
  const TapTables along_rows = tap_tables(commands, taps.across, is_fixed);
  const TapTables along_columns = tap_tables(commands, taps.down, is_fixed);
  first.add({commands.constant(Tensor::copy_of(TensorView(rows.data(), {std::ssize(rows)}))),
             along_rows.spans, along_rows.weights, along_rows.longest, int{taps.saturates_between},
             between});
  commands.launch(program, "preprocess_across", {columns, std::ssize(rows), 1}, first);

  Arguments second{between,
                   int4({across.covered().begin, down.covered().begin, across.covered().end,
                         down.covered().end}),
                   along_columns.spans, along_columns.weights, along_columns.longest};
  add_normalization(context, preprocess, y, second);
  commands.launch(program, "preprocess_down",
                  {preprocess.size().width, preprocess.size().height, 1}, second);
}

FrameInfo frame_info(std::span<const View> planes) {
  FrameInfo frame(planes[0].info());
  frame.count = static_cast<int>(planes.size());
  std::ranges::transform(planes, frame.planes.begin(), &View::info);
  return frame;
}

}  // namespace swath::opencl
