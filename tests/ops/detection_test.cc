#include "reference/detection.h"

#include <cmath>

#include "kernels/roi/roi.h"
#include "reference/math.h"
#include "support/tables.h"
#include "swath/boxes.h"

namespace swath::test {
namespace {

using reference::Array;

// Whole numbers, so that there are tied scores and overlaps right at the threshold.
Tensor whole_numbers(Case& c, const Shape& shape, double high) {
  return c.sometimes_scattered(
      Array(c.tensor({DType::kInt32, shape}, 0, high)).to_tensor(DType::kFloat32));
}

TEST(NonMaxSuppression, MatchesReference) {
  for_each_case(60, [](Case& c) {
    const Shape shape{c.size(0, 2), c.size(1, 3), c.size(0, 120)};
    const Tensor boxes = whole_numbers(c, {shape[0], shape[2], 4}, 12);
    const Tensor scores = whole_numbers(c, shape, 30);
    NonMaxSuppressionOptions options{c.pick({0.0F, 0.25F, 0.5F, 1.0F}),
                                     {},
                                     c.pick<int64_t>({0, 3, 40, INT64_MAX}),
                                     c.pick<BoxFormat>()};
    if (c.chance(0.5)) options.score_threshold = 10;
    EXPECT_TRUE(matches(non_max_suppression(c.threaded, boxes, scores, options),
                        reference::non_max_suppression(boxes, scores, options)));
  });
}

TEST(NonMaxSuppression, TakesOneListAndSkipsNaNScores) {
  const Tensor boxes =
      Tensor::of<float>({4, 4}, {0, 0, 4, 4, 4, 5, 0, 0, 9, 9, 12, 12, NAN, 0, 4, 4});
  const Tensor scores = Tensor::of<float>({4}, {0.5F, 0.75F, NAN, -INFINITY});
  const NonMaxSuppression op(default_context());
  const Tensor kept(op.validate(boxes.info(), scores.info()).value());
  ASSERT_EQ(op.run(boxes, scores, kept), 2);
  EXPECT_TRUE(holds(sliced(kept, 0, 0, 2), {1, 3}));
  EXPECT_EQ(count_allocations([&] { op.run(boxes, scores, kept); }), 0);
}

// The NumPy references in tests/python/test_boxes.py try these on random input.
TEST(Boxes, KnownAnswers) {
  const Context context({.threads = 2});
  const PriorBoxOptions priors{.min_sizes = {2}, .max_sizes = {8}, .aspect_ratios = {4, 1, 0.25F}};
  EXPECT_TRUE(holds(sliced(prior_boxes(context, {1, 2}, {8, 16}, priors), 0, 4, 4),
                    {11. / 16, 3. / 8, 13. / 16, 5. / 8, 10. / 16, 2. / 8, 14. / 16, 6. / 8,
                     10. / 16, 3.5 / 8, 14. / 16, 4.5 / 8, 11.5 / 16, 2. / 8, 12.5 / 16, 6. / 8}));

  const Tensor box = Tensor::of<float>({1, 4}, {2, 4, 6, 12}),
               move = Tensor::of<double>({1, 4}, {1, -1, 0, 99});
  EXPECT_TRUE(holds(decode_boxes(context, box, move, {.max_growth = 2}), {6, -8, 10, 8}));
  EXPECT_TRUE(
      holds(decode_boxes(context, box, move,
                         {.coding = BoxCoding::kCorner, .inclusive = true, .clip = Size{20, 9}}),
            {3, 3, 6, 19}));

  // The second cell's box overlaps the third's, which scores higher.
  const Proposals proposals =
      region_proposals(context, Tensor::of<float>({1, 1, 1, 3}, {1, 2, 3}),
                       zeros(f32({1, 4, 1, 3})), Tensor::of<float>({1, 4}, {0, 0, 8, 4}), {4, 11},
                       {.stride = 2, .min_size = 4, .iou_threshold = 0.5F});
  EXPECT_TRUE(holds(proposals.rois, {0, 4, 0, 11, 4, 0, 0, 0, 8, 4}));
  EXPECT_TRUE(holds(proposals.scores, {3, 1}));
}

TEST(SelectDetections, KeepsTheBestOfEachClassesSurvivors) {
  for_each_case(20, [](Case& c) {
    const int64_t count = c.size(0, 60), classes = c.between(1, 4), most = c.between(0, 30);
    const Tensor boxes = whole_numbers(c, {count, 4}, 12),
                 scores = whole_numbers(c, {count, classes}, 30);
    const Array table(scores);
    const Array kept = reference::non_max_suppression(
        unsqueezed(boxes, 0), unsqueezed(transposed(scores, {1, 0}), 0), {0.25F, 5.0F});
    std::vector<std::array<double, 3>> rows;
    for (int64_t k = 0; k < kept.shape[0]; ++k) {
      const double label = kept[{k, 1}], index = kept[{k, 2}];
      if (label != 0)
        rows.push_back(
            {-table.values[static_cast<int64_t>(index * classes + label)], label, index});
    }
    std::sort(rows.begin(), rows.end());
    rows.resize(std::min<int64_t>(most, std::ssize(rows)));
    std::vector<double> labels, indices;
    for (const auto& row : rows) labels.push_back(row[1]), indices.push_back(row[2]);
    const DetectedBoxes found = select_detections(
        c.threaded, boxes, scores,
        {.iou_threshold = 0.25F, .score_threshold = 5, .max_detections = most, .background = 0});
    EXPECT_TRUE(holds(found.classes, labels));
    EXPECT_TRUE(holds(found.indices, indices));
  });
}

TEST(Roi, MatchesReference) {
  for_each_case(80, rows_of<kernels::RoiFamily>(), [](Case& c) {
    const DType dtype =
        c.pick({DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kFloat16});
    const Shape shape{2, c.seed % 8 < 2 ? 131 : c.size(1, 20), c.size(1, 12), c.size(1, 12)};
    const Tensor x = c.tensor({dtype, shape});
    const Tensor rois = c.tensor(f32({c.size(0, 4), 5}), -4, 18);
    for (int64_t r = 0; r < rois.shape()[0]; ++r)
      rois.data<float>()[5 * r] = static_cast<float>(r % 2);
    const int64_t height = c.between(1, 3);
    const int64_t width = c.between(1, 4);
    const RoiAlignOptions options{c.pick({0.5F, 1.0F}), c.between(0, 2), c.chance(0.5),
                                  c.pick<RoiMode>(), c.pick<Layout>()};
    const Dims order =
        options.layout == Layout::kNHWC ? channels_last_order(4) : row_major_order(4);
    const Tensor input = c.sometimes_scattered(transposed(x, order));
    const auto run = [&](const auto& make) {
      return transposed(c.run_operator(make, input, rois), inverse_order(order));
    };
    if (c.seed % 3 == 0) {
      const Tensor y = run([&](const Context& on) {
        return RoiPool(on, {height, width}, {options.spatial_scale, options.layout});
      });
      EXPECT_TRUE(matches(y, reference::roi_pool(x, rois, height, width, options.spatial_scale)));
    } else {
      const Tensor y = run([&](const Context& on) {
        return RoiAlign(on, {height, width}, options);
      });
      EXPECT_TRUE(matches(y, {reference::roi_align(x, rois, height, width, options),
                              Array(y.shape(), 4 * reference::epsilon_of(dtype))}));
    }
  });
}

TEST(Roi, WildRegionsAreQuickAndStayOnTheMap) {
  const Context& context = default_context();
  const Tensor x = Random(1).tensor(f32({1, 1, 4, 4}), 1, 2);
  const Tensor wide = Tensor::of<float>({1, 5}, {0, -300.25F, 0, 400, 3});
  EXPECT_TRUE(matches(roi_align(context, x, wide, 1),
                      {reference::roi_align(x, wide, 1, 1, {}), Array({1, 1, 1, 1}, 1e-8)}));
  const Tensor wild = Tensor::of<float>(
      {3, 5}, {0, -1e30F, -1e30F, 1e30F, 1e30F, 0, NAN, 0, NAN, 1, 0, 1e12F, 0, 2e12F, INFINITY});
  const RoiAlign align(context, 1);
  const Tensor y = evaluate(align, x, wild);
  EXPECT_TRUE(holds(y, {0, 0, 0}));
  EXPECT_EQ(count_allocations([&] { align.run(x, wild, y); }), 0);
  EXPECT_TRUE(holds(roi_pool(context, x, wild, 1),
                    {*reduce(context, ReduceKind::kMax, x).data<float>(), 0, 0}));
}

TEST(Detection, Refuses) {
  const Context& context = default_context();
  const TensorInfo x = f32({1, 2, 4, 4});
  EXPECT_TRUE(refuses(NonMaxSuppression(context), "[N, 4] and [N]", f32({3, 4}), f32({2})));
  EXPECT_TRUE(
      refuses(NonMaxSuppression(context, {1.5F}), "iou_threshold is 1.5", f32({3, 4}), f32({3})));
  EXPECT_TRUE(refuses(NonMaxSuppression(context, {.max_per_class = -1}), "max_per_class is -1",
                      f32({3, 4}), f32({3})));
  EXPECT_TRUE(refuses(RoiAlign(context, 2), "the shape [R, 5]", x, f32({1, 4})));
  EXPECT_TRUE(refuses(RoiAlign(context, 0), "size is [0]", x, f32({1, 5})));
  EXPECT_TRUE(refuses(RoiAlign(context, 2, {.sampling_ratio = 1000}), "sampling_ratio is 1000", x,
                      f32({1, 5})));
  EXPECT_TRUE(refuses(RoiPool(context, 2), "four axes", f32({2, 4, 4}), f32({1, 5})));
  EXPECT_TRUE(throws(
      [&] {
        roi_pool(context, zeros(x), Tensor::of<float>({1, 5}, {1, 0, 0, 1, 1}), 2);
      },
      "batch item 1"));
}

TEST(RoiAlign, AnEmptyMapWithAHugeSideGivesZeros) {
  const Tensor x(f32({1, 1, 0, int64_t{1} << 41}));
  const Tensor rois = Tensor::of<float>({1, 5}, {0, 0, 0, 4, 4});
  EXPECT_TRUE(holds(evaluate(RoiAlign(default_context(), 1), x, rois), {0}));
}

}  // namespace
}  // namespace swath::test
