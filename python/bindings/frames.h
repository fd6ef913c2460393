// How frames and their formats cross into Python.
#pragma once

#include "casters.h"
#include "swath/color.h"

namespace swath::python {

template <>
struct Conversion<PixelFormat> {
  static constexpr auto kAnnotation = nb::detail::const_name("str");
  static PixelFormat from(nb::handle value, ArrayBuffer&) {
    const std::string_view name = option_text("format", value);
    return name == "grey" ? PixelFormat::kGray : parse<PixelFormat>(name);
  }
};

// Holds one array, or a tuple or list of two or three arrays that are a YUV frame's planes.
class FrameBuffers {
 public:
  Frame read(nb::handle value, PixelFormat format) {
    const bool listed = nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value);
    const size_t count =
        listed && format >= PixelFormat::kNv12 && format <= PixelFormat::kP010 ? nb::len(value) : 0;
    if (count < 2 || count > 3 || !nb::hasattr(value[0], "shape")) return buffers_[0].read(value);
    Frame frame = TensorView();
    frame.count = static_cast<int>(count);
    for (size_t i = 0; i < count; ++i) frame.planes[i] = buffers_[i].read(value[i]);
    return frame;
  }

 private:
  ArrayBuffer buffers_[3];
};

}  // namespace swath::python
