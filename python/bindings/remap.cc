#include "swath/remap.h"

#include <nanobind/stl/pair.h>

#include <vector>

#include "casters.h"
#include "swath/grid_sample.h"
#include "swath/reorient.h"
#include "swath/warp.h"

namespace swath::python {
namespace {

// The numbers of an array or of nested lists.
Tensor numbers(nb::handle value) {
  return Tensor::copy_of(ArrayBuffer().read(array_helper("as_float64", value)));
}

// The left three columns of a matrix of one of `shapes`. With two rows, the third is that of the
// identity.
Matrix3x3 matrix_of(nb::handle value, const char* wanted,
                    std::initializer_list<Shape> shapes = {{3, 3}}) {
  const Tensor given = numbers(value);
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
    const Tensor given = numbers(distortion);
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
  module.def(
      "remap", remap_once, "image"_a, "map_x"_a, "map_y"_a, nb::kw_only(),
      "interpolation"_a = "linear", "border"_a = "constant", "fill"_a = 0, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "out[r, c] = image(map_x[r, c], map_y[r, c]), for an HW or HWC image.\n\n"
      "`interpolation` is floor, nearest, linear or cubic. `border` is constant, replicate,\n"
      "reflect, reflect101, wrap or transparent. `fill` is a number, or one for each channel.");

  nb::class_<Remap>(module, "Remap", "Fixed maps, compiled once. Gives the same bytes as `remap`.")
      .def(
          "__init__",
          [](Remap* self, const TensorView& map_x, const TensorView& map_y, Size source_size,
             Interpolation interpolation, Border border, const PerChannel& fill,
             ContextArgument context) {
            new (self) Remap(context, map_x, map_y, source_size, {interpolation, border, fill});
          },
          "map_x"_a, "map_y"_a, "source_size"_a, nb::kw_only(), "interpolation"_a = "linear",
          "border"_a = "constant", "fill"_a = 0, "context"_a = nb::none())
      .def("__call__", resample<Remap>, "image"_a, nb::kw_only(), "out"_a = nb::none(),
           "Resamples an image of `source_size`, into a new array or `out`.")
      .def(
          "explain",
          [](const Remap& self, const TensorView& image) { return self.explain(image.info()); },
          "image"_a, "The kernel chosen for this image, and why those before it were not.")
      .def("__getstate__", state_of)
      .def("__setstate__", restore);

  module.def("lens_maps", maps_of_lens, "size"_a, "camera"_a, "distortion"_a.none(), nb::kw_only(),
             "model"_a = "pinhole", "new_camera"_a = nb::none(), "rotation"_a = nb::none(),
             "context"_a = nb::none(),
             "(map_x, map_y) that take a lens's distortion away, from OpenCV's camera matrix and\n"
             "coefficients. `model` is pinhole or fisheye.");

  bind_warp(module, "warp_affine", 2, "warp_affine: matrix must be 2 x 3",
            "Warps by a 2 x 3 matrix from source to output, or the other way with `inverse`.");
  bind_warp(module, "warp_perspective", 3, "warp_perspective: matrix must be 3 x 3",
            "Warps by a 3 x 3 matrix from source to output, or the other way with `inverse`.");

  module.def(
      "reorient",
      [](const TensorView& image, Reorientation how, nb::handle out, ContextArgument context) {
        return run_operator(Reorient(context, how), out, image);
      },
      "image"_a, "how"_a, nb::kw_only(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Flips or turns an HW or HWC image. `how` is flip_horizontal, flip_vertical, clockwise,\n"
      "counterclockwise, half_turn, transpose, transverse or none.");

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
      "Samples a batch of feature maps at the places in `grid`, whose last axis holds x, y and,\n"
      "for volumes, z, each from -1 to 1.");

  module.def(
      "affine_grid",
      [](const TensorView& theta, const Dims& size, bool align_corners, nb::handle out,
         ContextArgument context) {
        return run_operator(AffineGrid(context, size, align_corners), out, theta);
      },
      "theta"_a, "size"_a, nb::kw_only(), "align_corners"_a = false, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "The grid for `grid_sample` of matrices [N, 2, 3] at a size (H, W), or of [N, 3, 4] at\n"
      "(D, H, W).");
}

}  // namespace swath::python
