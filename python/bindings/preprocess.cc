#include "swath/preprocess.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "frames.h"
#include "quantization.h"

namespace swath::python {
namespace {

std::optional<Rect> crop_of(const std::optional<Dims>& crop) {
  if (!crop) return {};
  if (crop->rank() != 4) {
    throw Error("preprocess: crop is " + to_string(*crop) +
                "; it must be (top, left, height, width)");
  }
  return Rect{(*crop)[0], (*crop)[1], (*crop)[2], (*crop)[3]};
}

Tensor copy_of_array(nb::handle array) { return Tensor::copy_of(ArrayBuffer().read(array)); }

void construct(Preprocess* self, Size size, PixelFormat source, ColorMatrix matrix,
               ColorRange range, nb::handle maps, Fit fit, double crop_fraction,
               Interpolation interpolation, bool antialias, PixelFormat target,
               const PerChannel& fill, const PerChannel& scale, const PerChannel& mean,
               const PerChannel& deviation, Layout layout, DType dtype,
               std::optional<ScaleAndZeroPoint> quantization, ContextArgument context) {
  PreprocessOptions options{.source = source,
                            .color = {matrix, range},
                            .fit = fit,
                            .crop_fraction = crop_fraction,
                            .interpolation = interpolation,
                            .antialias = antialias,
                            .target = target,
                            .fill = fill,
                            .scale = scale,
                            .mean = mean,
                            .std = deviation,
                            .layout = layout,
                            .dtype = dtype};
  if (quantization) options.quantization = quantization_of(*quantization);
  if (!maps.is_none()) {
    if (!nb::hasattr(maps, "__len__") || nb::len(maps) != 2) {
      refuse_argument("maps must be (map_x, map_y)", maps);
    }
    options.maps = Maps{copy_of_array(maps[nb::int_(0)]), copy_of_array(maps[nb::int_(1)])};
  }
  new (self) Preprocess(context, size, options);
}

nb::object call(const Preprocess& self, nb::handle planes, std::optional<Dims> rectangle,
                const std::optional<TensorView>& boxes, nb::handle out) {
  if (rectangle && boxes)
    throw Error("preprocess: crop and boxes are both given; give one of them");
  FrameBuffers buffers;
  const Frame frame = buffers.read(planes, self.options().source);
  const std::optional<Rect> crop = crop_of(rectangle);
  const auto verdict =
      boxes ? self.validate_boxes(frame.info(), boxes->info()) : self.validate(frame.info(), crop);
  const nb::object result = out.is_none() ? to_numpy(Tensor(verdict.value())) : nb::borrow(out);
  ArrayBuffer buffer;
  const MutableView output = buffer.write(result);
  without_gil(
      [&] { boxes ? self.run_boxes(frame, *boxes, output) : self.run(frame, output, crop); });
  return result;
}

// A context cannot cross to another process, so the copy takes the default one.
nb::tuple reduce(const Preprocess& self) {
  const PreprocessOptions& o = self.options();
  const nb::object maps = o.maps ? nb::object(nb::make_tuple(o.maps->x, o.maps->y)) : nb::none();
  const nb::object make =
      nb::module_::import_("functools")
          .attr("partial")(
              nb::type<Preprocess>(), "source"_a = to_string(o.source),
              "matrix"_a = to_string(o.color.matrix), "range"_a = to_string(o.color.range),
              "maps"_a = maps, "fit"_a = to_string(o.fit), "crop_fraction"_a = o.crop_fraction,
              "interpolation"_a = to_string(o.interpolation), "antialias"_a = o.antialias,
              "target"_a = to_string(o.target), "fill"_a = o.fill.values,
              "scale"_a = o.scale.values, "mean"_a = o.mean.values, "std"_a = o.std.values,
              "layout"_a = to_string(o.layout), "dtype"_a = to_string(o.dtype),
              "quantization"_a = std::pair(o.quantization.scale, o.quantization.zero_point));
  return nb::make_tuple(make, nb::make_tuple(std::pair(self.size().height, self.size().width)));
}

Tensor transform_places(const FrameTransform& self, nb::handle places) {
  const Tensor result = float64_copy_of(places);
  if (result.rank() == 0 || result.shape().back() % 2 != 0) {
    refuse_argument("the last axis must hold (x, y) pairs, such as (x1, y1, x2, y2)", places);
  }
  double* values = result.data<double>();
  for (int64_t i = 0, count = result.elements(); i < count; i += 2) {
    values[i] = self.x(values[i]);
    values[i + 1] = self.y(values[i + 1]);
  }
  return result;
}

}  // namespace

void bind_preprocess(nb::module_& module) {
  nb::class_<FrameTransform>(
      module, "FrameTransform",
      "Maps coordinates in the output of a `Preprocess`, such as those of detected boxes,\n"
      "back to the frame. `Preprocess.transform` makes one. Coordinates count from the\n"
      "outer corner of the first pixel.")
      .def_ro("scale_x", &FrameTransform::scale_x,
              "The horizontal factor: the frame's x is `x * scale_x + offset_x`.")
      .def_ro("scale_y", &FrameTransform::scale_y,
              "The vertical factor: the frame's y is `y * scale_y + offset_y`.")
      .def_ro("offset_x", &FrameTransform::offset_x, "The frame's x at the output's left edge.")
      .def_ro("offset_y", &FrameTransform::offset_y, "The frame's y at the output's top edge.")
      .def("__call__", transform_places, "places"_a,
           "Maps the points (x, y) or boxes (x1, y1, x2, y2) on the last axis of `places` to\n"
           "the frame, and returns them as float64.");

  nb::class_<Preprocess>(
      module, "Preprocess",
      "Turns uint8 or P010 frames of any size into a network's input, in one pass. It\n"
      "converts the colours, corrects the lens, resizes, and computes\n"
      "`(x * scale - mean) / std`. It can be pickled.")
      .def("__init__", construct, "size"_a, nb::kw_only(), "source"_a = "rgb", "matrix"_a = "bt601",
           "range"_a = "limited", "maps"_a = nb::none(), "fit"_a = "stretch",
           "crop_fraction"_a = 1.0, "interpolation"_a = "linear", "antialias"_a = true,
           "target"_a = "rgb", "fill"_a = 0, "scale"_a = 1, "mean"_a = 0, "std"_a = 1,
           "layout"_a = "NCHW", "dtype"_a = "float32", "quantization"_a = nb::none(),
           "context"_a = nb::none(),
           "The output has `size` as (height, width), the `target` format `rgb`, `bgr` or\n"
           "`gray`, and a `dtype` of float32, float16, or uint8 or int8 with a `quantization`.\n"
           "`source`, `matrix` and `range` describe the frames as for `convert_color`, and\n"
           "`maps` is a pair `(map_x, map_y)` such as `lens_maps` returns. `fit` is `stretch`,\n"
           "`crop`, which keeps the centre and `crop_fraction` of the short side, or\n"
           "`letterbox`, which pads with `fill`. `interpolation` and `antialias` are as for\n"
           "`resize`.")
      .def("__call__", call, "frame"_a, nb::kw_only(), "crop"_a = nb::none(),
           "boxes"_a = nb::none(), "out"_a = nb::none(),
           "Returns a batch of one from `frame`, which for YUV is one array or a tuple of its\n"
           "planes. `crop` is (top, left, height, width), and takes that part of the frame in\n"
           "place of the whole. Alternatively, `boxes` has rows of (x1, y1, x2, y2), and gives\n"
           "a batch item for each.")
      .def(
          "transform",
          [](const Preprocess& self, Size frame_size, std::optional<Dims> crop) {
            return self.transform(frame_size, crop_of(crop));
          },
          "frame_size"_a, nb::kw_only(), "crop"_a = nb::none(),
          "Returns the `FrameTransform` from the output back to a frame whose `frame_size` is\n"
          "(height, width). Give the same `crop` as in the call that made the output.")
      .def("transform_boxes", &Preprocess::transform_boxes, "frame_size"_a, "boxes"_a,
           "Returns a `FrameTransform` for each batch item of a call with `boxes`, on a frame\n"
           "whose `frame_size` is (height, width).")
      .def("__reduce__", reduce);
}

}  // namespace swath::python
