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
      "Resizes an HW or HWC image of uint8, uint16 or float32 to `size`, which is (height,\n"
      "width). `interpolation` is `nearest`, `linear`, `cubic`, `area` or `lanczos`. With\n"
      "`antialias` the filters are Pillow's, which widen as the image shrinks, and without\n"
      "it they are OpenCV's.");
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
      "context"_a = nb::none(),
      "Resizes any axes of an array of any type to `shape`, as ONNX's Resize does, with\n"
      "options that mean what its attributes do. `interpolation` is `nearest`, `linear` or\n"
      "`cubic`. `coordinate_mode` is `half_pixel`, `half_pixel_symmetric`,\n"
      "`pytorch_half_pixel`, `align_corners`, `asymmetric`, `tf_half_pixel_for_nn` or\n"
      "`tf_crop_and_resize`. `nearest_mode` is `round_prefer_floor`, `round_prefer_ceil`,\n"
      "`floor`, `ceil` or `ceil_if_shrinking`.");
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
      "Returns a batch with one crop of `size` for each row (y1, x1, y2, x2) of the\n"
      "float32 `boxes`, from the image that `batch_indices` names. In a box, 0 is the\n"
      "centre of the first pixel and 1 that of the last. `interpolation` is `nearest`,\n"
      "`linear` or `cubic`, and what lies outside the image is `fill`.");
}

}  // namespace swath::python
