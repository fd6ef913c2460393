#include "swath/resize.h"

#include "casters.h"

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
}

}  // namespace swath::python
