#include "reference/color.h"

#include <cmath>
#include <map>

#include "image/color/frame.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using enum PixelFormat;
using enum DType;

TEST(ConvertColor, MatchesReferenceWithTheSameBitsOnEveryTier) {
  std::map<int, Tensor> first_tier;
  for_each_case(
      12 * 12 * 3, rows_of<kernels::ColorFamily, kernels::YuvDecodeFamily>(), [&](Case& c) {
        const auto source = static_cast<PixelFormat>(c.seed % 12);
        auto target = static_cast<PixelFormat>(c.seed / 12 % 12);
        if (target == kP010 || (source == kP010 && image::is_yuv(target))) target = kRgb;
        const bool yuv = image::is_yuv(source) || image::is_yuv(target);
        const DType dtype = yuv ? image::sample_type(source) : c.pick({kUInt8, kUInt16, kFloat32});
        const int64_t widest = c.pick({20, 100, 900});
        const Size size{c.size(0, 3) * (yuv ? 2 : 1), c.between(1, widest) * (yuv ? 2 : 1)};
        const ColorOptions options{c.pick<ColorMatrix>(), c.pick<ColorRange>()};
        const Tensor x = c.sometimes_scattered(c.tensor(image::frame_array("", source, dtype, size),
                                                        0, dtype == kFloat32 ? 1 : 65535));
        c.describe(source, " to ", target, " ", options.matrix, " ", options.range);

        const Tensor y = c.run_operator(
            [&](const Context& on) { return ConvertColor(on, source, target, options); }, x);
        EXPECT_TRUE(matches(y, reference::convert_color(x, source, target, options)));
        EXPECT_TRUE(same_bits(y, first_tier.try_emplace(c.seed, Tensor::copy_of(y)).first->second));
      });
}

TEST(ConvertColor, HsvAndLabMatchReferenceWithTheSameBitsOnEveryTier) {
  std::map<int, Tensor> first_tier;
  for_each_case(64, rows_of<kernels::ColorSpaceFamily>(), [&](Case& c) {
    PixelFormat source = static_cast<PixelFormat>(c.seed / 8 % 4),
                target = c.seed % 2 == 0 ? kHsv : kLab;
    const DType dtype = c.seed / 2 % 2 == 0 ? kUInt8 : kFloat32;
    if (c.seed / 4 % 2 == 0) std::swap(source, target);
    const Size size{c.size(1, 3), c.between(1, c.pick({20, 1300}))};
    // Few levels give greys and ties, and dark ones reach the straight parts of the curves.
    const double highest = c.pick({2, 40, 255, 255});
    reference::Array values(c.tensor(image::frame_array("", source, kUInt8, size), 0, highest));
    for (int64_t i = 0; dtype == kFloat32 && i < values.size(); ++i) {
      double& value = values.values[i];
      const bool is_first = i % 3 == 0;
      value = source == kLab ? (is_first ? value / 2.55 : value - 128)
                             : value / (source == kHsv && is_first ? 0.5 : 255);
    }
    const Tensor x = c.sometimes_scattered(values.to_tensor(dtype));
    c.describe(source, " to ", target);

    const Tensor y =
        c.run_operator([&](const Context& on) { return ConvertColor(on, source, target); }, x);
    reference::Expected expected = reference::convert_color_space(x, source, target);
    const reference::Array actual(y);
    const double turn = dtype == kUInt8 ? 180 : 360;
    for (int64_t i = 0; target == kHsv && i < actual.size(); i += 3) {
      double& hue = expected.value.values[i];
      hue += turn * std::round((actual.values[i] - hue) / turn);
      ASSERT_TRUE(actual.values[i] >= 0 && actual.values[i] < turn);
    }
    EXPECT_TRUE(matches(y, expected));
    EXPECT_TRUE(same_bits(y, first_tier.try_emplace(c.seed, Tensor::copy_of(y)).first->second));
  });
}

// Each plane ends at a guard page.
TEST(ConvertColor, PlanesOfOddSizeGiveTheCornerOfTheEvenFrame) {
  for_each_case(24, [](Case& c) {
    const PixelFormat source = std::array{kNv12, kI420, kI444, kP010}[c.seed % 4];
    const PixelFormat target = c.seed % 8 < 4 || source == kP010 ? kRgb : kI444;
    const int64_t width = 2 * c.between(1, 300), block = source == kI444 ? 1 : 2;
    const DType dtype = image::sample_type(source);
    const Shape chroma{2 / block, width / block, image::has_three_planes(source) ? 1 : 2};
    const Tensor planes[] = {c.tensor({dtype, {2, width}}, 0, 65535),
                             c.tensor({dtype, chroma}, 0, 65535),
                             c.tensor({dtype, chroma}, 0, 65535)};
    Tensor corners[3];
    for (int p = 0; p < 3; ++p) {
      const int64_t columns = p == 0 || block == 1 ? width - 1 : width / 2;
      corners[p] = c.sometimes_scattered(sliced(sliced(planes[p], 0, 0, 1), 1, 0, columns));
    }
    const auto converted = [&](const Tensor(&from)[3]) {
      const Frame frame =
          chroma[2] == 1 ? Frame(from[0], from[1], from[2]) : Frame(from[0], from[1]);
      return convert_color(c.context, frame, source, target);
    };
    const Tensor rows = sliced(converted(planes), 0, 0, target == kI444 ? 3 : 1, 2);
    EXPECT_TRUE(same_bits(converted(corners), sliced(rows, 1, 0, width - 1)));
  });
}

