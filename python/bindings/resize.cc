#include "swath/resize.h"

#include "casters.h"
#include "swath/interpolate.h"

namespace swath::python {

void bind_resize(nb::module_& module) {
  module.def(
      "resize",
      [](const TensorView& image, Size size, Interpolation interpolation, bool antialias,
         nb::handle out, ContextArgument context) {
        return run_operator(Resize(context, size, {interpolation, antialias}), out, image);
      },
      "image"_a, "size"_a, nb::kw_only(), "interpolation"_a = "linear", "antialias"_a = false,
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Resizes an HW or HWC image of uint8, uint16 or float32 to (height, width).\n\n"
      "`interpolation` is \"nearest\", \"linear\", \"cubic\", \"area\" or \"lanczos\". With\n"
      "`antialias` the filters are Pillow's, and without it OpenCV's.");
  module.def(
      "interpolate",
      [](const TensorView& x, const Dims& shape, Interpolation interpolation,
         CoordinateMode coordinate_mode, NearestMode nearest_mode, bool antialias, double cubic_a,
         bool exclude_outside, ContextArgument context) {
        return without_gil([&] {
          return interpolate(
              context, x, shape,
              {interpolation, coordinate_mode, nearest_mode, antialias, cubic_a, exclude_outside});
        });
      },
      "x"_a, "shape"_a, nb::kw_only(), "interpolation"_a = "linear",
      "coordinate_mode"_a = "half_pixel", "nearest_mode"_a = "round_prefer_floor",
      "antialias"_a = false, "cubic_a"_a = -0.75, "exclude_outside"_a = false,
      "context"_a = nb::none(), "Resizes any axes of a tensor to `shape`, as ONNX's Resize does.");
  module.def(
      "crop_and_resize",
      [](const TensorView& images, const TensorView& boxes, const TensorView& batch_indices,
         Size size, Interpolation interpolation, double fill, Layout layout,
         ContextArgument context) {
        return without_gil([&] {
          return crop_and_resize(context, images, boxes, batch_indices, size,
                                 {interpolation, fill, layout});
        });
      },
      "images"_a, "boxes"_a, "batch_indices"_a, "size"_a, nb::kw_only(),
      "interpolation"_a = "linear", "fill"_a = 0.0, "layout"_a = "NCHW", "context"_a = nb::none(),
      "One crop of (height, width) for each float32 box (y1, x1, y2, x2), in which 0 is the first\n"
      "pixel's centre and 1 the last's. What lies outside the image is `fill`.");
}

}  // namespace swath::python
