// Window filters, pyramids and edges.
#include "swath/filters.h"

#include <nanobind/stl/vector.h>

#include "casters.h"
#include "swath/edges.h"
#include "swath/pyramid.h"

namespace swath::python {
namespace {

nb::object run_filter(const WindowFilter& filter, nb::handle out, const TensorView& image) {
  if (out.is_none()) return to_numpy(without_gil([&] { return filter(image); }));
  return run_operator(filter, out, image);
}

// Binds `make(context, options, arguments...)` as a function of an image, of those arguments, and
// of the options that all linear filters have.
template <class... Arguments, class... Annotations>
void bind_linear(nb::module_& module, const char* name, const char* doc,
                 WindowFilter (*make)(const Context&, const LinearOptions&, Arguments...),
                 const Annotations&... annotations) {
  module.def(
      name,
      [make](const TensorView& image, Arguments... arguments, std::optional<DType> dtype,
             double scale, double delta, Border border, const PerChannel& fill, nb::handle out,
             ContextArgument context) {
        return run_filter(make(context, {dtype, scale, delta, border, fill}, arguments...), out,
                          image);
      },
      "image"_a, annotations..., "dtype"_a = nb::none(), "scale"_a = 1.0, "delta"_a = 0.0,
      "border"_a = "reflect101", "fill"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(), doc);
}

void bind_linear_filters(nb::module_& module) {
  bind_linear(
      module, "filter2d",
      "Slides a 2-D kernel over an image, without flipping the kernel, and gives\n"
      "`sum * scale + delta`. The image and `dtype`, which defaults to the image's type,\n"
      "are uint8, uint16, int16 or float32; integers are rounded and saturate. `border` is\n"
      "`constant` (with `fill`), `replicate`, `reflect`, `reflect101`, `wrap` or\n"
      "`transparent`. The last needs `out`, and writes only the pixels whose whole window\n"
      "is inside the image.",
      +[](const Context& context, const LinearOptions& options,
          const TensorView& kernel) -> WindowFilter { return Filter2D(context, kernel, options); },
      "kernel"_a, nb::kw_only());
  bind_linear(
      module, "separable_filter",
      "Filters an image with the outer product of two 1-D kernels, one axis at a time. The\n"
      "types and the other arguments are those of `filter2d`.",
      +[](const Context& context, const LinearOptions& options, const TensorView& kernel_y,
          const TensorView& kernel_x) -> WindowFilter {
        return SeparableFilter(context, kernel_y, kernel_x, options);
      },
      "kernel_y"_a, "kernel_x"_a, nb::kw_only());
  bind_linear(
      module, "box_filter",
      "Returns the mean of the window around each pixel, whose `size` is a number or\n"
      "(height, width). A `scale` equal to the window's area gives the sum. The types and\n"
      "the other arguments are those of `filter2d`.",
      +[](const Context& context, const LinearOptions& options,
          const PerAxis& size) -> WindowFilter { return BoxFilter(context, size, options); },
      "size"_a, nb::kw_only());
  bind_linear(
      module, "gaussian_blur",
      "Blurs an image with a Gaussian, given by an odd `size`, a `sigma` or both. A size\n"
      "of 0 spans four standard deviations each way, a sigma of 0 gives OpenCV's kernel\n"
      "for the size, and `sigma_y` defaults to `sigma`. The types and the other arguments\n"
      "are those of `filter2d`.",
      +[](const Context& context, const LinearOptions& options, const PerAxis& size, double sigma,
          std::optional<double> sigma_y) -> WindowFilter {
        return GaussianBlur(context, {size, sigma, sigma_y}, options);
      },
      "size"_a = 0, "sigma"_a = 0.0, nb::kw_only(), "sigma_y"_a = nb::none());
  bind_linear(
      module, "sobel",
      "Returns an image's Sobel derivative of orders `dx` and `dy`, by default as int16\n"
      "from uint8 and otherwise as float32. `size` is odd and at most 31, and 1 stands for\n"
      "three taps without smoothing. The other arguments are those of `filter2d`.",
      +[](const Context& context, const LinearOptions& options, int64_t dx, int64_t dy,
          int64_t size) -> WindowFilter {
        return Sobel(context, {dx, dy}, size, options);
      },
      "dx"_a = 0, "dy"_a = 0, nb::kw_only(), "size"_a = 3);
  bind_linear(
      module, "scharr",
      "Returns an image's first derivative, with `dx=1` or `dy=1`, by Scharr's 3x3 kernel,\n"
      "which measures directions more accurately than Sobel's. The types and the other\n"
      "arguments are those of `sobel`.",
      +[](const Context& context, const LinearOptions& options, int64_t dx,
          int64_t dy) -> WindowFilter {
        return Scharr(context, {dx, dy}, options);
      },
      "dx"_a = 0, "dy"_a = 0, nb::kw_only());
}

template <class Morphology>
void bind_morphology(nb::module_& module, const char* name, const char* doc) {
  module.def(
      name,
      [](const TensorView& image, const std::optional<PerAxis>& size,
         const std::optional<TensorView>& mask, Border border, const PerChannel& fill,
         nb::handle out, ContextArgument context) {
        if (size && mask) throw Error("size and mask are both given; give one of them");
        const RankOptions options{border, fill};
        return run_filter(mask ? Morphology(context, *mask, options)
                               : Morphology(context, size.value_or(3), options),
                          out, image);
      },
      "image"_a, "size"_a = nb::none(), nb::kw_only(), "mask"_a = nb::none(),
      "border"_a = "replicate", "fill"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(), doc);
}

void bind_rank_filters(nb::module_& module) {
  bind_morphology<Erode>(
      module, "erode",
      "Returns the minimum around each pixel of a uint8, uint16 or float32 image. The\n"
      "window is a rectangle of `size`, by default 3x3, or the places where a 2-D `mask`\n"
      "is not zero. `border` and `fill` are as for `filter2d`.");
  bind_morphology<Dilate>(
      module, "dilate",
      "Returns the maximum around each pixel of a uint8, uint16 or float32 image. The\n"
      "window is a rectangle of `size`, by default 3x3, or the places where a 2-D `mask`\n"
      "is not zero. `border` and `fill` are as for `filter2d`.");
  module.def(
      "median_filter",
      [](const TensorView& image, int64_t size, const std::optional<TensorView>& mask,
         Border border, const PerChannel& fill, nb::handle out, ContextArgument context) {
        if (size != 3 && mask) throw Error("size and mask are both given; give one of them");
        const RankOptions options{border, fill};
        return run_filter(
            mask ? MedianFilter(context, *mask, options) : MedianFilter(context, size, options),
            out, image);
      },
      "image"_a, "size"_a = 3, nb::kw_only(), "mask"_a = nb::none(), "border"_a = "replicate",
      "fill"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns the median around each pixel of a uint8, uint16 or float32 image. The\n"
      "window is a square whose `size` is odd and at most 255, or the places where a 2-D\n"
      "`mask` is not zero, of which there may be 255. `border` and `fill` are as for\n"
      "`filter2d`.");
}

void bind_pyramid(nb::module_& module, const char* name, decltype(&gaussian_pyramid) build,
                  const char* doc) {
  module.def(
      name,
      [build](const TensorView& image, int64_t levels, Border border, const PerChannel& fill,
              ContextArgument context) {
        return without_gil([&] { return build(context, image, levels, {border, fill}); });
      },
      "image"_a, "levels"_a, nb::kw_only(), "border"_a = "reflect101", "fill"_a = 0,
      "context"_a = nb::none(), doc);
}

void bind_pyramids(nb::module_& module) {
  module.def(
      "pyramid_down",
      [](const TensorView& image, Border border, const PerChannel& fill, nb::handle out,
         ContextArgument context) {
        return run_operator(PyramidDown(context, {border, fill}), out, image);
      },
      "image"_a, nb::kw_only(), "border"_a = "reflect101", "fill"_a = 0, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Halves a uint8, uint16, int16 or float32 image: blurs it with [1 4 6 4 1] / 16, and\n"
      "keeps the even rows and columns. `border` is `constant` (with `fill`), `replicate`,\n"
      "`reflect`, `reflect101` or `wrap`.");
  module.def(
      "pyramid_up",
      [](const TensorView& image, std::optional<Size> size, nb::handle out,
         ContextArgument context) { return run_operator(PyramidUp(context, size), out, image); },
      "image"_a, "size"_a = nb::none(), nb::kw_only(), "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Doubles a uint8, uint16, int16 or float32 image, interpolating with the kernel of\n"
      "`pyramid_down`. Each side of `size` is twice the image's, which is the default, or\n"
      "one less.");
  bind_pyramid(module, "gaussian_pyramid", gaussian_pyramid,
               "Returns a list of `levels` images: a copy of `image`, and then each one halved by\n"
               "`pyramid_down`.");
  bind_pyramid(
      module, "laplacian_pyramid", laplacian_pyramid,
      "Returns a list of `levels` images, each of which is a level of the Gaussian pyramid\n"
      "less `pyramid_up` of the next. These differences are int16 from uint8, and float32\n"
      "from uint16 or float32. The last image is the Gaussian pyramid's own, in the type\n"
      "of `image`.");
}

void bind_edges(nb::module_& module) {
  module.def(
      "magnitude",
      [](const TensorView& dx, const TensorView& dy, GradientNorm norm, nb::handle out,
         ContextArgument context) { return run_operator(Magnitude(context, norm), out, dx, dy); },
      "dx"_a, "dy"_a, nb::kw_only(), "norm"_a = "l2", "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns the length of each gradient as float32, from two int16 or two float32\n"
      "images. `norm` is `l1` or `l2`.");
  module.def(
      "phase",
      [](const TensorView& dx, const TensorView& dy, bool degrees, nb::handle out,
         ContextArgument context) { return run_operator(Phase(context, {degrees}), out, dx, dy); },
      "dx"_a, "dy"_a, nb::kw_only(), "degrees"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns the angle of each gradient as float32, from two int16 or two float32\n"
      "images. Angles run from 0 up to a full turn, in radians or with `degrees` in\n"
      "degrees.");
  module.def(
      "canny",
      [](const TensorView& image, double low, double high, int64_t size, GradientNorm norm,
         Border border, const PerChannel& fill, nb::handle out, ContextArgument context) {
        return run_operator(Canny(context, low, high, {size, norm, border, fill}), out, image);
      },
      "image"_a, "low"_a, "high"_a, nb::kw_only(), "size"_a = 3, "norm"_a = "l1",
      "border"_a = "replicate", "fill"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(),
      "Returns Canny's edges in a grey uint8 image, as 255 on 0. An edge is a ridge of the\n"
      "gradient's length that stays above `low` and somewhere rises above `high`. `size`\n"
      "is that of the Sobel filter (3, 5 or 7), and `norm` is `l1` or `l2`. `border` is\n"
      "`constant` (with `fill`), `replicate`, `reflect`, `reflect101` or `wrap`.");
}

}  // namespace

void bind_filters(nb::module_& module) {
  bind_linear_filters(module);
  bind_rank_filters(module);
  bind_pyramids(module);
  bind_edges(module);
}

}  // namespace swath::python
