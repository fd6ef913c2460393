#include "swath/detection.h"

#include "casters.h"

namespace swath::python {

void bind_detection(nb::module_& module) {
  module.def(
      "non_max_suppression",
      [](const TensorView& boxes, const TensorView& scores, float iou_threshold,
         std::optional<float> score_threshold, std::optional<int64_t> max_per_class,
         BoxFormat box_format, std::optional<int64_t> max_candidates, ContextArgument context) {
        const NonMaxSuppressionOptions options{iou_threshold, score_threshold,
                                               max_per_class.value_or(INT64_MAX), box_format,
                                               max_candidates.value_or(INT64_MAX)};
        return without_gil([&] { return non_max_suppression(context, boxes, scores, options); });
      },
      "boxes"_a, "scores"_a, nb::kw_only(), "iou_threshold"_a = 0.5,
      "score_threshold"_a = nb::none(), "max_per_class"_a = nb::none(), "box_format"_a = "corners",
      "max_candidates"_a = nb::none(), "context"_a = nb::none(),
      "Drops each box whose intersection over union with a better one is above\n"
      "`iou_threshold`. Boxes [N, 4] with scores [N] give the int64 indices of the boxes\n"
      "that are kept, best first, and boxes [B, N, 4] with scores [B, C, N] give rows of\n"
      "(batch item, class, box). Only the best `max_candidates` scores above\n"
      "`score_threshold` take part. `box_format` is `corners`, for two opposite corners,\n"
      "or `center`, for the centre and then the two sides.");

  module.def(
      "roi_align",
      [](const TensorView& x, const TensorView& rois, const PerAxis& size, float spatial_scale,
         int64_t sampling_ratio, bool aligned, RoiMode mode, Layout layout, nb::handle out,
         ContextArgument context) {
        return run_operator(
            RoiAlign(context, size, {spatial_scale, sampling_ratio, aligned, mode, layout}), out, x,
            rois);
      },
      "x"_a, "rois"_a, "size"_a, nb::kw_only(), "spatial_scale"_a = 1.0, "sampling_ratio"_a = 0,
      "aligned"_a = true, "mode"_a = "avg", "layout"_a = "NCHW", "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Resamples regions of a batch of feature maps to `size`, bilinearly, and returns a\n"
      "batch item for each region. `rois` has rows of (batch item, x1, y1, x2, y2), whose\n"
      "coordinates are multiplied by `spatial_scale`; with `aligned`, pixel centres are at\n"
      "halves. A bin has `sampling_ratio` samples along each side, where 0 stands for the\n"
      "side's length, rounded up. `mode` combines the samples, and is `avg` or, as ONNX\n"
      "defines it, `max`.");

  module.def(
      "roi_pool",
      [](const TensorView& x, const TensorView& rois, const PerAxis& size, float spatial_scale,
         Layout layout, nb::handle out, ContextArgument context) {
        return run_operator(RoiPool(context, size, {spatial_scale, layout}), out, x, rois);
      },
      "x"_a, "rois"_a, "size"_a, nb::kw_only(), "spatial_scale"_a = 1.0, "layout"_a = "NCHW",
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Divides regions of a batch of feature maps into `size` bins, and returns the\n"
      "maximum of the whole pixels in each bin, or 0 for an empty one. `rois` has rows of\n"
      "(batch item, x1, y1, x2, y2), whose coordinates are multiplied by `spatial_scale`.");
}

}  // namespace swath::python
