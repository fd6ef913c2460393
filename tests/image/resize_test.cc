#include "reference/resize.h"

#include <cmath>
#include <map>

#include "kernels/resize/resize.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using enum Interpolation;
using enum DType;

TEST(Resize, MatchesReferenceWithTheSameBitsOnEveryTier) {
  std::map<int, Tensor> first_tier;
  for_each_case(400, rows_of<kernels::ResizeFamily>(), [&](Case& c) {
    const DType dtype = c.pick({kUInt8, kUInt8, kUInt16, kFloat32});
    ResizeOptions options{c.pick({kNearest, kLinear, kCubic, kArea, kLanczos}), c.chance(0.5)};
    Shape shape{c.size(1, 30), c.size(1, 70), c.pick({1, 2, 3, 3, 4, 5, 12, 13, 16, 35})};
    Size size{c.size(1, 30), c.size(1, 70)};
    if (shape[2] == 1 && c.chance(0.5)) shape = {shape[0], shape[1]};
    if (c.seed % 5 == 0) {
      shape = {2 * size.height, 2 * size.width, c.between(1, 5)};
      options.interpolation = c.pick({kLinear, kArea});
    }
    if (c.seed % 10 == 1) shape = {2, 300, 3}, size.width = 2;  // too many taps for fixed point
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}, 0, 65535));
    c.describe(options.interpolation, " antialias ", int{options.antialias}, " to ", size.height,
               "x", size.width);

    const Tensor y =
        c.run_operator([&](const Context& on) { return Resize(on, size, options); }, x);
    EXPECT_TRUE(matches(y, reference::resize(x, size, options)));
    EXPECT_TRUE(same_bits(y, first_tier.try_emplace(c.seed, Tensor::copy_of(y)).first->second));
  });
}

TEST(Resize, KnownAnswers) {
  for_each_tier([](const Context& context) {
    const Tensor spike = Tensor::of<uint8_t>({1, 8}, {56, 0, 0, 0, 0, 0, 0, 0});
    const Tensor ramp = Tensor::of<uint8_t>({1, 2}, {0, 12});
    for (const bool column : {false, true}) {
      const auto to = [&](const Tensor& row, int64_t length, const ResizeOptions& options) {
        return column ? resize(context, transposed(row, {1, 0}), {length, 1}, options)
                      : resize(context, row, {1, length}, options);
      };
      EXPECT_TRUE(holds(to(spike, 2, {kLinear}), {0, 0}));
      EXPECT_TRUE(holds(to(spike, 2, {kArea}), {14, 0}));
      EXPECT_TRUE(holds(to(spike, 2, {kLinear, true}), {10, 0}));
      EXPECT_TRUE(holds(to(ramp, 4, {kLinear}), {0, 3, 9, 12}));
    }
  });
}

TEST(Resize, NaNReachesOnlyTheOutputsThatUseIt) {
  const Tensor x = Tensor::of<float>({1, 4}, {4, NAN, 8, 12});
  const reference::Array expected({1, 8}, {4, NAN, NAN, NAN, NAN, 9, 11, 12});
  for_each_tier([&](const Context& context) {
    EXPECT_TRUE(matches(resize(context, x, {1, 8}), expected));
    EXPECT_TRUE(same_bits(resize(context, x, {1, 4}, {kLanczos}), x));
  });
}

