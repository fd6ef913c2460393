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
      "Converts an image between the formats `rgb`, `bgr`, `rgba`, `bgra`, `gray` and the\n"
      "YUV formats `nv12`, `nv21`, `i420`, `i444`, `yuyv`, `uyvy` and, as a source only,\n"
      "`p010`. The formats `hsv` and `lab` convert to and from the first four. A YUV frame\n"
      "is given as one array or a tuple of its planes, and is returned as one uint8 array.\n"
      "`matrix` is `bt601`, `bt709` or `bt2020`, and the `range` of YUV values is\n"
      "`limited` or `full`.");
  module.def(
      "split_channels",
      [](const TensorView& image, ContextArgument context) {
        return without_gil([&] { return split_channels(context, image); });
      },
      "image"_a, nb::kw_only(), "context"_a = nb::none(),
      "Returns a list of new HW arrays, one for each channel of an HWC image.");
  module.def("merge_channels", merge, "planes"_a, nb::kw_only(), "out"_a = nb::none(),
             "context"_a = nb::none(),
             "Interleaves HW planes of one type and size into an HWC image.");
}

}  // namespace swath::python
