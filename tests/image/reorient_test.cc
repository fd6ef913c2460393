#include "swath/reorient.h"

#include "kernels/reorient/reorient.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using enum Reorientation;

// The same picture as a view.
TensorView seen(TensorView image, Reorientation how) {
  const auto flip = [&](int axis) {
    image = sliced(image, axis, image.shape()[axis] - 1, image.shape()[axis], -1);
  };
  if (how >= kTranspose) image = transposed(image, {1, 0, 2});
  if (how == kFlipHorizontal || how == kHalfTurn || how == kClockwise || how == kTransverse)
    flip(1);
  if (how == kFlipVertical || how == kHalfTurn || how >= kTransverse) flip(0);
  return image;
}

TEST(Reorient, MatchesViews) {
  for_each_case(160, rows_of<kernels::ReorientFamily>(), [](Case& c) {
    constexpr int64_t kPixelBytes[] = {1, 2, 3, 4, 6, 8, 12, 16, 5, 18};
    const auto how = static_cast<Reorientation>(c.seed % 8);
    const int64_t bytes = kPixelBytes[c.seed / 8 % 10];
    const DType dtype = bytes % 2 == 0 && c.chance(0.5) ? DType::kUInt16 : DType::kUInt8;
    const int64_t longest = bytes <= 3 ? 150 : 30;
    const Shape shape{c.size(1, longest), c.size(1, longest), bytes / size_of(dtype)};
    const Tensor image = c.sometimes_scattered(c.tensor({dtype, shape}, 0, 65535));
    c.describe(how);
    const Tensor out = c.run_operator([&](const Context& on) { return Reorient(on, how); }, image);
    EXPECT_TRUE(same_bits(out, seen(image, how)));
  });
}

TEST(Reorient, FollowsExifOrientations) {
  const Tensor stored = Tensor::of<uint8_t>({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor upright = reorient(default_context(), stored, static_cast<Reorientation>(6 - 1));
  EXPECT_EQ(upright.shape(), Shape({3, 2}));
  EXPECT_TRUE(holds(upright, {4, 1, 5, 2, 6, 3}));
}

TEST(Reorient, EmptyImagesAndRefusals) {
  const Reorient op(default_context(), kClockwise);
  EXPECT_EQ(evaluate(op, zeros(f32({0, 4, 3}))).shape(), Shape({4, 0, 3}));
  EXPECT_TRUE(refuses(op, "HW or HWC", f32({1, 2, 2, 3})));
  EXPECT_TRUE(refuses(Reorient(default_context(), Reorientation{8}), "how is 8", f32({2, 2})));
  const Tensor square(f32({2, 2}));
  EXPECT_TRUE(throws([&] { op.run(square, square); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
