#include "swath/remap.h"

#include <nanobind/stl/pair.h>

#include <vector>

#include "casters.h"
#include "swath/grid_sample.h"
#include "swath/reorient.h"
#include "swath/warp.h"

namespace swath::python {
namespace {

// The left three columns of a matrix of one of `shapes`. With two rows, the third is that of the
// identity.
Matrix3x3 matrix_of(nb::handle value, const char* wanted,
                    std::initializer_list<Shape> shapes = {{3, 3}}) {
  const Tensor given = float64_copy_of(value);
  if (std::ranges::count(shapes, given.shape()) == 0) refuse_argument(wanted, value);
  Matrix3x3 matrix{0, 0, 0, 0, 0, 0, 0, 0, 1};
  for (int64_t row = 0; row < given.shape()[0]; ++row) {
    std::copy_n(given.data<double>() + row * given.shape()[1], 3, &matrix[3 * row]);
  }
  return matrix;
}

template <class Operator>
nb::object resample(const Operator& op, const TensorView& image, nb::handle out) {
  if (!out.is_none()) return run_operator(op, out, image);
  return to_numpy(without_gil([&] { return op.run(image); }));
}

nb::object remap_once(const TensorView& image, const TensorView& map_x, const TensorView& map_y,
                      Interpolation interpolation, Border border, const PerChannel& fill,
                      nb::handle out, ContextArgument context) {
  const RemapOptions options{interpolation, border, fill};
  if (out.is_none()) {
    return to_numpy(without_gil([&] { return remap(context, image, map_x, map_y, options); }));
  }
  ArrayBuffer buffer;
  const MutableView output = buffer.write(out);
  without_gil([&] { remap(context, image, map_x, map_y, options, output); });
  return nb::borrow(out);
}

// The context stays behind: another process has threads of its own.
nb::tuple state_of(const Remap& self) {
  const RemapOptions& options = self.options();
  nb::list fill;
  for (const double value : options.fill.values) fill.append(value);
  return nb::make_tuple(Tensor::copy_of(self.map_x()), Tensor::copy_of(self.map_y()),
                        nb::make_tuple(self.source_size().height, self.source_size().width),
                        std::string(to_string(options.interpolation)),
                        std::string(to_string(options.border)), fill);
}

void restore(Remap* self, const nb::tuple& state) {
  ArrayBuffer map_x, map_y;
  new (self) Remap(
      default_context(), map_x.read(state[0]), map_y.read(state[1]), convert<Size>(state[2]),
      {convert<Interpolation>(state[3]), convert<Border>(state[4]), convert<PerChannel>(state[5])});
}

std::pair<Tensor, Tensor> maps_of_lens(Size size, nb::handle camera, nb::handle distortion,
                                       LensModel model, nb::handle new_camera, nb::handle rotation,
                                       ContextArgument context) {
  Lens lens{.camera = matrix_of(camera, "lens_maps: camera must be a 3 x 3 matrix"),
            .model = model};
  if (!distortion.is_none()) {
    const Tensor given = float64_copy_of(distortion);
    lens.distortion.assign(given.data<double>(), given.data<double>() + given.elements());
  }
  if (!new_camera.is_none()) {
    // Stereo rectification gives a projection, whose last column moves no pixel.
    lens.new_camera = matrix_of(new_camera, "lens_maps: new_camera must be a 3 x 3 or 3 x 4 matrix",
                                {{3, 3}, {3, 4}});
  }
  if (!rotation.is_none()) {
    lens.rotation = matrix_of(rotation, "lens_maps: rotation must be a 3 x 3 matrix");
  }
  const Maps maps = without_gil([&] { return lens_maps(context, size, lens); });
  return {maps.x, maps.y};
}

void bind_warp(nb::module_& module, const char* name, int64_t rows, const char* wanted,
               const char* doc) {
  module.def(
      name,
      [rows, wanted](const TensorView& image, nb::handle matrix, Size size, bool inverse,
                     Interpolation interpolation, Border border, const PerChannel& fill,
                     nb::handle out, ContextArgument context) {
        const Warp warp(context, matrix_of(matrix, wanted, {{rows, 3}}), size,
                        {inverse, interpolation, border, fill});
        return resample(warp, image, out);
      },
      "image"_a, "matrix"_a, "size"_a, nb::kw_only(), "inverse"_a = false,
      "interpolation"_a = "linear", "border"_a = "constant", "fill"_a = 0, "out"_a = nb::none(),
      "context"_a = nb::none(), doc);
}

}  // namespace

void bind_remap(nb::module_& module) {
  module.def("remap", remap_once, "image"_a, "map_x"_a, "map_y"_a, nb::kw_only(),
             "interpolation"_a = "linear", "border"_a = "constant", "fill"_a = 0,
             "out"_a = nb::none(), "context"_a = nb::none(),
             "Samples a uint8, uint16, float16 or float32 image at given coordinates: `out[r, c]`\n"
             "is the image at x = `map_x[r, c]` and y = `map_y[r, c]`. The maps are HW float32 or\n"
             "float64, and pixel centres are at whole coordinates. `interpolation` is `floor`,\n"
             "`nearest`, `linear` or `cubic`. `border` is `constant` (with `fill`), `replicate`,\n"
             "`reflect`, `reflect101`, `wrap` or `transparent`, which keeps what `out` held.");

  nb::class_<Remap>(
      module, "Remap",
      "A `remap` whose maps are prepared once, for a stream of images of one size. It\n"
      "gives the same bytes as `remap`, and can be pickled.")
      .def(
          "__init__",
          [](Remap* self, const TensorView& map_x, const TensorView& map_y, Size source_size,
             Interpolation interpolation, Border border, const PerChannel& fill,
             ContextArgument context) {
            new (self) Remap(context, map_x, map_y, source_size, {interpolation, border, fill});
          },
          "map_x"_a, "map_y"_a, "source_size"_a, nb::kw_only(), "interpolation"_a = "linear",
          "border"_a = "constant", "fill"_a = 0, "context"_a = nb::none(),
          "Copies and prepares the maps, for images whose `source_size` is (height, width).\n"
          "The other arguments are those of `remap`.")
      .def("__call__", resample<Remap>, "image"_a, nb::kw_only(), "out"_a = nb::none(),
           "Resamples an image of `source_size`, and returns a new array or `out`.")
      .def(
          "explain",
          [](const Remap& self, const TensorView& image) { return self.explain(image.info()); },
          "image"_a,
          "Returns text that names the kernel chosen for an input like `image`, and says why\n"
          "the kernels that rank above it were not.")
      .def("__getstate__", state_of)
      .def("__setstate__", restore);

  module.def("lens_maps", maps_of_lens, "size"_a, "camera"_a, "distortion"_a.none(), nb::kw_only(),
             "model"_a = "pinhole", "new_camera"_a = nb::none(), "rotation"_a = nb::none(),
             "context"_a = nb::none(),
             "Returns the maps `(map_x, map_y)` of `size` with which `remap` removes a lens's\n"
             "distortion. `camera` is OpenCV's 3 x 3 camera matrix, and `distortion` has its\n"
             "coefficients for the `model` `pinhole` or `fisheye`. `new_camera` is the ideal\n"
             "camera that takes the corrected picture, by default `camera`, and `rotation` turns\n"
             "the real camera's axes into the ideal one's.");

  bind_warp(module, "warp_affine", 2, "warp_affine: matrix must be 2 x 3",
            "Warps an image to an output of `size` by a 2 x 3 matrix, which takes (x, y, 1) from\n"
            "the source to the output, or with `inverse` the other way. The types,\n"
            "`interpolation`, `border` and `fill` are as for `remap`.");
  bind_warp(module, "warp_perspective", 3, "warp_perspective: matrix must be 3 x 3",
            "Warps an image to an output of `size` by a 3 x 3 matrix, which takes (x, y, 1) from\n"
            "the source to the output, or with `inverse` the other way. The types,\n"
            "`interpolation`, `border` and `fill` are as for `remap`.");

  module.def(
      "reorient",
      [](const TensorView& image, Reorientation how, nb::handle out, ContextArgument context) {
        return run_operator(Reorient(context, how), out, image);
      },
      "image"_a, "how"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Flips or turns an image of any type. `how` is `flip_horizontal`, `flip_vertical`,\n"
      "`clockwise`, `counterclockwise`, `half_turn`, `transpose`, `transverse` (about the\n"
      "other diagonal) or `none`.");

  module.def(
      "grid_sample",
      [](const TensorView& x, const TensorView& grid, Interpolation interpolation, Border border,
         bool align_corners, Layout layout, nb::handle out, ContextArgument context) {
        return run_operator(GridSample(context, {interpolation, border, align_corners, layout}),
                            out, x, grid);
      },
      "x"_a, "grid"_a, nb::kw_only(), "interpolation"_a = "linear", "border"_a = "constant",
      "align_corners"_a = false, "layout"_a = "NCHW", "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Samples a batch of feature maps at the places in `grid`, whose last axis holds x, y\n"
      "and, for volumes, z. These run from -1 to 1 between the outer edges, or with\n"
      "`align_corners` between the centres of the outermost pixels. `interpolation` is\n"
      "`nearest`, `linear` or `cubic`, and `border` is `constant` (zero), `replicate`,\n"
      "`reflect`, `reflect101` or `wrap`. The result has the batch and channels of `x` and\n"
      "the spatial axes of `grid`.");

  module.def(
      "affine_grid",
      [](const TensorView& theta, const Dims& size, bool align_corners, nb::handle out,
         ContextArgument context) {
        return run_operator(AffineGrid(context, size, align_corners), out, theta);
      },
      "theta"_a, "size"_a, nb::kw_only(), "align_corners"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns the grid with which `grid_sample` applies a batch of affine maps, each from\n"
      "the output to the source. Matrices [N, 2, 3] with a `size` of (H, W) give\n"
      "[N, H, W, 2], and matrices [N, 3, 4] with (D, H, W) give [N, D, H, W, 3].");
}

}  // namespace swath::python
