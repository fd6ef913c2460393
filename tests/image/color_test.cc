#include "reference/color.h"

#include <map>

#include "image/color/frame.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using enum PixelFormat;
using enum DType;

TEST(ConvertColor, MatchesReferenceWithTheSameBitsOnEveryTier) {
  std::map<int, Tensor> first_tier;
  for_each_case(81 * 4, rows_of<kernels::ColorFamily, kernels::YuvDecodeFamily>(), [&](Case& c) {
    const auto source = static_cast<PixelFormat>(c.seed % 9);
    auto target = static_cast<PixelFormat>(c.seed / 9 % 9);
    if (image::is_yuv(source) && image::is_yuv(target)) target = kRgb;
    const bool yuv = image::is_yuv(source) || image::is_yuv(target);
    const DType dtype = yuv ? kUInt8 : c.pick({kUInt8, kUInt16, kFloat32});
    const int64_t widest = c.pick({20, 100, 600});
    const Size size{c.size(0, 3) * (yuv ? 2 : 1), c.between(1, widest) * (yuv ? 2 : 1)};
    const ColorOptions options{c.pick<ColorMatrix>(), c.pick<ColorRange>()};
    const Tensor x = c.sometimes_scattered(
        c.tensor(image::frame_array("", source, dtype, size), 0, dtype == kFloat32 ? 1 : 65535));
    c.describe(source, " to ", target, " ", options.matrix, " ", options.range);

    const Tensor y = c.run_operator(
        [&](const Context& on) { return ConvertColor(on, source, target, options); }, x);
    EXPECT_TRUE(matches(y, reference::convert_color(x, source, target, options)));
    EXPECT_TRUE(same_bits(y, first_tier.try_emplace(c.seed, Tensor::copy_of(y)).first->second));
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
  EXPECT_TRUE(refuses(from(kNv12, kI420), "at most one may be YUV", u8({6, 4})));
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
  EXPECT_TRUE(throws([&] { split_channels(context, zeros(f32({0, 2, 1 << 30}))); }, "at most"));
}

}  // namespace
}  // namespace swath::test
