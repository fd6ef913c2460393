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
      "Slides a 2-D kernel over an image, without flipping it, and gives `sum * scale + delta`.",
      +[](const Context& context, const LinearOptions& options,
          const TensorView& kernel) -> WindowFilter { return Filter2D(context, kernel, options); },
      "kernel"_a, nb::kw_only());
  bind_linear(
      module, "separable_filter",
      "`filter2d` with the outer product of two 1-D kernels, but quicker.",
      +[](const Context& context, const LinearOptions& options, const TensorView& kernel_y,
          const TensorView& kernel_x) -> WindowFilter {
        return SeparableFilter(context, kernel_y, kernel_x, options);
      },
      "kernel_y"_a, "kernel_x"_a, nb::kw_only());
  bind_linear(
      module, "box_filter",
      "The mean of a window, whose size is a number or (height, width). A `scale` of its "
      "area\ngives the sum.",
      +[](const Context& context, const LinearOptions& options,
          const PerAxis& size) -> WindowFilter { return BoxFilter(context, size, options); },
      "size"_a, nb::kw_only());
  bind_linear(
      module, "gaussian_blur",
      "Give an odd `size`, a `sigma` or both. A size of 0 spans four deviations each way; a "
      "sigma\nof 0 gives OpenCV's kernel for the size.",
      +[](const Context& context, const LinearOptions& options, const PerAxis& size, double sigma,
          std::optional<double> sigma_y) -> WindowFilter {
        return GaussianBlur(context, {size, sigma, sigma_y}, options);
      },
      "size"_a = 0, "sigma"_a = 0.0, nb::kw_only(), "sigma_y"_a = nb::none());
  bind_linear(
      module, "sobel",
      "The smoothed derivative of orders `dx` and `dy`: int16 from uint8, and otherwise float32.",
      +[](const Context& context, const LinearOptions& options, int64_t dx, int64_t dy,
          int64_t size) -> WindowFilter {
        return Sobel(context, {dx, dy}, size, options);
      },
      "dx"_a = 0, "dy"_a = 0, nb::kw_only(), "size"_a = 3);
  bind_linear(
      module, "scharr", "Like a 3x3 `sobel` with `dx=1` or `dy=1`, but truer to direction.",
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
      "The minimum over a rectangle, by default 3x3, or where a 2-D `mask` is not zero.");
  bind_morphology<Dilate>(
      module, "dilate",
      "The maximum over a rectangle, by default 3x3, or where a 2-D `mask` is not zero.");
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
      "The median of a square whose side is odd, or of where a 2-D `mask` is not zero.");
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
      "Blurs with [1 4 6 4 1] / 16, and keeps the even rows and columns.");
  module.def(
      "pyramid_up",
      [](const TensorView& image, std::optional<Size> size, nb::handle out,
         ContextArgument context) { return run_operator(PyramidUp(context, size), out, image); },
      "image"_a, "size"_a = nb::none(), nb::kw_only(), "out"_a = nb::none(),
      "context"_a = nb::none(), "Doubles an image. A side of `size` may be one less than double.");
  bind_pyramid(module, "gaussian_pyramid", gaussian_pyramid,
               "`levels` images: a copy of `image`, and then each one halved.");
  bind_pyramid(
      module, "laplacian_pyramid", laplacian_pyramid,
      "Each level of the Gaussian pyramid less `pyramid_up` of the next, and then its last.");
}

void bind_edges(nb::module_& module) {
  module.def(
      "magnitude",
      [](const TensorView& dx, const TensorView& dy, GradientNorm norm, nb::handle out,
         ContextArgument context) { return run_operator(Magnitude(context, norm), out, dx, dy); },
      "dx"_a, "dy"_a, nb::kw_only(), "norm"_a = "l2", "out"_a = nb::none(),
      "context"_a = nb::none(),
      "The length of each gradient as float32, from two int16 or two float32 images.");
  module.def(
      "phase",
      [](const TensorView& dx, const TensorView& dy, bool degrees, nb::handle out,
         ContextArgument context) { return run_operator(Phase(context, {degrees}), out, dx, dy); },
      "dx"_a, "dy"_a, nb::kw_only(), "degrees"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(), "The angle of each gradient as float32, from 0 up to a full turn.");
  module.def(
      "canny",
      [](const TensorView& image, double low, double high, int64_t size, GradientNorm norm,
         Border border, const PerChannel& fill, nb::handle out, ContextArgument context) {
        return run_operator(Canny(context, low, high, {size, norm, border, fill}), out, image);
      },
      "image"_a, "low"_a, "high"_a, nb::kw_only(), "size"_a = 3, "norm"_a = "l1",
      "border"_a = "replicate", "fill"_a = 0, "out"_a = nb::none(), "context"_a = nb::none(),
      "Canny's edges in a grey uint8 image, as 255 on 0.");
}

}  // namespace

void bind_filters(nb::module_& module) {
  bind_linear_filters(module);
  bind_rank_filters(module);
  bind_pyramids(module);
  bind_edges(module);
}

}  // namespace swath::python
