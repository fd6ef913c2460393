#include "reference/filters.h"

#include <cmath>

#include "image/image_cases.h"
#include "kernels/edges/edges.h"
#include "kernels/filter/filter.h"
#include "kernels/filter/filter3x3.h"
#include "swath/pyramid.h"

namespace swath::test {
namespace {

using enum DType;
using reference::Array;
using reference::outer_product;
using reference::Rank;
using MakeFilter = std::function<WindowFilter(const Context&)>;

Border draw_border(Case& c) {
  const auto border = static_cast<Border>(c.between(0, static_cast<int>(Border::kWrap)));
  c.describe(border);
  return border;
}

PerChannel draw_fill(Case& c, const Shape& shape) {
  std::vector<double> values(shape.rank() == 3 && c.chance(0.5) ? shape[2] : 1);
  for (double& value : values) value = static_cast<double>(c.between(-50, 300));
  return values;
}

// Whole numbers and sixteenths can be summed in 16 bits; the others cannot.
Array draw_kernel(Case& c, const Shape& shape) {
  const double unit = c.pick({1.0, 1 / 16.0, 0.0731});
  const int64_t least = c.pick({0, -4});
  Array kernel(shape);
  for (double& weight : kernel.values) weight = unit * static_cast<double>(c.between(least, 5));
  return kernel;
}

// One of the linear filters, and the 2-D kernel that it stands for.
std::pair<MakeFilter, Array> draw_linear_filter(Case& c, const LinearOptions& options) {
  const int64_t height = c.between(1, 6), width = c.between(1, 7);
  switch (c.seed % 6) {
    case 0: {
      const Array kernel = draw_kernel(c, {height, width});
      return {[=](const Context& on) { return Filter2D(on, kernel.to_tensor(kFloat64), options); },
              kernel};
    }
    case 1: {
      const Array y = draw_kernel(c, {height}), x = draw_kernel(c, {width});
      return {[=](const Context& on) {
                return SeparableFilter(on, y.to_tensor(kFloat64), x.to_tensor(kFloat64), options);
              },
              outer_product(y.values, x.values)};
    }
    case 2: {
      const Shape size = c.pick<Shape>(
          {{height, width}, {height + 8, width + 10}, {1, 37 * width}, {11 * height, 2}});
      return {[=](const Context& on) { return BoxFilter(on, size, options); },
              Array(size, 1 / static_cast<double>(size[0] * size[1]))};
    }
    case 3: {
      const Gaussian gaussian{{height | 1, 2 * width + 1}, c.real(0.3, 3), c.real(0.3, 3)};
      return {[=](const Context& on) { return GaussianBlur(on, gaussian, options); },
              outer_product(reference::gaussian_kernel(height | 1, *gaussian.sigma_y),
                            reference::gaussian_kernel(2 * width + 1, gaussian.sigma))};
    }
    case 4: {
      const Derivative order = c.pick<Derivative>({{1, 0}, {0, 1}, {1, 1}, {2, 0}, {1, 2}});
      return {[=](const Context& on) { return Sobel(on, order, width | 1, options); },
              outer_product(reference::sobel_kernel(order.dy, width | 1),
                            reference::sobel_kernel(order.dx, width | 1))};
    }
    default: {
      const int64_t dx = width % 2;
      const std::vector<double> lines[] = {{3, 10, 3}, {-1, 0, 1}};
      return {[=](const Context& on) {
                return Scharr(on, {dx, 1 - dx}, options);
              },
              outer_product(lines[1 - dx], lines[dx])};
    }
  }
}

void check_linear_filter(Case& c, TierAgreement& tiers) {
  const Shape shape = draw_image_shape(c, 3000);
  const DType from = c.pick({kUInt8, kUInt8, kUInt8, kUInt16, kInt16, kFloat32});
  LinearOptions options{c.pick({from, from, kUInt8, kUInt16, kInt16, kFloat32}),
                        c.pick({1.0, 1.0, 1.0, 0.25, 1 / 9.0, -1.7}),
                        c.pick({0.0, 0.0, 128.0, -3.25}), draw_border(c), draw_fill(c, shape)};
  const auto [make, kernel] = draw_linear_filter(c, options);
  c.describe("kernel ", kernel.shape, " scale ", options.scale, " delta ", options.delta);
  const Tensor x = c.sometimes_scattered(draw_image(c, from, shape));
  const Tensor y = c.run_operator(make, x);
  EXPECT_TRUE(matches(y, reference::filter2d(x, kernel, options)));
  EXPECT_TRUE(y.dtype() == kFloat32 || tiers.holds_for(c, y));
}

Tensor draw_rank_image(Case& c, DType dtype, const Shape& shape) {
  const Tensor x = c.chance(0.2) ? c.tensor({dtype, shape}, 0, 3) : draw_image(c, dtype, shape);
  for (int i = 0; dtype == kFloat32 && i < 6; ++i) {
    const float special = c.pick({NAN, -NAN, INFINITY, -INFINITY});
    x.data<float>()[c.between(0, x.elements() - 1)] = special;
  }
  return c.sometimes_scattered(x);
}

template <class Morphology>
void check_morphology(Case& c, Rank rank) {
  const Shape shape = draw_image_shape(c, 2000);
  const RankOptions options{draw_border(c), draw_fill(c, shape)};
  const int64_t height = c.between(1, 5), width = c.between(1, 7);
  Array mask(c.pick<Shape>({{height, width},
                            {height, width},
                            {height + 7, width + 7},
                            {1, 23 * width},
                            {13 * height, 2}}),
             1);
  const bool is_rectangle = c.chance(0.6);
  for (int64_t i = 1; !is_rectangle && i < mask.size(); ++i)
    mask.values[c.between(1, mask.size() - 1)] = 0;
  c.describe("mask ", mask.shape);
  const Tensor x = draw_rank_image(c, c.pick({kUInt8, kUInt16, kFloat32}), shape);
  const MakeFilter make = [&](const Context& on) {
    return is_rectangle ? Morphology(on, mask.shape, options)
                        : Morphology(on, mask.to_tensor(kBool), options);
  };
  EXPECT_TRUE(matches(c.run_operator(make, x), reference::rank_filter(x, mask, rank, options)));
}

TEST(Filters, LinearFiltersAndMorphologyMatchReferences) {
  TierAgreement tiers;
  const auto rows = named("peak", rows_of<kernels::RowLoadFamily, kernels::TapFamily>(), false);
  for_each_case(270, rows, [&](Case& c) {
    if (c.seed < 200) return check_linear_filter(c, tiers);
    c.seed % 2 == 0 ? check_morphology<Erode>(c, Rank::kLeast)
                    : check_morphology<Dilate>(c, Rank::kGreatest);
  });
}

void check_rank_3x3(Case& c) {
  const Rank rank = std::array{Rank::kLeast, Rank::kMiddle, Rank::kGreatest}[c.seed % 3];
  const Tensor x = c.sometimes_scattered(draw_image(c, kUInt8, draw_image_shape(c, 6000)));
  const RankOptions options{static_cast<Border>(c.between(1, 4))};
  const MakeFilter make = [&](const Context& on) -> WindowFilter {
    if (rank == Rank::kLeast) return Erode(on, 3, options);
    if (rank == Rank::kGreatest) return Dilate(on, 3, options);
    return MedianFilter(on, 3, options);
  };
  EXPECT_TRUE(
      matches(c.run_operator(make, x), reference::rank_filter(x, Array({3, 3}, 1), rank, options)));
}

TEST(Filters, CommonSmallFiltersMatchReferences) {
  for_each_case(84, rows_of<kernels::Filter3x3Family>(), [](Case& c) {
    if (c.seed >= 60) return check_rank_3x3(c);
    // Sobel's two derivatives, Scharr's two, the box and the Gaussian.
    const int kind = c.seed % 10 % 6, dx = kind % 2;
    const std::vector<double> lines[] = {
        {1, 2, 1}, {3, 10, 3}, {1 / 3.0, 1 / 3.0, 1 / 3.0}, {0.25, 0.5, 0.25}, {-1, 0, 1}};
    const int smooth = kind < 4 ? kind / 2 : kind - 2;
    const Array kernel = outer_product(lines[kind < 4 && dx == 0 ? 4 : smooth],
                                       lines[kind < 4 && dx == 1 ? 4 : smooth]);
    const Shape shape = draw_image_shape(c, c.seed == 0 ? 90000 : 2500);
    const Tensor x =
        c.sometimes_scattered(draw_image(c, c.seed % 10 < 6 ? kUInt8 : kFloat32, shape));
    LinearOptions options{.border = static_cast<Border>(c.between(1, 4))};
    const MakeFilter make = [&](const Context& on) -> WindowFilter {
      if (kind < 2) return Sobel(on, {dx, 1 - dx}, 3, options);
      if (kind < 4) return Scharr(on, {dx, 1 - dx}, options);
      if (kind == 4) return BoxFilter(on, 3, options);
      return GaussianBlur(on, {3}, options);
    };
    const Tensor y = c.run_operator(make, x);
    options.dtype = y.dtype();
    EXPECT_TRUE(matches(y, reference::filter2d(x, kernel, options)));
    // The row pipeline, which a general kernel takes, gives the same integers.
    if (x.dtype() == kFloat32) return;
    EXPECT_TRUE(same_bits(y, filter2d(c.context, x, kernel.to_tensor(kFloat64), options)));
  });
}

// Heights on both sides of the most rows whose sum fits 16 bits, and rows that end within a block.
TEST(Filters, TallBoxesOfBrightPixelsDoNotOverflow) {
  for_each_case(10, [](Case& c) {
    const Shape size{std::array{4, 128, 129, 257, 258}[c.seed % 5], c.pick({1, 2, 9})};
    const LinearOptions options{.border = c.seed < 5 ? Border::kReflect : Border::kConstant};
    const Tensor x = c.tensor({kUInt8, {c.between(2, 4), c.between(257, 290)}}, 250, 255);
    const Tensor y =
        c.run_operator([&](const Context& on) { return BoxFilter(on, size, options); }, x);
    const Array mean(size, 1 / static_cast<double>(size[0] * size[1]));
    EXPECT_TRUE(matches(y, reference::filter2d(x, mean, options)));
  });
}

void check_masked_median(Case& c) {
  // The first masks have as many places as there may be.
  const bool is_largest = c.seed < 45;
  const Shape shape = draw_image_shape(c, is_largest ? 200 : 1000);
  const RankOptions options{draw_border(c), draw_fill(c, shape)};
  Array mask(is_largest ? Shape{15, 17} : Shape{c.between(1, 5), c.between(1, 6)}, 1);
  for (int64_t i = 1; !is_largest && i < mask.size(); ++i) mask.values[i] = c.chance(0.6) ? 1 : 0;
  c.describe("mask ", mask.shape);
  const Tensor x = draw_rank_image(c, std::array{kUInt8, kUInt16, kFloat32}[c.seed % 3], shape);
  const MakeFilter make = [&](const Context& on) {
    return MedianFilter(on, mask.to_tensor(kBool), options);
  };
  EXPECT_TRUE(
      matches(c.run_operator(make, x), reference::rank_filter(x, mask, Rank::kMiddle, options)));
}

TEST(Filters, MedianMatchesReference) {
  for_each_case(60, rows_of<kernels::MedianFamily>(), [](Case& c) {
    if (c.seed >= 42) return check_masked_median(c);
    const int64_t side = std::array{1, 3, 5, 7, 9, 13, 17}[c.seed % 7];
    const Shape shape = draw_image_shape(c, 8000 / (side + 2));
    // With any other border, 3 x 3 bytes have a kernel of another family.
    const RankOptions options{c.seed == 15 ? Border::kConstant : draw_border(c),
                              draw_fill(c, shape)};
    c.describe("side ", side);
    const Tensor x = draw_rank_image(c, std::array{kUInt8, kUInt16, kFloat32}[c.seed % 3], shape);
    const MakeFilter make = [&](const Context& on) { return MedianFilter(on, side, options); };
    EXPECT_TRUE(matches(c.run_operator(make, x),
                        reference::rank_filter(x, Array({side, side}, 1), Rank::kMiddle, options)));
  });
}

// The cases above are mostly too small to be cut into bands.
TEST(Filters, BandsAndWorkingInPlaceChangeNothing) {
  const MakeFilter makers[] = {
      [](const Context& on) { return GaussianBlur(on, {.sigma = 1.2}, {.border = Border::kWrap}); },
      [](const Context& on) {
        return BoxFilter(on, {21, 10}, {.border = Border::kConstant});
      },
      [](const Context& on) { return Erode(on, 11); },
      [](const Context& on) { return MedianFilter(on, 13); },
  };
  for_each_case(8, [&](Case& c) {
    const MakeFilter& make = makers[c.seed % 4];
    const Tensor x =
        draw_image(c, c.seed < 4 || c.seed == 7 ? kUInt8 : kFloat32, {c.between(80, 99), 131, 2});
    const Tensor y = c.run_operator(make, x);
    make(c.threaded).run(x, x);
    EXPECT_TRUE(same_bits(x, y));
  });
}

TEST(Filters, KnownAnswers) {
  for_each_tier([](const Context& context) {
    const Tensor row = Tensor::of<uint8_t>({1, 4}, {10, 20, 30, 41});
    const Tensor two_left = Tensor::of<int32_t>({1, 5}, {1, 0, 0, 0, 0});
    const std::vector<double> by_border[] = {
        {7, 7, 10, 20}, {10, 10, 10, 20}, {20, 10, 10, 20}, {30, 20, 10, 20}, {30, 41, 10, 20}};
    for (int border = 0; border < 5; ++border) {
      EXPECT_TRUE(holds(
          filter2d(context, row, two_left, {.border = static_cast<Border>(border), .fill = 7}),
          by_border[border]));
    }
    EXPECT_TRUE(holds(box_filter(context, row, {1, 2}), {15, 15, 25, 36}));
    EXPECT_TRUE(holds(gaussian_blur(context, row, {3}), {15, 20, 30, 36}));
    EXPECT_TRUE(
        same_bits(sobel(context, row, {.dx = 1}), Tensor::of<int16_t>({1, 4}, {0, 80, 84, 0})));
    const Tensor white = Array({3, 3}, 255).to_tensor(kUInt8);
    EXPECT_TRUE(same_bits(box_filter(context, white, 1023), white));
    EXPECT_TRUE(same_bits(median_filter(context, white, 255), white));
  });
}

TEST(Filters, TransparentBorderWritesOnlyWholeWindows) {
  const Context& context = default_context();
  const Tensor x = Tensor::of<uint8_t>({3, 4}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const Tensor y = Array({3, 4}, 99).to_tensor(kUInt8);
  const RankOptions transparent{Border::kTransparent};
  Dilate(context, 5, transparent).run(x, y);
  Dilate(context, 3, transparent).run(x, y);
  EXPECT_TRUE(holds(y, {99, 99, 99, 99, 99, 11, 12, 99, 99, 99, 99, 99}));
  EXPECT_TRUE(throws([&] { dilate(context, x, 3, transparent); }, "needs an output"));
}

TEST(Pyramids, HalvingAndDoublingMatchReferences) {
  TierAgreement tiers;
  for_each_case(120, rows_of<kernels::PixelPairFamily>(), [&](Case& c) {
    const Shape shape = draw_image_shape(c, c.seed < 4 ? 40000 : 1500);
    const Tensor x = c.sometimes_scattered(
        draw_image(c, c.pick({kUInt8, kUInt8, kUInt16, kInt16, kFloat32}), shape));
    const PyramidOptions options{draw_border(c), draw_fill(c, shape)};
    const Size size{2 * shape[0] - c.between(0, 1), 2 * shape[1] - c.between(0, 1)};
    const bool down = c.seed % 2 == 0;
    const Tensor y =
        down ? c.run_operator([&](const Context& on) { return PyramidDown(on, options); }, x)
             : c.run_operator([&](const Context& on) { return PyramidUp(on, size); }, x);
    EXPECT_TRUE(matches(y, down ? reference::pyramid_down(x, options.border, options.fill)
                                : reference::pyramid_up(x, size)));
    EXPECT_TRUE(y.dtype() == kFloat32 || tiers.holds_for(c, y));
  });
}

TEST(Canny, MatchesReference) {
  for_each_case(48, rows_of<kernels::CannyFamily>(), [](Case& c) {
    const Shape shape = c.seed < 3 ? Shape{150, 211} : Shape{c.size(1, 20), c.size(1, 150)};
    const CannyOptions options{3 + 2 * (c.seed % 3), c.pick<GradientNorm>(), draw_border(c),
                               draw_fill(c, shape)};
    // Blurred noise has long ridges, and two levels have ties.
    const Tensor noise = c.tensor({kUInt8, shape}, 0, c.pick({255, 255, 1}));
    const double gain = noise.data<uint8_t>()[0] > 1 ? 1 : 255;
    const Tensor x =
        c.sometimes_scattered(box_filter(c.context, noise, c.pick({1, 3, 5}), {.scale = gain}));
    const double low = c.real(0, 60) * std::pow(3.5, options.size - 3), high = low * c.real(1, 4);
    c.describe("size ", options.size, " ", options.norm, " from ", low, " to ", high);
    const Tensor y =
        c.run_operator([&](const Context& on) { return Canny(on, low, high, options); }, x);
    EXPECT_TRUE(matches(y, reference::canny(x, low, high, options)));
  });
}

TEST(Canny, FollowsAWeakEdgeThroughEveryBand) {
  for (const int64_t strong_row : {0, 399}) {
    Array step({400, 200});
    for (int64_t i = 0; i < step.size(); ++i)
      step.values[i] =
          i % 200 < 100 ? 0 : std::max<double>(20, 40 - std::abs(i / 200 - strong_row));
    const Tensor x = step.to_tensor(kUInt8);
    const Array edges(canny(Context({.threads = 3}), x, 50, 150));
    EXPECT_EQ((edges[{399 - strong_row, 99}]), 255);
    EXPECT_EQ(edges.values, reference::canny(x, 50, 150, {}).values);
  }
}

TEST(Filters, WarmRunsAllocateNothing) {
  const Context context({.threads = 1});
  const Tensor x = Random(0).tensor({kUInt8, {60, 80}}, 0, 255);
  const Tensor y(x.info()), half({kUInt8, {30, 40}});
  const GaussianBlur blur(context, {5});
  const Canny edges(context, 50, 100);
  const PyramidDown down(context);
  const PyramidUp up(context);
  const auto run_all = [&] {
    blur.run(x, y);
    edges.run(y, y);
    down.run(x, half);
    up.run(half, y);
  };
  run_all();
  EXPECT_EQ(count_allocations(run_all), 0);
  EXPECT_TRUE(blur.explain(x.info()).starts_with("filter_taps.whole_mean_i16_to_u8"));
}

TEST(Filters, EmptyImagesFlowThrough) {
  const Context& context = default_context();
  for (const Shape& shape : {Shape{0, 5}, Shape{5, 0}, Shape{4, 4, 0}}) {
    const TensorView x = zeros({kUInt8, shape});
    EXPECT_EQ(median_filter(context, x, 3).shape(), shape);
    EXPECT_EQ(laplacian_pyramid(context, x, 3)[0].shape(), shape);
  }
  EXPECT_EQ(canny(context, zeros({kUInt8, {3, 0}}), 1, 2).elements(), 0);
}

TEST(Filters, Refuse) {
  const Context& on = default_context();
  const BoxFilter box(on, 3, {.fill = {1, 2}});
  EXPECT_TRUE(refuses(box, "HW or HWC", f32({4})));
  EXPECT_TRUE(refuses(box, "image is float64", TensorInfo{kFloat64, {4, 4, 2}}));
  EXPECT_TRUE(refuses(box, "fill has 2", f32({4, 4, 3})));
  EXPECT_TRUE(refuses(Erode(on, 3), "image is int16", TensorInfo{kInt16, {4, 4}}));
  EXPECT_TRUE(refuses(Canny(on, 1, 2), "one channel", TensorInfo{kUInt8, {4, 4, 3}}));
  EXPECT_TRUE(refuses(Canny(on, 1, 2), sizeof(void*) == 4 ? "too large" : "2^32",
                      TensorInfo{kUInt8, {1 << 17, 1 << 17}}));
  EXPECT_TRUE(refuses(PyramidUp(on, Size{9, 8}), "twice", f32({4, 4})));

  const TensorView x = zeros(f32({4, 4}));
  const std::pair<std::function<void()>, const char*> refused[] = {
      {[&] {
         BoxFilter(on, 3).run(x, Tensor(f32({4, 5})));
       },
       "box_filter: "},
      {[&] { BoxFilter(on, 0); }, "from 1 to 1023"},
      {[&] {
         BoxFilter(on, {1, 2, 3});
       },
       "(height, width)"},
      {[&] { BoxFilter(on, 3, {.dtype = kInt32}); }, "dtype is int32"},
      {[&] { BoxFilter(on, 3, {.scale = NAN}); }, "scale is"},
      {[&] { Filter2D(on, zeros(f32({3}))); }, "must be 2-D"},
      {[&] {
         Filter2D(on, zeros(f32({1 << 14, 1 << 14})));
       },
       "from 1 to 1023"},
      {[&] {
         Filter2D(on, Tensor::of<float>({1, 1}, {INFINITY}));
       },
       "finite"},
      {[&] { GaussianBlur(on, {}); }, "both zero"},
      {[&] { GaussianBlur(on, {4}); }, "odd"},
      {[&] {
         GaussianBlur(on, {3, -1});
       },
       "sigma is -1"},
      {[&] {
         GaussianBlur(on, {0, 1e300});
       },
       "more than 1023"},
      {[&] { Sobel(on, {}); }, "not both 0"},
      {[&] {
         Sobel(on, {3, 0});
       },
       "dx is 3"},
      {[&] {
         Sobel(on, {1, 0}, 33);
       },
       "size is 33"},
      {[&] {
         Scharr(on, {1, 1});
       },
       "one must be 1"},
      {[&] { Dilate(on, x); }, "all zeros"},
      {[&] { MedianFilter(on, 4); }, "size is 4"},
      {[&] { Canny(on, 2, 1); }, "low is 2"},
      {[&] { Canny(on, 1, 2, {.size = 9}); }, "size is 9"},
      {[&] { Canny(on, 1, 2, {.border = Border::kTransparent}); }, "'transparent'"},
      {[&] { gaussian_pyramid(on, x, 0); }, "levels is 0"},
      {[&] {
         laplacian_pyramid(on, x, 1, {.fill = {1, 2}});
       },
       "laplacian_pyramid: fill has 2"},
  };
  for (const auto& [action, words] : refused) EXPECT_TRUE(throws(action, words)) << words;
}

TEST(Dilate, TakesAMaskOfAnyMagnitude) {
  const Tensor mask = Tensor::of<float>({1, 3}, {1e30F, 0, -1e-30F});
  const Tensor image = Tensor::of<uint8_t>({1, 5}, {0, 0, 7, 0, 0});
  EXPECT_TRUE(holds(dilate(default_context(), image, mask), {0, 7, 0, 7, 0}));
}

}  // namespace
}  // namespace swath::test
