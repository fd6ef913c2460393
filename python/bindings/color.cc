#include <nanobind/stl/vector.h>

#include <deque>

#include "frames.h"

namespace swath::python {
namespace {

nb::object merge(const nb::sequence& planes, nb::handle out, ContextArgument context) {
  std::deque<ArrayBuffer> buffers;
  std::vector<TensorView> views;
  for (const nb::handle plane : planes) views.push_back(buffers.emplace_back().read(plane));
  if (out.is_none()) return to_numpy(without_gil([&] { return merge_channels(context, views); }));
  const MutableView image = buffers.emplace_back().write(out);
  without_gil([&] { merge_channels(context, views, image); });
  return nb::borrow(out);
}

}  // namespace

void bind_color(nb::module_& module) {
  module.def(
      "convert_color",
      [](nb::handle frame, PixelFormat source, PixelFormat target, ColorMatrix matrix,
         ColorRange range, nb::handle out, ContextArgument context) {
        return run_operator(ConvertColor(context, source, target, {matrix, range}), out,
                            FrameBuffers().read(frame, source));
      },
      "frame"_a, "source"_a, "target"_a, nb::kw_only(), "matrix"_a = "bt601", "range"_a = "limited",
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Converts between \"rgb\", \"bgr\", \"rgba\", \"bgra\", \"gray\" and the YUV formats "
      "\"nv12\",\n"
      "\"nv21\", \"i420\", \"i444\", \"yuyv\" and \"uyvy\". \"p010\" is only a source. A YUV frame "
      "is one\n"
      "array or a tuple of its planes. \"hsv\" and \"lab\" go to and from the first four.\n\n"
      "`matrix` is \"bt601\", \"bt709\" or \"bt2020\", and `range` is \"limited\" or \"full\".");
  module.def(
      "split_channels",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return split_channels(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "A list of new HW arrays, one for each channel of an HWC image.");
  module.def("merge_channels", merge, "planes"_a, nb::kw_only(), "out"_a = nb::none(),
             "context"_a = nb::none(), "An HWC image from HW planes of one type and size.");
}

}  // namespace swath::python
