// Corners, optical flow, oriented gradients and regions.
#include <nanobind/stl/tuple.h>

#include "casters.h"
#include "swath/corners.h"
#include "swath/hog.h"
#include "swath/optical_flow.h"
#include "swath/regions.h"

namespace swath::python {
namespace {

void bind_corners(nb::module_& module) {
  module.def(
      "fast_corners",
      [](const TensorView& image, int64_t threshold, bool suppress, ContextArgument context) {
        const Corners corners =
            without_gil([&] { return fast_corners(context, image, threshold, {suppress}); });
        return std::tuple(corners.places, corners.scores);
      },
      "image"_a, "threshold"_a, nb::kw_only(), "suppress"_a = true, "context"_a = nb::none(),
      "`(places, scores)` of the FAST corners in a grey uint8 image: int32 rows of (y, x), and "
      "the\nhighest threshold that finds each. `suppress` keeps those that beat their neighbours.");
  module.def(
      "harris_response",
      [](const TensorView& image, int64_t block, int64_t size, double k, nb::handle out,
         ContextArgument context) {
        return run_operator(HarrisResponse(context, {block, size, k}), out, image);
      },
      "image"_a, nb::kw_only(), "block"_a = 3, "size"_a = 3, "k"_a = 0.04, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Harris's corner response as float32, from Sobel gradients of `size` summed over a `block`.");
  module.def(
      "good_features",
      [](const TensorView& image, int64_t count, double quality, double min_distance, int64_t block,
         std::optional<double> k, ContextArgument context) {
        return without_gil([&] {
          return good_features(context, image, count, {quality, min_distance, block, k});
        });
      },
      "image"_a, "count"_a, nb::kw_only(), "quality"_a = 0.01, "min_distance"_a = 1.0,
      "block"_a = 3, "k"_a = nb::none(), "context"_a = nb::none(),
      "Up to `count` corners to track, strongest first, as int32 rows of (y, x). A `k` takes "
      "Harris's\nresponse in place of the smaller eigenvalue.");
  module.def(
      "suppress_non_maxima",
      [](const TensorView& response, int64_t size, nb::handle out, ContextArgument context) {
        return run_operator(SuppressNonMaxima(context, size), out, response);
      },
      "response"_a, "size"_a = 3, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Zeroes each sample that is not the greatest in its square. Of equals, the last stays.");
  module.def(
      "optical_flow",
      [](const TensorView& before, const TensorView& after, const TensorView& points,
         int64_t window, int64_t levels, int64_t iterations, double epsilon, double min_eigenvalue,
         ContextArgument context) {
        const OpticalFlowOptions options{window, levels, iterations, epsilon, min_eigenvalue};
        const Flow flow =
            without_gil([&] { return optical_flow(context, before, after, points, options); });
        return std::tuple(flow.points, flow.found);
      },
      "before"_a, "after"_a, "points"_a, nb::kw_only(), "window"_a = 21, "levels"_a = 4,
      "iterations"_a = 30, "epsilon"_a = 0.01, "min_eigenvalue"_a = 1e-4, "context"_a = nb::none(),
      "`(points, found)`: where rows of (y, x) went between two grey uint8 frames, by pyramidal\n"
      "Lucas-Kanade. A point that is not found stays as it was given.");
}

void bind_hog(nb::module_& module) {
  module.def(
      "hog",
      [](const TensorView& image, int64_t cell, int64_t block, int64_t bins, bool gamma,
         nb::handle out, ContextArgument context) {
        return run_operator(Hog(context, {cell, block, bins, gamma}), out, image);
      },
      "image"_a, nb::kw_only(), "cell"_a = 8, "block"_a = 2, "bins"_a = 9, "gamma"_a = false,
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Histograms of the oriented gradients of a uint8 image, as float32\n"
      "[blocks down, blocks across, block, block, bins].");
  module.def(
      "hog_detect",
      [](const TensorView& image, const TensorView& weights, float bias, int64_t cell, bool gamma,
         float threshold, double scale, int64_t levels, std::optional<float> iou_threshold,
         ContextArgument context) {
        const HogDetectOptions options{cell, gamma, threshold, scale, levels, iou_threshold};
        const Detections found =
            without_gil([&] { return hog_detect(context, image, weights, bias, options); });
        return std::tuple(found.boxes, found.scores);
      },
      "image"_a, "weights"_a, "bias"_a = 0.0, nb::kw_only(), "cell"_a = 8, "gamma"_a = false,
      "threshold"_a = 0.0, "scale"_a = 1.05, "levels"_a = 64, "iou_threshold"_a.none() = 0.3,
      "context"_a = nb::none(),
      "`(boxes, scores)` of the windows, at several scales, where `(hog(window) * weights).sum() "
      "+\n"
      "bias` reaches `threshold`. A box is top, left, bottom, right. `iou_threshold=None` keeps "
      "all.");
}

void bind_regions(nb::module_& module) {
  module.def(
      "otsu_threshold",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return otsu_threshold(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "The limit for `threshold` that best parts a grey uint8 or uint16 image in two.");
  module.def(
      "adaptive_threshold",
      [](const TensorView& image, int64_t size, double offset, AdaptiveMethod method,
         ThresholdMode mode, double value, nb::handle out, ContextArgument context) {
        return run_operator(AdaptiveThreshold(context, size, offset, {method, mode, value}), out,
                            image);
      },
      "image"_a, "size"_a, "offset"_a = 0.0, nb::kw_only(), "method"_a = "mean",
      "mode"_a = "binary", "value"_a = 255.0, "out"_a = nb::none(), "context"_a = nb::none(),
      "`value` where a uint8 sample is above the \"mean\" or \"gaussian\" mean of its square, "
      "less\n"
      "`offset`, and 0 elsewhere. The other mode is \"binary_inverse\".");
  module.def(
      "connected_components",
      [](const TensorView& image, int64_t connectivity, ContextArgument context) {
        const Components found =
            without_gil([&] { return connected_components(context, image, {connectivity}); });
        return std::tuple(found.labels, found.stats, found.centroids);
      },
      "image"_a, nb::kw_only(), "connectivity"_a = 8, "context"_a = nb::none(),
      "`(labels, stats, centroids)` of the regions that are not zero. Each label, from the "
      "background's\n0 on, has a row of top, left, height, width and area, and one of (y, x).");
}

}  // namespace

void bind_features(nb::module_& module) {
  bind_corners(module);
  bind_hog(module);
  bind_regions(module);
}

}  // namespace swath::python
