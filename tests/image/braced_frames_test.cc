// A frame in one array may be written in braces, as any other view may.
#include "support/expect.h"
#include "swath/preprocess.h"

namespace swath::test {
namespace {

// Two rows of one pixel, four bytes apart.
constexpr uint8_t kPaddedRows[] = {1, 2, 3, 0, 4, 5, 6};

TEST(BracedFrames, GoToPreprocess) {
  const Preprocess prepare(default_context(), {2, 1});
  float y[6];
  prepare.run({kPaddedRows, {2, 1, 3}, {4, 3, 1}}, {y, {1, 3, 2, 1}, {6, 1, 3, 1}});
  EXPECT_TRUE(holds({y, {6}}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(prepare.validate({DType::kUInt8, {2, 1, 3}}).value(), f32({1, 3, 2, 1}));
  EXPECT_FALSE(prepare.explain({DType::kUInt8, {2, 1, 3}}).empty());
  EXPECT_TRUE(holds(preprocess(default_context(), {kPaddedRows, {1, 1, 3}}, {1, 1}), {1, 2, 3}));
}

TEST(BracedFrames, GoToConvertColor) {
  using enum PixelFormat;
  const ConvertColor swap(default_context(), kRgb, kBgr);
  const Tensor y(swap.validate({DType::kUInt8, {2, 1, 3}}).value());
  swap.run({kPaddedRows, {2, 1, 3}, {4, 3, 1}}, y);
  EXPECT_TRUE(holds(y, {3, 2, 1, 6, 5, 4}));
  EXPECT_FALSE(swap.explain({DType::kUInt8, {2, 1, 3}}).empty());
  EXPECT_TRUE(
      holds(convert_color(default_context(), {kPaddedRows, {1, 1, 3}}, kRgb, kBgr), {3, 2, 1}));
}

}  // namespace
}  // namespace swath::test