TEST(Resize, TurnsALongColumnIntoALongRowInLittleMemory) {
  const uint8_t level = 77;
  const TensorView column = broadcast_to(TensorView(&level, {1, 1}), {100'000, 1});
  const Tensor row = resize(default_context(), column, {1, 100'000}, {kCubic, true});
  EXPECT_TRUE(holds(row, std::vector<double>(100'000, level)));
}

TEST(Resize, WarmRunAllocatesNothing) {
  const Resize op(Context({.threads = 2}), {50, 60}, {kCubic, true});
  const Tensor x = Random(0).tensor({kUInt8, {90, 100, 3}}, 0, 255);
  const Tensor y = evaluate(op, x);
  EXPECT_EQ(count_allocations([&] { op.run(x, y); }), 0);
  EXPECT_TRUE(op.explain(x.info()).starts_with("resize.u8_fixed"));
}

TEST(Resize, EmptyOutputsFlowThrough) {
  EXPECT_EQ(resize(default_context(), zeros(f32({0, 4})), {0, 2}).shape(), Shape({0, 2}));
  EXPECT_EQ(resize(default_context(), zeros(f32({4, 4, 0})), {2, 2}).shape(), Shape({2, 2, 0}));
}

TEST(Resize, Refuses) {
  const Context& context = default_context();
  const Resize op(context, {2, 2});
  EXPECT_TRUE(refuses(op, "image is int32", TensorInfo{kInt32, {4, 4}}));
  EXPECT_TRUE(refuses(op, "HW or HWC", f32({4})));
  EXPECT_TRUE(refuses(op, "no pixels", f32({0, 4})));
  EXPECT_TRUE(refuses(op, "at most 16777216", f32({1, 1 << 25})));
  EXPECT_TRUE(refuses(Resize(context, {1 << 25, 1}), "at most 16777216", f32({4, 4})));
  EXPECT_TRUE(refuses(Resize(context, {-1, 2}), "cannot be negative", f32({4, 4})));
  EXPECT_TRUE(refuses(Resize(context, {2, 2}, {kFloor}), "'floor'", f32({4, 4})));
  const Tensor x(f32({2, 2}));
  EXPECT_TRUE(throws([&] { op.run(x, x); }, "overlaps"));
}

TEST(Interpolate, MatchesReference) {
  for_each_case(300, [](Case& c) {
    const DType dtype =
        c.pick({kFloat32, kFloat32, kFloat16, kBFloat16, kFloat64, kUInt8, kInt8, kUInt16, kInt64});
    InterpolateOptions options{.interpolation = c.pick({kNearest, kLinear, kCubic}),
                               .coordinate_mode = static_cast<CoordinateMode>(c.seed % 6),
                               .nearest_mode = c.pick<NearestMode>(),
                               .antialias = c.chance(0.3),
                               .cubic_a = c.pick({-0.75, -0.5}),
                               .exclude_outside = c.chance(0.3)};
    Shape from, to;
    for (int64_t rank = c.between(0, 5), axis = 0; axis < rank; ++axis) {
      from.push_back(c.size(1, 40 / rank));
      to.push_back(c.chance(0.4) ? from.back() : c.size(1, 40 / rank));
    }
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, from}, -100, 255));
    c.describe(x.info(), " to ", to, " ", options.interpolation, " ", options.coordinate_mode, " ",
               options.nearest_mode, " antialias ", int{options.antialias});

    const Tensor y = c.run({dtype, to}, [&](const Context& on, const MutableView& output) {
      Interpolate(on, options).run(x, {to}, output);
    });
    EXPECT_TRUE(matches(y, reference::interpolate(x, to, options)));
  });
}

TEST(Interpolate, WarmRunAllocatesNothing) {
  const Interpolate op(default_context());
  const Tensor x = Random(0).tensor(f32({2, 3, 4, 5}));
  const Tensor y(f32({2, 6, 8, 10}));
  op.run(x, {y.shape()}, y);
  EXPECT_EQ(count_allocations([&] { op.run(x, {y.shape()}, y); }), 0);
}

TEST(Interpolate, Refuses) {
  const auto refused = [](const InterpolateOptions& options, const TensorInfo& x,
                          const InterpolateTarget& target, std::string_view words) {
    const Interpolate op(default_context(), options);
    const std::string reason = op.validate(x, target).reason();
    EXPECT_NE(reason.find(words), std::string::npos) << reason;
    EXPECT_TRUE(throws([&] { op.run(zeros(x), target, MutableView()); }, words));
  };
  refused({}, f32({4}), {{2, 2}}, "as many axes");
  refused({}, f32({4}), {{-2}}, "negative");
  refused({}, f32({0}), {{2}}, "no elements");
  refused({}, f32({4}), {{1 << 25}}, "at most");
  refused({}, {kBool, {4}}, {{2}}, "bool");
  refused({}, f32({4}), {{8}, {{{.scale = 1e-9}}}}, "does not take 4 to 8");
  refused({}, f32({4}), {{8}, {{{.scale = NAN}}}}, "does not take 4 to 8");
  refused({kArea}, f32({4}), {{2}}, "'area'");
  refused({.cubic_a = NAN}, f32({4}), {{2}}, "cubic_a");
}

TEST(CropAndResize, FlipsAndFills) {
  const Tensor images = Tensor::of<float>({2, 1, 1, 3}, {0, 10, 20, 1, 2, 3});
  const Tensor boxes =
      Tensor::of<float>({4, 4}, {0, 0, 1, 0.5, 0, 1, 1, 0, 0, 0.5, 1, 1.5, 0, NAN, 1, 1});
  const auto crops = [&](const Tensor& indices, Layout layout) {
    const Dims order = layout == Layout::kNCHW ? row_major_order(4) : channels_last_order(4);
    return crop_and_resize(default_context(), transposed(images, order), boxes, indices, {1, 3},
                           {.fill = -1, .layout = layout});
  };
  for (const Layout layout : {Layout::kNCHW, Layout::kNHWC}) {
    EXPECT_TRUE(holds(crops(Tensor::of<int32_t>({4}, {0, 1, 0, 1}), layout),
                      {0, 5, 10, 3, 2, 1, 10, 20, -1, -1, -1, -1}));
  }
  EXPECT_TRUE(throws([&] { crops(Tensor::of<int64_t>({4}, {0, 2, 0, 0}), {}); }, "index 1 is 2"));
  EXPECT_TRUE(throws([&] { crops(Tensor::of<int64_t>({1}, {0}), {}); }, "each of the 4 boxes"));
}

}  // namespace
}  // namespace swath::test
