#include "swath/preprocess.h"

#include <cmath>

#include "image/color/frame.h"
#include "support/tables.h"
#include "swath/resize.h"

namespace swath::test {
namespace {

using enum PixelFormat;
using enum DType;
using reference::Array;

// The 8-bit picture, by way of the full-size images that `Preprocess` never makes.
Array picture_in_steps(const Context& context, const Tensor& frame, const Rect& crop,
                       const Preprocess& op, Size frame_size) {
  const PreprocessOptions& o = op.options();
  const PixelFormat working = image::is_yuv(o.source) ? o.target : o.source;
  Tensor whole = convert_color(context, frame, o.source, working, o.color);
  const Tensor part = sliced(sliced(whole, 0, crop.top, crop.height), 1, crop.left, crop.width);

  const FrameTransform back = op.transform(frame_size, crop);
  const Size size{std::llrint(static_cast<double>(crop.height) / back.scale_y),
                  std::llrint(static_cast<double>(crop.width) / back.scale_x)};
  const Array resized(convert_color(context,
                                    resize(context, part, size, {o.interpolation, o.antialias}),
                                    working, o.target, o.color));
  const int64_t top = std::llrint((back.y(0) - static_cast<double>(crop.top)) / back.scale_y);
  const int64_t left = std::llrint((back.x(0) - static_cast<double>(crop.left)) / back.scale_x);

  const int64_t channels = image::channels_of(o.target);
  Array picture({op.size().height, op.size().width, channels});
  reference::for_each_index(picture.shape, [&](const Dims& i) {
    const int64_t y = top + i[0];
    const int64_t x = left + i[1];
    const bool inside = y >= 0 && y < size.height && x >= 0 && x < size.width;
    picture[i] = inside ? resized.values[(y * size.width + x) * channels + i[2]] : o.fill[i[2]];
  });
  return picture;
}

reference::Expected normalized(const Array& picture, const Shape& shape,
                               const PreprocessOptions& o) {
  Array values(shape);
  Array tolerance(shape);
  reference::for_each_index(picture.shape, [&](const Dims& i) {
    const int64_t c = i[2];
    const Dims at = o.layout == Layout::kNCHW ? Dims{0, c, i[0], i[1]} : Dims{0, i[0], i[1], c};
    values[at] = (picture[i] * o.scale[c] - o.mean[c]) / o.std[c];
    tolerance[at] = 4 * reference::kFloatEpsilon * (255 * o.scale[c] + o.mean[c]) / o.std[c];
    if (size_of(o.dtype) > 1) return;
    const double lowest = o.dtype == kInt8 ? -128 : 0;
    values[at] = std::clamp(values[at] / o.quantization.scale + o.quantization.zero_point, lowest,
                            lowest + 255);
    tolerance[at] = 0.5 + tolerance[at] / o.quantization.scale;
  });
  return {values, tolerance};
}

PreprocessOptions random_options(Case& c) {
  using enum Interpolation;
  PreprocessOptions o{
      .source = static_cast<PixelFormat>(c.seed % 12),
      .color = {c.pick<ColorMatrix>(), c.pick<ColorRange>()},
      .fit = c.pick<Fit>(),
      .interpolation = c.pick({kNearest, kLinear, kLinear, kCubic, kArea, kLanczos}),
      .antialias = c.chance(0.5),
      .target = c.pick({kRgb, kRgb, kBgr, kGray}),
      .fill = 114,
      .scale = 1.0 / 255,
      .layout = c.pick<Layout>(),
      .dtype = c.pick({kFloat32, kFloat16, kUInt8, kInt8})};
  if (o.fit == Fit::kCrop) o.crop_fraction = c.pick({1.0, 0.875});
  if (o.target != kGray) o.fill = {1, 2, 3}, o.mean = {0.4, 0.5, 0.6}, o.std = {0.2, 0.3, 0.4};
  if (size_of(o.dtype) == 1) o.quantization = {0.01F, o.dtype == kInt8 ? -7 : 121};
  c.describe(o.source, " to ", o.target, " ", o.fit, " ", o.interpolation, " ", o.dtype);
  return o;
}

Tensor random_frame(Case& c, PixelFormat format, Size size) {
  return c.tensor(image::frame_array("", format, image::sample_type(format), size), 0, 65535);
}

TEST(Preprocess, EqualsItsStepsOneByOne) {
  for_each_case(360, rows_of<kernels::ScaleLevelsFamily>(), [](Case& c) {
    PreprocessOptions options = random_options(c);
    const bool long_rows = c.seed % 20 == 0;
    const Size source{2 * c.size(1, long_rows ? 3 : 25), 2 * (long_rows ? 300 : c.size(1, 40))};
    const Size size{c.size(1, long_rows ? 3 : 40), c.size(1, 60)};
    const Tensor frame = c.sometimes_scattered(random_frame(c, options.source, source));
    Rect crop{0, 0, source.height, source.width};
    if (c.chance(0.5)) {
      crop = {c.between(0, source.height / 2), c.between(0, source.width / 2),
              c.between(1, source.height / 2), c.between(1, source.width / 2)};
    }

    const Preprocess op(c.context, size, options);
    const TensorInfo info = op.validate(frame.info(), crop).value();
    const Tensor y = c.run(info, [&](const Context& on, const MutableView& output) {
      Preprocess(on, size, options).run(frame, output, crop);
    });
    const Array picture = picture_in_steps(c.context, frame, crop, op, source);
    EXPECT_TRUE(matches(y, normalized(picture, info.shape, options)));
  });
}

TEST(Preprocess, EachBoxGivesWhatItsCropDoes) {
  const Tensor boxes = Tensor::of<float>(
      {5, 4},
      {3, 2, 9, 7, 2.9F, 0.5F, 3.1F, 4.2F, -5, -INFINITY, 99, 1e30F, 4, 4, 4, 4, 30, -9, 40, -8});
  const Rect crops[] = {{2, 3, 5, 6}, {0, 2, 5, 2}, {0, 0, 12, 20}, {4, 4, 1, 1}, {0, 19, 1, 1}};
  for_each_case(24, [&](Case& c) {
    const PreprocessOptions options = random_options(c);
    const Size size{c.size(1, 9), c.size(1, 20)};
    const Tensor frame = random_frame(c, options.source, {12, 20});
    const Tensor given = c.sometimes_scattered(boxes);
    const Preprocess op(c.context, size, options);
    const Tensor batch = c.run(op.validate_boxes(frame.info(), given.info()).value(),
                               [&](const Context& on, const MutableView& output) {
                                 Preprocess(on, size, options).run_boxes({frame}, given, output);
                               });
    const std::vector<FrameTransform> transforms = op.transform_boxes({12, 20}, given);
    const Tensor one(op.validate(frame.info()).value());
    for (int i = 0; i < 5; ++i) {
      op.run(frame, one, crops[i]);
      EXPECT_TRUE(same_bits(sliced(batch, 0, i, 1), one));
      EXPECT_EQ(transforms[i].x(1), op.transform({12, 20}, crops[i]).x(1));
      EXPECT_EQ(transforms[i].y(1), op.transform({12, 20}, crops[i]).y(1));
    }
  });
}

// Mostly near each pixel's own place, and now and then outside the frame or NaN.
Maps shaken_maps(Case& c, Size size, double reach) {
  const TensorInfo info = f32({size.height, size.width});
  const Maps maps{c.tensor(info, -reach, reach), c.tensor(info, -reach, reach)};
  for (int64_t i = 0; i < info.elements(); ++i) {
    const int64_t row = i / size.width;
    maps.x.data<float>()[i] += static_cast<float>(i % size.width);
    maps.y.data<float>()[i] += reach > 0 && c.chance(0.02) ? NAN : static_cast<float>(row);
  }
  return {c.sometimes_scattered(maps.x), maps.y};
}

TEST(Preprocess, WithMapsEqualsRemappingFirst) {
  for_each_case(180, [](Case& c) {
    PreprocessOptions options = random_options(c);
    const bool long_rows = c.seed % 20 == 0;
    const Size source{2 * c.size(1, long_rows ? 2 : 15), 2 * (long_rows ? 300 : c.size(1, 40))};
    const Size size{c.size(1, 20), long_rows ? 400 : c.size(1, 40)};
    std::optional<Rect> crop;
    if (c.chance(0.3))
      crop = {source.height / 2, c.between(0, source.width / 2), 1, source.width / 2};
    const Maps maps = shaken_maps(c, source, c.pick({0.0, 0.7, 3.0, 40.0}));
    const Tensor frame = c.sometimes_scattered(random_frame(c, options.source, source));

    PreprocessOptions after = options;
    if (image::is_yuv(options.source)) after.source = options.target;
    const Tensor packed =
        convert_color(c.context, frame, options.source, after.source, after.color);
    const Preprocess rest(c.context, size, after);
    const Tensor expected(rest.validate(packed.info(), crop).value());
    rest.run(remap(c.context, packed, maps.x, maps.y), expected, crop);

    options.maps = maps;
    const Tensor y = c.run(expected.info(), [&](const Context& on, const MutableView& output) {
      Preprocess(on, size, options).run(frame, output, crop);
    });
    EXPECT_TRUE(same_bits(y, expected));
  });
}

TEST(Preprocess, WithMapsFadesToBlackAtAnOddEdge) {
  const Tensor luma = Tensor::of<uint8_t>({1, 3}, {63, 63, 63});
  const Tensor chroma = Tensor::of<uint8_t>({1, 2, 2}, {102, 240, 102, 240});
  const Maps maps{Tensor::of<float>({1, 3}, {2, 2.5, 3}), Tensor::of<float>({1, 3}, {0, 0, 0})};
  for_each_tier([&](const Context& context) {
    const Tensor y = preprocess(context, {luma, chroma}, {1, 3}, {.source = kNv12, .maps = maps});
    EXPECT_TRUE(holds(selected(y, 1, 0), {233, 117, 0}));
  });
}

TEST(Preprocess, PlacesTheFrameAsTrainingCodeDoes) {
  const auto back = [](Size size, const PreprocessOptions& options, Size frame) {
    return Preprocess(default_context(), size, options).transform(frame);
  };
  // 1080p becomes 360 x 640, with 140 rows of padding above.
  const FrameTransform boxed = back({640, 640}, {.fit = Fit::kLetterbox}, {1080, 1920});
  EXPECT_EQ(boxed.y(140), 0);
  EXPECT_EQ(boxed.y(500), 1080);
  EXPECT_EQ(boxed.x(640), 1920);
  // 375 x 500 becomes 256 x 341, and the crop starts at row 16 and column 58.
  const FrameTransform cut =
      back({224, 224}, {.fit = Fit::kCrop, .crop_fraction = 0.875}, {375, 500});
  EXPECT_DOUBLE_EQ(cut.y(0), 16 * 375.0 / 256);
  EXPECT_DOUBLE_EQ(cut.x(0), 58 * 500.0 / 341);
}

TEST(Preprocess, WarmRunAllocatesNothingWhereverTheCropIs) {
  const Tensor frame = Random(0).tensor({kUInt8, {150, 120}}, 0, 255);
  const Tensor map = Random(0).tensor(f32({100, 120}), 0, 100);
  for (const std::optional<Maps>& maps : {std::optional<Maps>(), std::optional(Maps{map, map})}) {
    const Preprocess op(Context({.threads = 1}), {64, 64},
                        {.source = kNv12, .maps = maps, .fit = Fit::kLetterbox});
    const Tensor y(op.validate(frame.info()).value());
    op.run(frame, y, Rect{0, 0, 50, 70});
    EXPECT_EQ(count_allocations([&] { op.run(frame, y, Rect{11, 13, 50, 70}); }), 0);
  }
}

TEST(Preprocess, Refuses) {
  const auto bad = [](const PreprocessOptions& options, std::string_view words) {
    return throws([&] { Preprocess(default_context(), {4, 4}, options); }, words);
  };
  EXPECT_TRUE(bad({.crop_fraction = 0.5}, "needs 'crop'"));
  EXPECT_TRUE(bad({.fit = Fit::kCrop, .crop_fraction = NAN}, "crop_fraction is"));
  EXPECT_TRUE(bad({.source = kHsv}, "convert it to rgb"));
  EXPECT_TRUE(bad({.target = kRgba}, "'rgba'"));
  EXPECT_TRUE(bad({.fill = {1, 2}}, "fill has 2 values"));
  EXPECT_TRUE(bad({.mean = {1, 2}}, "mean has 2 values"));
  EXPECT_TRUE(bad({.std = 0}, "must be finite"));
  EXPECT_TRUE(bad({.dtype = kInt32}, "'int32'"));
  EXPECT_TRUE(bad({.quantization = {2, 0}}, "needs uint8 or int8"));
  EXPECT_TRUE(bad({.dtype = kInt8, .quantization = {1, 128}}, "zero point is 128"));
  EXPECT_TRUE(bad({.dtype = kInt8, .quantization = {0, 0}}, "positive"));
  const Tensor map = Random(0).tensor(f32({6, 8}));
  EXPECT_TRUE(bad({.maps = Maps{map, transposed(map, {1, 0})}}, "shape of map_x"));
  EXPECT_TRUE(refuses(Preprocess(default_context(), {4, 4}, {.maps = Maps{map, map}}),
                      "the maps are [6, 8]", TensorInfo{kUInt8, {8, 8, 3}}));

  const Preprocess op(default_context(), {4, 4}, {.fit = Fit::kCrop});
  EXPECT_TRUE(refuses(op, "frame is float32", f32({8, 8, 3})));
  EXPECT_TRUE(refuses(op, "(H, W, 3)", TensorInfo{kUInt8, {8, 8}}));
  EXPECT_TRUE(refuses(op, "no pixels", TensorInfo{kUInt8, {0, 8, 3}}));
  EXPECT_TRUE(refuses(op, "resized to cover", TensorInfo{kUInt8, {1, 1 << 23, 3}}));
  for (const Rect& crop : {Rect{-1, 0, 2, 2}, {0, 7, 2, 2}, {0, 0, 0, 2}, {1, 1, INT64_MAX, 1}}) {
    EXPECT_TRUE(throws([&] { op.transform({8, 8}, crop); }, "within the frame"));
  }
}

}  // namespace
}  // namespace swath::test