TEST(ConvertColor, KnownAnswersFromPlanesOfOnePixel) {
  const Tensor y = Tensor::of<uint8_t>({1, 1}, {63});
  const Tensor uv = Tensor::of<uint8_t>({1, 1, 2}, {102, 240});
  const Frame i420(y, selected(uv, 2, 0), selected(uv, 2, 1));
  for_each_tier([&](const Context& context) {
    EXPECT_TRUE(
        holds(convert_color(context, {y, uv}, kNv12, kRgb, {ColorMatrix::kBt709}), {255, 1, 0}));
    EXPECT_TRUE(holds(convert_color(context, i420, kI420, kRgb), {233, 0, 2}));
  });
}

TEST(ConvertColor, WarmRunAllocatesNothing) {
  const ConvertColor op(default_context(), kNv12, kBgra);
  const Tensor x = Random(0).tensor({kUInt8, {30, 40}}, 0, 255);
  const Tensor y = evaluate(op, x);
  EXPECT_EQ(count_allocations([&] { op.run(x, y); }), 0);
}

TEST(ConvertColor, Refuses) {
  const auto from = [](PixelFormat source, PixelFormat target = kRgb) {
    return ConvertColor(default_context(), source, target);
  };
  const auto u8 = [](const Shape& shape) { return TensorInfo{kUInt8, shape}; };
  EXPECT_TRUE(refuses(from(kBgr), "(H, W, 3)", u8({4, 4, 4})));
  EXPECT_TRUE(refuses(from(kNv12), "H * 3 / 2", u8({4, 4})));
  EXPECT_TRUE(refuses(from(kNv12), "H and W even", u8({6, 3})));
  EXPECT_TRUE(refuses(from(kYuyv), "W even", u8({4, 3, 2})));
  EXPECT_TRUE(refuses(from(kNv12), "frame is float32", f32({6, 4})));
  EXPECT_TRUE(refuses(from(kRgb, kNv12), "frame is float32", f32({4, 4, 3})));
  EXPECT_TRUE(refuses(from(kRgb, kI420), "even height and width", u8({3, 4, 3})));
  EXPECT_TRUE(refuses(from(kP010), "frame is uint8", u8({6, 4})));
  EXPECT_TRUE(refuses(from(kP010, kI420), "p010 goes to", TensorInfo{kUInt16, {6, 4}}));
  EXPECT_TRUE(refuses(from(kRgb, kP010), "only be a source", u8({4, 4, 3})));
  EXPECT_TRUE(refuses(from(kI444), "(H * 3, W)", u8({3, 4, 3})));
  EXPECT_TRUE(refuses(from(kHsv, kLab), "to and from rgb", u8({4, 4, 3})));
  EXPECT_TRUE(refuses(from(kNv12, kHsv), "to and from rgb", u8({6, 4})));
  EXPECT_TRUE(refuses(from(kLab), "frame is uint16", TensorInfo{kUInt16, {4, 4, 3}}));
  const Frame planes(zeros(u8({4, 4})), zeros(u8({2, 2})));
  EXPECT_TRUE(throws([&] { evaluate(from(kNv12), planes); }, "needs uint8[2, 4]"));
  EXPECT_TRUE(throws([&] { evaluate(from(kI420), planes); }, "has Y, U and V"));
}

TEST(Channels, SplitTakesEachChannelAndMergeUndoesIt) {
  for_each_case(100, rows_of<kernels::ChannelsFamily>(), [](Case& c) {
    const DType dtypes[] = {kUInt8, kFloat16, kInt32, kFloat64};
    const TensorInfo info{dtypes[c.seed % 4], {c.size(0, 9), c.between(1, 150), c.seed % 5 + 1}};
    const Tensor image = c.sometimes_scattered(c.tensor(info, 0, 255));
    const std::vector<Tensor> planes = split_channels(c.threaded, image);
    ASSERT_EQ(std::ssize(planes), info.shape[2]);
    for (int i = 0; i < info.shape[2]; ++i)
      EXPECT_TRUE(same_bits(planes[i], selected(image, 2, i)));

    const std::vector<TensorView> views(planes.begin(), planes.end());
    EXPECT_TRUE(same_bits(image, c.run(info, [&](const Context& on, const MutableView& output) {
      merge_channels(on, views, output);
    })));
  });
}

TEST(Channels, Refuses) {
  const Context& context = default_context();
  const TensorView unlike[] = {zeros(f32({2, 2})), zeros(f32({2, 3}))};
  EXPECT_TRUE(throws([&] { merge_channels(context, unlike); }, "like the first"));
  EXPECT_TRUE(throws([&] { merge_channels(context, {}); }, "at least one"));
  EXPECT_TRUE(throws([&] { split_channels(context, zeros(f32({2, 2, 3})), {}); }, "3 channels"));
  EXPECT_TRUE(throws([&] { split_channels(context, zeros(f32({0, 2, 1 << 27}))); }, "at most"));
}

}  // namespace
}  // namespace swath::test
