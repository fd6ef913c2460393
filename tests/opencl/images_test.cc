#include <cmath>

#include "image/color/frame.h"
#include "opencl/on_device.h"

namespace swath::test {
namespace {

// Mostly around the image, with some places on whole pixels, far away, and nowhere.
Tensor any_map(Case& c, Size size, int64_t length) {
  Tensor map = c.tensor(f32({size.height, size.width}), -4, static_cast<double>(length) + 4);
  for (float& place : std::span(map.data<float>(), map.elements())) {
    if (c.chance(0.2)) place = std::round(place * 2) / 2;
    if (c.chance(0.05)) place = c.pick({NAN, INFINITY, -INFINITY, 1e9F, -3e7F, 8388607.5F});
  }
  return map;
}

TEST(OpenClImages, RemapGivesTheCpusBytes) {
  for_each_device_case(48, [](Case& c, const Device& device) {
    const DType dtype = c.seed < 24   ? DType::kUInt8
                        : c.seed < 36 ? DType::kFloat32
                        : c.seed < 44 ? DType::kUInt16
                                      : DType::kFloat16;
    const RemapOptions options{static_cast<Interpolation>(c.seed % 4),
                               static_cast<Border>((c.seed / 4 + c.seed) % 6), 77};
    c.describe(options.interpolation, " ", options.border);
    const Size source{c.between(1, 9), c.between(1, 9)}, size{7, 11};
    Shape shape{source.height, source.width};
    if (c.chance(0.8)) shape.push_back(c.between(1, 6));
    const Tensor image = c.tensor({dtype, shape}, 0, dtype == DType::kUInt16 ? 65535 : 255);
    const Remap remap(cpu(), any_map(c, size, source.width), any_map(c, size, source.height),
                      source, options);
    const Tensor actual =
        c.sometimes_scattered(c.tensor(remap.validate(image.info()).value(), 0, 255));
    const Tensor expected = Tensor::copy_of(actual);
    remap.run(image, expected);
    run_on(device, {c.sometimes_scattered(image)}, {actual},
           [&](Commands& commands, DeviceViews v) { opencl::remap(commands, remap, v[0], v[1]); });
    EXPECT_TRUE(close_to(actual, expected));
  });
}

// In one array or in planes, in each of the shapes that the format allows.
std::vector<Tensor> any_frame(Case& c, PixelFormat format, Size& size) {
  const DType dtype = image::sample_type(format);
  const auto plane = [&](const Shape& shape) {
    return c.tensor({dtype, shape}, 0, dtype == DType::kUInt8 ? 255 : 65535);
  };
  if (!image::is_yuv(format) || c.chance(0.5)) {
    const Shape whole = image::frame_array("", format, dtype, size).shape;
    return {plane(whole)};
  }
  if (image::is_422(format)) return {plane({size.height, 2 * size.width})};
  size = {size.height - 1, size.width - 1};
  const Shape full{size.height, size.width},
      half{ceil_div(size.height, 2), ceil_div(size.width, 2)};
  if (format == PixelFormat::kI444) return {plane(full), plane(full), c.scattered(plane(full))};
  if (format == PixelFormat::kI420) return {c.scattered(plane(full)), plane(half), plane(half)};
  return {plane(full),
          plane(c.chance(0.5) ? Shape{half[0], half[1], 2} : Shape{half[0], 2 * half[1]})};
}

void expect_preprocess(Case& c, const Device& device, const std::vector<Tensor>& planes, Size size,
                       const PreprocessOptions& options) {
  const Preprocess preprocess(cpu(), size, options);
  Frame frame(planes[0]);
  frame.count = static_cast<int>(planes.size());
  std::ranges::copy(planes, frame.planes.begin());
  const Tensor expected = evaluate(preprocess, frame),
               actual = c.sometimes_scattered(c.tensor(expected.info()));
  c.describe(options.source, " to ", options.target, " ", options.fit, " ", options.interpolation,
             " planes ", planes.size());
  run_on(device, planes, {actual}, [&](Commands& commands, DeviceViews v) {
    opencl::preprocess(commands, preprocess, v.first(planes.size()), v.back());
  });
  EXPECT_TRUE(same_bits(actual, expected));
}

TEST(OpenClImages, PreprocessGivesTheCpusBits) {
  for_each_device_case(48, [](Case& c, const Device& device) {
    PreprocessOptions options{static_cast<PixelFormat>(c.seed % 12),
                              {c.pick<ColorMatrix>(), c.pick<ColorRange>()}};
    Size frame{2 * c.between(2, 10), 2 * c.between(2, 10)};
    const std::vector<Tensor> planes = any_frame(c, options.source, frame);
    if (c.seed / 12 % 2 == 1)
      options.maps = Maps{any_map(c, frame, frame.width), any_map(c, frame, frame.height)};
    options.fit = c.pick<Fit>();
    options.interpolation =
        c.pick({Interpolation::kNearest, Interpolation::kLinear, Interpolation::kCubic,
                Interpolation::kArea, Interpolation::kLanczos});
    options.antialias = c.chance(0.5);
    options.target = c.pick({PixelFormat::kRgb, PixelFormat::kBgr});
    options.layout = c.pick<Layout>();
    options.fill = {1, 114, 200}, options.mean = {0.4, 0.5, 0.6}, options.std = 0.23,
    options.scale = 1.0 / 255;
    if (options.source == PixelFormat::kGray && c.seed < 24) {
      options.target = PixelFormat::kGray, options.fill = 9, options.mean = 0.5;
    }
    if (options.source == PixelFormat::kNv12 && c.seed > 24)
      options.dtype = c.seed < 36 ? DType::kFloat16 : DType::kInt8;
    if (options.dtype == DType::kInt8) options.quantization = {0.015F, -3};
    const Size size = c.seed % 5 == 0 ? Size{frame.height / 2, frame.width / 2}
                                      : Size{c.between(1, 13), c.between(1, 13)};
    expect_preprocess(c, device, planes, size, options);
  });
}

TEST(OpenClImages, PreprocessWithTooManyTapsForFixedPoint) {
  for_each_device_case(2, [](Case& c, const Device& device) {
    expect_preprocess(c, device, {c.tensor({DType::kUInt8, {9, 300}}, 0, 255)}, {4, 2},
                      {.source = PixelFormat::kNv12, .interpolation = Interpolation::kCubic});
  });
}

}  // namespace
}  // namespace swath::test
