#include "swath/boxes.h"

#include "casters.h"

namespace swath::python {
namespace {

std::vector<float> floats_of(const PerChannel& numbers) {
  return {numbers.values.begin(), numbers.values.end()};
}

// One number stands for all.
template <size_t kCount>
std::array<float, kCount> each_of(const std::string& argument, const PerChannel& numbers) {
  if (numbers.values.size() != 1 && numbers.values.size() != kCount) {
    throw Error(argument + " has " + std::to_string(numbers.values.size()) +
                " values; it must have one or " + std::to_string(kCount));
  }
  std::array<float, kCount> result;
  for (size_t i = 0; i < kCount; ++i)
    result[i] = static_cast<float>(numbers[static_cast<int64_t>(i)]);
  return result;
}

}  // namespace

void bind_boxes(nb::module_& module) {
  using Limit = std::optional<int64_t>;
  using Numbers = const std::optional<PerChannel>&;
  const auto none = [](const char* name) { return nb::arg(name) = nb::none(); };

  module.def(
      "prior_boxes",
      [](Size map_size, Size image_size, const PerChannel& min_sizes, Numbers max_sizes,
         Numbers aspect_ratios, bool flip, bool clip, Numbers step, float offset,
         ContextArgument context) {
        const PriorBoxOptions options{
            floats_of(min_sizes),
            floats_of(max_sizes.value_or(PerChannel())),
            floats_of(aspect_ratios.value_or(PerChannel())),
            flip,
            clip,
            step ? std::optional(each_of<2>("prior_boxes: step", *step)) : std::nullopt,
            offset};
        return without_gil([&] { return prior_boxes(context, map_size, image_size, options); });
      },
      "map_size"_a, "image_size"_a, "min_sizes"_a, nb::kw_only(), none("max_sizes"),
      none("aspect_ratios"), "flip"_a = true, "clip"_a = false, none("step"), "offset"_a = 0.5,
      none("context"),
      "Returns SSD's prior boxes around each cell of a feature map, as float32 rows of\n"
      "(x1, y1, x2, y2) in fractions of the image. Each of `min_sizes` gives a square, a\n"
      "larger square if there are `max_sizes`, and a box for each aspect ratio, and for\n"
      "its reciprocal with `flip`. Sizes and `step`, the distance between cells, are in\n"
      "pixels of the image. `offset` places a box's centre within its cell, and `clip`\n"
      "cuts the boxes to the image.");

  module.def(
      "decode_boxes",
      [](const TensorView& boxes, const TensorView& deltas, BoxCoding coding,
         const PerChannel& variances, BoxFormat box_format, std::optional<float> max_growth,
         bool inclusive, std::optional<Size> clip, ContextArgument context) {
        const DecodeBoxesOptions options{
            coding,     each_of<4>("decode_boxes: variances", variances),
            box_format, max_growth.value_or(INFINITY),
            inclusive,  clip};
        return without_gil([&] { return decode_boxes(context, boxes, deltas, options); });
      },
      "boxes"_a, "deltas"_a, nb::kw_only(), "coding"_a = "center_size", "variances"_a = 1,
      "box_format"_a = "corners", none("max_growth"), "inclusive"_a = false, none("clip"),
      none("context"),
      "Moves boxes [N, 4] by deltas [N, 4], [N, C, 4] or `[N, C * 4]`, which are first\n"
      "multiplied by `variances`, and returns float32 (x1, y1, x2, y2) in the shape of the\n"
      "deltas. `coding` is `center_size`, `corner` or `corner_size`, and the `box_format`\n"
      "of `boxes` is `corners` or `center`. `max_growth` limits the factor by which\n"
      "`center_size` may scale a side, and `clip` is the (height, width) of an image to\n"
      "cut the results to. With `inclusive`, a box's width is `x2 - x1 + 1`, as in Faster\n"
      "R-CNN.");

  module.def(
      "region_proposals",
      [](const TensorView& scores, const TensorView& deltas, const TensorView& anchors,
         Size image_size, float stride, float min_size, int64_t max_candidates,
         int64_t max_proposals, float iou_threshold, bool inclusive, Layout layout,
         ContextArgument context) {
        const ProposalOptions options{stride,        min_size,  max_candidates, max_proposals,
                                      iou_threshold, inclusive, layout};
        const Proposals found = without_gil([&] {
          return region_proposals(context, scores, deltas, anchors, image_size, options);
        });
        return nb::make_tuple(found.rois, found.scores);
      },
      "scores"_a, "deltas"_a, "anchors"_a, "image_size"_a, nb::kw_only(), "stride"_a = 16.0,
      "min_size"_a = 16.0, "max_candidates"_a = 6000, "max_proposals"_a = 300,
      "iou_threshold"_a = 0.7, "inclusive"_a = false, "layout"_a = "NCHW", none("context"),
      "Returns Faster R-CNN's region proposals as `(rois, scores)`, where `rois` has rows\n"
      "of (batch item, x1, y1, x2, y2), as `roi_align` takes them. `anchors` is [A, 4] for\n"
      "the first cell, and cells are `stride` pixels apart. `scores` is a batch of feature\n"
      "maps with A channels, and `deltas` one with four times as many. For each image, the\n"
      "best `max_candidates` boxes go through non-maximum suppression, and at most\n"
      "`max_proposals` are kept.");

  module.def(
      "select_detections",
      [](const TensorView& boxes, const TensorView& scores, float iou_threshold,
         std::optional<float> score_threshold, Limit max_per_class, Limit max_candidates,
         Limit max_detections, std::optional<int64_t> background, int64_t classes_per_box,
         ContextArgument context) {
        const DetectionOptions options{iou_threshold,
                                       score_threshold,
                                       max_per_class.value_or(INT64_MAX),
                                       max_candidates.value_or(INT64_MAX),
                                       max_detections.value_or(INT64_MAX),
                                       background,
                                       classes_per_box};
        const DetectedBoxes found =
            without_gil([&] { return select_detections(context, boxes, scores, options); });
        return nb::make_tuple(found.boxes, found.scores, found.classes, found.indices);
      },
      "boxes"_a, "scores"_a, nb::kw_only(), "iou_threshold"_a = 0.5, none("score_threshold"),
      none("max_per_class"), none("max_candidates"), none("max_detections"), none("background"),
      "classes_per_box"_a = 0, none("context"),
      "Runs non-maximum suppression on one image's scores [N, C] and boxes [N, 4],\n"
      "[N, C, 4] or `[N, C * 4]`. Returns `(boxes, scores, classes, indices)`, best first,\n"
      "where the last two are each detection's column and row in `scores`. The class\n"
      "`background` is never reported. A box suppresses only boxes of its own class,\n"
      "unless `classes_per_box` is above 0: then all boxes compete, and each survivor is\n"
      "reported with that many of its best classes.");
}

}  // namespace swath::python
