#include "image/resize/interpolate_taps.h"
#include "opencl/ops/ops.h"
#include "opencl/ops/tap_tables.h"

namespace swath::opencl {
namespace {

void resize_axis(Commands& commands, const image::Taps& taps, int axis, const View& x,
                 const View& y) {
  Program program = program_of(commands, "resize");
  define_tensor(program, commands.limits(), "X", x.dtype());
  define_tensor(program, commands.limits(), "Y", y.dtype());
  const Loop loop({y, x}, Loop::other_axes(y.rank(), {axis}));
  program.define("AXES", loop.outer_axes());
  const TapTables tables = tap_tables(commands, taps, false);
  commands.launch(program, "resize", {loop.slices(), loop.outer_count(), y.shape()[axis]},
                  loop.arguments().add({y.strides()[axis], x.strides()[axis], tables.spans,
                                        tables.weights, tables.longest}));
}

}  // namespace

void resize(Commands& commands, const InterpolateOptions& options, const InterpolateTarget& target,
            const View& x, const View& y) {
  require_floats(x);
  // Axes that shrink go first, so that nothing in between is larger than both ends.
  std::vector<int> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t from = x.shape()[axis], to = y.shape()[axis];
    if (image::keeps_axis(from, to, target.axes[axis], options)) continue;
    axes.insert(to < from ? axes.begin() : axes.end(), axis);
  }
  if (axes.empty()) return copy(commands, x, y);
  View from = x;
  for (const int axis : axes) {
    Shape shape = from.shape();
    shape[axis] = y.shape()[axis];
    const auto [taps, inside] =
        image::axis_taps(x.shape()[axis], shape[axis], target.axes[axis], options);
    require(inside.size() == shape[axis], "the device has no kernel for places outside the input");
    const View to =
        axis == axes.back() ? y : commands.scratch({DType::kFloat32, shape}, memory_order(y));
    resize_axis(commands, taps, axis, from, to);
    from = to;
  }
}

}  // namespace swath::opencl
