#include "reference/features.h"

#include <cmath>

#include "image/image_cases.h"
#include "kernels/features/features.h"
#include "kernels/filter/filter.h"
#include "swath/optical_flow.h"
#include "swath/resize.h"

namespace swath::test {
namespace {

using enum DType;
using reference::Array;

// The first cases are large enough to be cut into bands. The others are tiny, or have rows that end
// on either side of a kernel's block.
Shape draw_grey_shape(Case& c) {
  if (c.seed < 2) return {c.between(130, 140), c.between(250, 260)};
  return c.chance(0.3) ? Shape{c.between(1, 9), c.between(1, 9)}
                       : Shape{c.size(5, 24), c.between(20, 140)};
}

// Blurred noise has corners and regions, and few levels make ties.
Tensor draw_scene(Case& c, const Shape& shape) {
  const double levels = c.pick({255, 255, 3});
  const Tensor noise = c.tensor({kUInt8, shape}, 0, levels);
  return c.sometimes_scattered(
      box_filter(c.context, noise, c.pick({1, 3}), {.scale = 255 / levels}));
}

Array columns_of(const Array& rows, int64_t first, int64_t count) {
  return sliced<TensorView>(rows.to_tensor(kFloat64), 1, first, count);
}

TEST(FastCorners, MatchReference) {
  for_each_case(30, rows_of<kernels::FastFamily>(), [](Case& c) {
    const Tensor x = draw_scene(c, draw_grey_shape(c));
    const int64_t threshold = c.pick({0, 1, 10, 30, 85, 140});
    const bool suppress = c.seed % 2 == 0;
    c.describe(x.info(), " threshold ", threshold, " suppress ", int{suppress});
    const Array expected = reference::fast_corners(x, threshold, suppress);
    const int64_t count = expected.shape[0];
    const Corners corners = fast_corners(c.context, x, threshold, {suppress});
    EXPECT_TRUE(matches(corners.places, columns_of(expected, 0, 2)));
    EXPECT_TRUE(holds(corners.scores, columns_of(expected, 2, 1).values));

    // Outputs that are too short get the first corners.
    const int64_t room = c.between(count / 2, count);
    const Tensor places = c.run({kInt32, {room, 2}}, [&](const Context& on, const MutableView& to) {
      EXPECT_EQ(FastCorners(on, threshold, {suppress}).run(x, to, c.tensor({kInt32, {room}})),
                count);
    });
    EXPECT_TRUE(same_bits(places, sliced(corners.places, 0, 0, room)));
  });
}

TEST(Corners, HarrisAndGoodFeaturesMatchReferences) {
  TierAgreement tiers;
  for_each_case(36, rows_of<kernels::CornerFamily>(), [&](Case& c) {
    const Shape shape = c.seed < 2 ? Shape{70, 131} : draw_grey_shape(c);
    const Tensor x = c.seed % 4 == 3 ? c.tensor(f32(shape)) : draw_scene(c, shape);
    const HarrisOptions options{c.pick({1, 2, 3, 3, 4, 7}), 3 + 2 * (c.seed % 3), c.real(0, 0.1)};
    c.describe("block ", options.block, " size ", options.size);
    const Tensor response =
        c.run_operator([&](const Context& on) { return HarrisResponse(on, options); }, x);
    EXPECT_TRUE(
        matches(response, reference::corner_response(x, options.block, options.size, options.k)));
    if (options.size != 3) return;

    const GoodFeaturesOptions good{c.pick({0.0, 0.01, 0.3}), c.pick({0.0, 1.5, 5.0, 17.0, 1e300}),
                                   options.block, options.k};
    const int64_t count = c.pick({5, 1000});
    const Tensor places = good_features(c.context, x, count, good);
    EXPECT_TRUE(matches(
        places, reference::good_features(response, count, good.quality, good.min_distance)));
    EXPECT_TRUE(same_bits(good_features(c.threaded, x, count, good), places));
    EXPECT_TRUE(tiers.holds_for(c, places));
  });
}

// Noise has no responses so near each other that rounding could change their order.
TEST(Corners, GoodFeaturesTakeTheSmallerEigenvalue) {
  for_each_case(6, [](Case& c) {
    const Tensor x = c.tensor({kUInt8, {c.size(12, 40), c.size(12, 90)}}, 0, 255);
    const Array response = reference::corner_response(x, 3, 3, {}).value;
    EXPECT_TRUE(matches(good_features(c.context, x, 20, {.quality = 0.1, .min_distance = 4}),
                        reference::good_features(response, 20, 0.1, 4)));
  });
}

TEST(Corners, SuppressionMatchesReference) {
  for_each_case(24, named("peak", rows_of<kernels::TapFamily>()), [](Case& c) {
    const Shape shape{c.size(1, 12), c.pick({1, 7, 150}), c.between(1, 2)};
    const DType dtype = std::array{kUInt8, kUInt16, kFloat32}[c.seed % 3];
    const Tensor x = c.chance(0.5) ? c.tensor({dtype, shape}, 0, 3) : draw_image(c, dtype, shape);
    for (int i = 0; dtype == kFloat32 && i < 9; ++i) {
      const float special = c.pick({NAN, -NAN, INFINITY, -INFINITY});
      x.data<float>()[c.between(0, x.elements() - 1)] = special;
    }
    const int64_t size = c.pick({1, 3, 3, 5, 11});
    c.describe("size ", size);
    const Tensor y = c.run_operator([&](const Context& on) { return SuppressNonMaxima(on, size); },
                                    c.sometimes_scattered(x));
    EXPECT_TRUE(matches(y, reference::suppress_non_maxima(x, size)));
  });
}

// Stripes as steep as can be, in the largest window, would show a sum that overflows.
TEST(OpticalFlow, KernelsMatchReference) {
  for_each_case(12, rows_of<kernels::FlowFamily>(), [](Case& c) {
    const bool is_striped = c.seed < 2;
    const int64_t height = is_striped ? kernels::kMaxFlowWindow : c.between(1, 25);
    const int64_t width = is_striped ? 32 : c.between(1, 40), stride = 64 + 3;
    const Tensor pixels = c.tensor({kUInt8, {height + 3, stride}}, 0, 255);
    for (int64_t i = 0; is_striped && i < pixels.elements(); ++i) {
      pixels.data<uint8_t>()[i] = (c.seed == 0 ? i / stride : i % stride) / 2 % 2 * 255;
    }
    const Tensor weights = c.tensor({kInt16, {128}}, is_striped ? INT16_MAX : 9999, INT16_MAX);
    const int16_t* const weight = weights.data<int16_t>();
    const Tensor slopes({kInt16, {height, 128}});
    const kernels::FlowWindow window{height, width, weight, weight + 9, slopes.data<int16_t>()};
    const double down = is_striped ? 0 : c.real(0, 1), across = is_striped ? 0 : c.real(0, 1);
    const auto kernel = kernels::select<kernels::FlowFamily>(c.context, {}).function();
    const uint8_t* const first = pixels.data<uint8_t>();
    const auto sums = kernel.measure({first, stride}, down, across, window);
    const auto correlations = kernel.correlate({first + stride + 1, stride}, window);

    // The kernels round `across` to 64ths, and then a slope to within two units.
    const Array image(pixels);
    std::array<double, 11> expected{}, tolerance{};
    reference::for_each_index({height, width}, [&](const Dims& at) {
      const auto slope =
          reference::scharr_slopes(image, static_cast<double>(at[0] + 1) + down,
                                   static_cast<double>(at[1] + 1) + std::round(across * 64) / 64);
      const double share = weight[at[0]] * 0x1p-15 * weight[9 + at[1]] * 0x1p-15;
      for (int i = 0; i < 11; ++i) {
        const double own = slope[i < 8 ? i % 2 : (i - 8) / 2];
        const double other =
            i < 8 ? image[{at[0] + 1 + i / 4, at[1] + 1 + i / 2 % 2}] : slope[(i - 7) / 2];
        expected[i] += share * own * other;
        tolerance[i] += 2 * (std::abs(other) + (i < 8 ? 0 : std::abs(own) + 2));
      }
    });
    for (int i = 0; i < 11; ++i) {
      EXPECT_NEAR(i < 8 ? correlations[i] : sums[i - 8], expected[i], tolerance[i]) << i;
    }
  });
}

// Waves of several lengths, moved by (dy, dx).
Tensor waves(const Shape& shape, double dy, double dx) {
  Array image(shape);
  reference::for_each_index(shape, [&](const Dims& at) {
    const double y = static_cast<double>(at[0]) - dy, x = static_cast<double>(at[1]) - dx;
    image[at] = 128 + 35 * (std::sin(0.11 * y + 0.03 * x) + std::sin(0.13 * x - 0.02 * y)) +
                25 * (std::sin(0.47 * y - 0.1 * x) + std::sin(0.41 * x + 0.09 * y));
  });
  return image.to_tensor(kUInt8);
}

TEST(OpticalFlow, FindsAKnownShift) {
  TierAgreement tiers;
  for_each_case(8, [&](Case& c) {
    const Shape shape{c.between(90, 100), c.between(100, 130)};
    const double dy = c.real(-6, 6), dx = c.real(-6, 6);
    const Tensor before = c.sometimes_scattered(waves(shape, 0, 0));
    const Tensor after = c.sometimes_scattered(waves(shape, dy, dx));
    const OpticalFlowOptions options{.window = c.pick({14, 21, 21, 35})};
    c.describe("shift ", dy, " ", dx, " window ", options.window);
    // The first half lie well inside, and the others anywhere, even outside.
    Array points(c.tensor(f32({60, 2}), 25, 65));
    for (int64_t i = 60; i < 120; ++i) points.values[i] = c.real(-3, 133);
    const Tensor given = c.sometimes_scattered(points.to_tensor(kFloat64));
    const Tensor found = c.tensor({kBool, {60}});
    const Tensor moved = c.run(f32({60, 2}), [&](const Context& on, const MutableView& to) {
      OpticalFlow(on, options).run(before, after, given, to, found);
    });
    const Array ends(moved);
    for (int64_t i = 0; i < 30; ++i) {
      EXPECT_TRUE(found.data<bool>()[i]);
      EXPECT_LT(std::hypot(ends[{i, 0}] - points[{i, 0}] - dy, ends[{i, 1}] - points[{i, 1}] - dx),
                0.05);
    }
    EXPECT_TRUE(tiers.holds_for(c, moved));
  });
}

TEST(OpticalFlow, LeavesPointsThatItCannotFollow) {
  for_each_tier([](const Context& context) {
    const Tensor scene = waves({40, 50}, 0, 0), flat = Array({40, 50}, 77).to_tensor(kUInt8);
    const Tensor points = Tensor::of<float>(
        {7, 2}, {20.25F, 3, -0.5F, 49.5F, -1, 5, 5, 50, NAN, 5, 5, INFINITY, -1e30F, 1e30F});
    const Flow still = optical_flow(context, scene, scene, points);
    EXPECT_TRUE(holds(still.found, {1, 1, 0, 0, 0, 0, 0}));
    EXPECT_TRUE(same_bits(still.points, points));
    for (const TensorView& frame :
         {TensorView(flat), zeros({kUInt8, {1, 1}}), zeros({kUInt8, {0, 9}})}) {
      const Flow lost = optical_flow(context, frame, frame, points, {.min_eigenvalue = 0});
      EXPECT_TRUE(holds(lost.found, std::vector<double>(7, 0)));
      EXPECT_TRUE(same_bits(lost.points, points));
    }
    const Tensor leaving = Tensor::of<int32_t>({1, 2}, {20, 1});
    EXPECT_TRUE(holds(optical_flow(context, scene, waves({40, 50}, 0, -3), leaving).found, {0}));
    EXPECT_EQ(optical_flow(context, scene, scene, zeros(f32({0}))).points.shape(), (Shape{0, 2}));
  });
}

TEST(Hog, MatchesReference) {
  TierAgreement tiers;
  for_each_case(24, rows_of<kernels::HogFamily>(), [&](Case& c) {
    const HogOptions options{c.pick({1, 3, 4, 8}), c.between(1, 3), c.pick({2, 9, 9, 20}),
                             c.chance(0.5)};
    const Shape shape{c.seed < 2 ? 70 : c.size(1, 5 * options.cell),
                      c.seed < 2 ? 80 : c.between(1, 19 * options.cell), c.pick({1, 1, 3, 4})};
    c.describe("cell ", options.cell, " block ", options.block, " bins ", options.bins);
    const Tensor x = draw_scene(c, shape);
    const Tensor y = c.run_operator([&](const Context& on) { return Hog(on, options); }, x);
    EXPECT_TRUE(matches(y, reference::hog(x, options)));
    EXPECT_TRUE(tiers.holds_for(c, y));
  });
}

TEST(Hog, DetectorScoresEveryWindowOfEveryLevel) {
  TierAgreement tiers;
  for_each_case(8, [&](Case& c) {
    const Shape shape{c.size(20, 40), c.seed == 0 ? 570 : c.size(20, 60), c.pick({1, 3})};
    const Tensor x = draw_scene(c, shape);
    const int64_t block = c.between(1, 2), cell = 4;
    const Array weights(c.tensor(f32({c.between(1, 3), c.between(1, 3), block, block, 5})));
    HogDetectOptions options{cell, c.chance(0.5), -1e9, c.real(1.2, 2), c.between(1, 4), {}};
    std::vector<double> boxes, scores;
    for (double level = 0; level < static_cast<double>(options.levels); ++level) {
      const auto shrunk = [&](int axis) {
        return std::llrint(static_cast<double>(shape[axis]) / std::pow(options.scale, level));
      };
      const Array blocks = hog(c.context, resize(c.context, x, {shrunk(0), shrunk(1)}),
                               {cell, block, 5, options.gamma});
      const auto windows = [&](int axis) {
        return std::max<int64_t>(blocks.shape[axis] - weights.shape[axis] + 1, 0);
      };
      reference::for_each_index({windows(0), windows(1)}, [&](const Dims& at) {
        double& score = scores.emplace_back(0.5);
        reference::for_each_index(weights.shape, [&](const Dims& i) {
          score += weights[i] * blocks[{at[0] + i[0], at[1] + i[1], i[2], i[3], i[4]}];
        });
        for (int i = 0; i < 4; ++i) {
          const int64_t cells = at[i % 2] + i / 2 * (weights.shape[i % 2] + block - 1);
          boxes.push_back(static_cast<double>(cells * cell * shape[i % 2]) / shrunk(i % 2));
        }
      });
    }
    const Tensor model = c.sometimes_scattered(weights.to_tensor(kFloat32));
    const Detections all = hog_detect(c.context, x, model, 0.5, options);
    const int64_t count = std::ssize(scores);
    EXPECT_TRUE(matches(all.boxes, Array({count, 4}, boxes)));
    EXPECT_TRUE(matches(all.scores, {Array({count}, scores), Array({count}, 1e-5)}));
    EXPECT_TRUE(same_bits(hog_detect(c.threaded, x, model, 0.5, options).scores, all.scores));
    EXPECT_TRUE(tiers.holds_for(c, all.scores));
  });
}

TEST(Thresholds, MatchReferences) {
  TierAgreement tiers;
  for_each_case(30, rows_of<kernels::AdaptiveFamily>(), [&](Case& c) {
    const Tensor x = draw_scene(c, c.seed < 2 ? Shape{140, 90} : draw_image_shape(c, 1200));
    const int64_t size = c.seed < 2 ? 5 : c.pick({3, 5, 11, 17});
    const double offset = c.pick({0.0, 2.0, -1.5, 7.25, 1e9});
    const AdaptiveThresholdOptions options{
        static_cast<AdaptiveMethod>(c.seed % 2),
        c.pick({ThresholdMode::kBinary, ThresholdMode::kBinaryInverse}), c.pick({255.0, 1.0})};
    c.describe(options.method, " ", size, " offset ", offset, " ", options.mode);
    const Tensor y = c.run_operator(
        [&](const Context& on) { return AdaptiveThreshold(on, size, offset, options); }, x);
    EXPECT_TRUE(matches(y, reference::adaptive_threshold(x, size, offset, options)));
    EXPECT_TRUE(tiers.holds_for(c, y));

    const Tensor grey = draw_image(c, c.seed % 8 == 0 ? kUInt16 : kUInt8, {c.between(1, 9), 19});
    EXPECT_EQ(otsu_threshold(c.context, grey), reference::otsu_threshold(grey));
  });
}

TEST(ConnectedComponents, MatchReference) {
  for_each_case(40, rows_of<kernels::PixelRunFamily>(), [](Case& c) {
    const Shape shape = c.seed % 8 == 7 ? Shape{c.between(1, 5), 128} : draw_grey_shape(c);
    const double limit = c.seed < 2 ? 120 : c.pick({-1, 60, 110, 128, 150, 255});
    const Tensor x = c.sometimes_scattered(
        threshold(c.context, draw_scene(c, shape), limit, {ThresholdMode::kToZero}));
    const ComponentsOptions options{c.seed % 2 == 0 ? 8 : 4};
    c.describe(x.info(), " above ", limit, " connectivity ", options.connectivity);
    const reference::Regions expected = reference::connected_components(x, options.connectivity);
    const Components found = connected_components(c.context, x, options);
    EXPECT_TRUE(matches(found.labels, expected.labels));
    EXPECT_TRUE(matches(found.stats, expected.stats));
    EXPECT_TRUE(matches(found.centroids, expected.centroids));

    // Outputs that are too short get the first labels' statistics.
    const int64_t count = expected.stats.shape[0], room = c.between(0, count);
    const Tensor stats = c.scattered(c.tensor({kInt32, {room, 5}}));
    const Tensor centroids = c.scattered(c.tensor({kFloat64, {room, 2}}));
    const Tensor labels = c.run(found.labels.info(), [&](const Context& on, const MutableView& to) {
      EXPECT_EQ(ConnectedComponents(on, options).run(x, to, stats, centroids), count);
    });
    EXPECT_TRUE(same_bits(labels, found.labels));
    EXPECT_TRUE(same_bits(stats, sliced(found.stats, 0, 0, room)));
  });
}

TEST(ImageFeatures, FlatAndEmptyImagesHaveNone) {
  const Context& on = default_context();
  const Tensor model = Array({1, 1, 2, 2, 9}, 1).to_tensor(kFloat32);
  constexpr int64_t kHuge = int64_t{1} << (sizeof(void*) == 4 ? 24 : 40);
  for (const Shape& shape : {Shape{0, 0}, {0, kHuge}, {5, 0}, {1, 1}, {20, 90}}) {
    const Tensor x = Array(shape, 9).to_tensor(kUInt8);
    EXPECT_EQ(fast_corners(on, x, 0).places.shape(), (Shape{0, 2}));
    EXPECT_EQ(good_features(on, x, 9, {.quality = 0}).shape(), (Shape{0, 2}));
    EXPECT_TRUE(matches(harris_response(on, x), Array(shape)));
    EXPECT_TRUE(matches(adaptive_threshold(on, x, 3), Array(shape)));
    const Tensor blocks = hog(on, x);
    EXPECT_TRUE(matches(blocks, Array(blocks.shape())));
    EXPECT_EQ(hog_detect(on, x, model, -0.1F).boxes.shape(), (Shape{0, 4}));
    EXPECT_EQ(otsu_threshold(on, x), 0);
    EXPECT_EQ(connected_components(on, x).stats.shape()[0], x.elements() > 0 ? 2 : 1);
  }
}

TEST(ImageFeatures, WarmRunsAllocateNothing) {
  const Context on({.threads = 2});
  const Tensor x = Random(0).tensor({kUInt8, {90, 100}}, 0, 255), y(x.info());
  const Tensor places({kInt32, {9, 2}}), scores({kInt32, {9}}), response(f32(x.shape()));
  const Tensor moved(f32({9, 2})), found({kBool, {9}}), blocks(f32({10, 11, 2, 2, 9}));
  const Tensor boxes(f32({9, 4})), box_scores(f32({9})), labels({kInt32, x.shape()});
  const Tensor stats({kInt32, {9, 5}}), centroids({kFloat64, {9, 2}});
  const FastCorners fast(on, 20);
  const HarrisResponse harris(on);
  const SuppressNonMaxima suppress(on);
  const GoodFeatures good(on, 9, {.min_distance = 5});
  const OpticalFlow flow(on);
  const Hog describe(on);
  const HogDetect detect(on, Random(1).tensor(f32({3, 2, 2, 2, 9})), 0, {.scale = 1.3});
  const AdaptiveThreshold adaptive(on, 5);
  const ConnectedComponents components(on);
  const auto run_all = [&] {
    fast.run(x, places, scores);
    harris.run(x, response);
    suppress.run(x, y);
    good.run(x, places);
    flow.run(x, x, places, moved, found);
    describe.run(x, blocks);
    detect.run(x, boxes, box_scores);
    otsu_threshold(on, x);
    adaptive.run(x, y);
    components.run(y, labels, stats, centroids);
  };
  run_all();
  EXPECT_EQ(count_allocations(run_all), 0);
}

TEST(ImageFeatures, Refuse) {
  const Context& on = default_context();
  const TensorInfo grey{kUInt8, {9, 9}};
  EXPECT_TRUE(refuses(HarrisResponse(on), "one channel", f32({4, 4, 3})));
  EXPECT_TRUE(refuses(GoodFeatures(on, 1), "2^30", TensorInfo{kUInt8, {1 << 15, (1 << 15) + 1}}));
  EXPECT_TRUE(refuses(Hog(on), "1 to 4 channels", TensorInfo{kUInt8, {4, 4, 5}}));
  EXPECT_TRUE(refuses(AdaptiveThreshold(on, 3), "image is float32", f32({4, 4})));
  EXPECT_TRUE(refuses(SuppressNonMaxima(on), "response is int16", TensorInfo{kInt16, {4, 4}}));

  const TensorView x = zeros(grey), model = zeros(f32({1, 1, 2, 2, 9})),
                   points = zeros(f32({3, 2}));
  const TensorView taller = zeros({kUInt8, {10, 9}}), triples = zeros(f32({2, 3}));
  const Tensor three({kInt32, {3, 2}}), two({kInt32, {2}});
  const Tensor nans = Array(model.shape(), NAN).to_tensor(kFloat32);
  EXPECT_TRUE(throws([&] { FastCorners(on, 256); }, "threshold is 256"));
  EXPECT_TRUE(throws([&] { FastCorners(on, 9).run(x, three, two); }, "must be int32"));
  EXPECT_TRUE(throws([&] { FastCorners(on, 9).run(x, three, selected(three, 1, 0)); }, "overlap"));
  EXPECT_TRUE(throws([&] { HarrisResponse(on, {.block = 32}); }, "block is 32"));
  EXPECT_TRUE(throws([&] { HarrisResponse(on, {.size = 4}); }, "size is 4"));
  EXPECT_TRUE(throws([&] { HarrisResponse(on, {.k = NAN}); }, "k is"));
  EXPECT_TRUE(throws([&] { GoodFeatures(on, -1); }, "count is -1"));
  EXPECT_TRUE(throws([&] { GoodFeatures(on, 1, {.quality = 2}); }, "quality is 2"));
  EXPECT_TRUE(throws([&] { GoodFeatures(on, 1, {.min_distance = NAN}); }, "min_distance is"));
  EXPECT_TRUE(throws([&] { SuppressNonMaxima(on, 4); }, "size is 4"));
  EXPECT_TRUE(throws([&] { optical_flow(on, x, taller, points); }, "one size"));
  EXPECT_TRUE(throws([&] { optical_flow(on, x, x, triples); }, "[n, 2]"));
  EXPECT_TRUE(throws([&] { OpticalFlow(on, {.window = 102}); }, "window is 102"));
  EXPECT_TRUE(throws([&] { OpticalFlow(on, {.levels = 0}); }, "levels is 0"));
  EXPECT_TRUE(throws([&] { Hog(on, {.cell = 0}); }, "cell is 0"));
  EXPECT_TRUE(throws([&] { Hog(on, {.bins = 1}); }, "bins is 1"));
  EXPECT_TRUE(throws([&] { HogDetect(on, points, 0); }, "blocks down"));
  EXPECT_TRUE(throws([&] { HogDetect(on, nans, 0); }, "finite"));
  EXPECT_TRUE(throws([&] { HogDetect(on, model, 0, {.scale = 1}); }, "scale is 1"));
  EXPECT_TRUE(throws([&] { otsu_threshold(on, points); }, "image is float32"));
  EXPECT_TRUE(throws([&] { AdaptiveThreshold(on, 1); }, "size is 1"));
  EXPECT_TRUE(
      throws([&] { AdaptiveThreshold(on, 3, 0, {.mode = ThresholdMode::kToZero}); }, "mode"));
  EXPECT_TRUE(throws([&] { ConnectedComponents(on, {6}); }, "connectivity is 6"));
}

}  // namespace
}  // namespace swath::test
