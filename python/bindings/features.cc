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
      "Finds the FAST corners in a grey uint8 image: pixels where 9 in a row, of the 16 on\n"
      "a circle around them, are all brighter or all darker by more than `threshold`.\n"
      "Returns `(places, scores)`, which are int32 rows of (y, x) and the highest\n"
      "threshold that finds each corner. `suppress` keeps only the corners that score\n"
      "higher than their eight neighbours.");
  module.def(
      "harris_response",
      [](const TensorView& image, int64_t block, int64_t size, double k, nb::handle out,
         ContextArgument context) {
        return run_operator(HarrisResponse(context, {block, size, k}), out, image);
      },
      "image"_a, nb::kw_only(), "block"_a = 3, "size"_a = 3, "k"_a = 0.04, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns Harris's corner response, `det(M) - k * trace(M)**2`, of a grey uint8 or\n"
      "float32 image, as float32. M sums the products of the gradients over a square whose\n"
      "side is `block`. `size` is that of the Sobel filter: 3, 5 or 7.");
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
      "Returns up to `count` of Shi and Tomasi's corners in a grey uint8 or float32 image,\n"
      "strongest first, as int32 rows of (y, x). A corner's response must be above\n"
      "`quality` times the greatest, and no stronger corner that was kept may be nearer\n"
      "than `min_distance`. If `k` is given, Harris's response takes the place of the\n"
      "smaller eigenvalue.");
  module.def(
      "suppress_non_maxima",
      [](const TensorView& response, int64_t size, nb::handle out, ContextArgument context) {
        return run_operator(SuppressNonMaxima(context, size), out, response);
      },
      "response"_a, "size"_a = 3, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Keeps each sample that is the greatest in the square around it, and sets the others\n"
      "to zero. The image is uint8, uint16 or float32, and the square's `size` is odd. Of\n"
      "equal samples, the last in row-major order stays.");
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
      "Tracks `points`, rows of (y, x), from one grey uint8 frame to the next by pyramidal\n"
      "Lucas-Kanade. Returns `(points, found)` as float32 [n, 2] and bool [n]; a point\n"
      "that is not found stays as it was given. On each of `levels`, a square of side\n"
      "`window` is matched in up to `iterations` steps, ending with one no longer than\n"
      "`epsilon`. A window whose gradients have an eigenvalue below `min_eigenvalue` is\n"
      "too plain to track.");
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
      "Returns the histograms of oriented gradients of a uint8 image, as float32\n"
      "[blocks down, blocks across, block, block, bins]. A cell is `cell` pixels wide, a\n"
      "block is `block` cells wide, and blocks start one cell apart. `gamma` takes the\n"
      "square root of each sample first.");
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
      "Finds the windows of a uint8 image where `(hog(window) * weights).sum() + bias`\n"
      "reaches `threshold`, at up to `levels` sizes, each `scale` times smaller than the\n"
      "last. Returns float32 `(boxes, scores)`, where a box is (top, left, bottom, right).\n"
      "Overlapping boxes are suppressed, unless `iou_threshold` is None.");
}

void bind_regions(nb::module_& module) {
  module.def(
      "otsu_threshold",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return otsu_threshold(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "Returns the limit for `threshold` that best divides a grey uint8 or uint16 image\n"
      "into dark and bright, by Otsu's method.");
  module.def(
      "adaptive_threshold",
      [](const TensorView& image, int64_t size, double offset, AdaptiveMethod method,
         ThresholdMode mode, double value, nb::handle out, ContextArgument context) {
        return run_operator(AdaptiveThreshold(context, size, offset, {method, mode, value}), out,
                            image);
      },
      "image"_a, "size"_a, "offset"_a = 0.0, nb::kw_only(), "method"_a = "mean",
      "mode"_a = "binary", "value"_a = 255.0, "out"_a = nb::none(), "context"_a = nb::none(),
      "Thresholds each sample of a uint8 image at the mean of the square around it, less\n"
      "`offset`. The square's `size` is odd, and `method` weights its samples: `mean` or\n"
      "`gaussian`. The `mode` `binary` gives `value` above that limit and 0 elsewhere, and\n"
      "`binary_inverse` gives the opposite.");
  module.def(
      "connected_components",
      [](const TensorView& image, int64_t connectivity, ContextArgument context) {
        const Components found =
            without_gil([&] { return connected_components(context, image, {connectivity}); });
        return std::tuple(found.labels, found.stats, found.centroids);
      },
      "image"_a, nb::kw_only(), "connectivity"_a = 8, "context"_a = nb::none(),
      "Labels the connected regions that are not zero in a grey uint8 or bool image, with\n"
      "a `connectivity` of 4 or 8. Returns `(labels, stats, centroids)`, where `labels` is\n"
      "an int32 image whose background is 0. For each label, including 0, `stats` has an\n"
      "int32 row of (top, left, height, width, area) and `centroids` a float64 row of (y,\n"
      "x).");
}

}  // namespace

void bind_features(nb::module_& module) {
  bind_corners(module);
  bind_hog(module);
  bind_regions(module);
}

}  // namespace swath::python
