#include "swath/grid_sample.h"

#include "base/views.h"
#include "graph/nodes/node.h"

namespace swath::graph {
namespace {

Binder grid_sample(NodeReader& node) {
  using enum Interpolation;
  const bool align_corners = node.flag("align_corners");
  // Opset 20 dropped the "bi", but converted models have both spellings.
  constexpr Interpolation kModes[] = {kLinear, kNearest, kCubic, kLinear, kCubic};
  const int mode = node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const Border borders[] = {Border::kConstant, Border::kReplicate,
                            align_corners ? Border::kReflect101 : Border::kReflect};
  const int padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  const GridSample op(node.context(), {kModes[mode], borders[padding], align_corners});
  return [op](Binding& binding) {
    const TensorInfo y = op.validate(binding.info(0), binding.info(1)).value();
    binding.output(0, y, channels_last_order(y.shape.rank()));
    return Closure{
        .run = [op](const Operands& io) { op.run(io.input(0), io.input(1), io.output()); },
        .kernel = op.explain(binding.info(0), binding.info(1))};
  };
}

Binder affine_grid(NodeReader& node) {
  return [align_corners = node.flag("align_corners")](Binding& binding) -> Runner {
    const Dims size = binding.dims(1);
    require(size.rank() == 4 || size.rank() == 5, "size is ", size,
            "; it must have four or five lengths");
    const AffineGrid op(binding.context(), without_axis(without_axis(size, 0), 0), align_corners);
    binding.output(0, op.validate(binding.info(0)).value());
    return [op](const Operands& io) { op.run(io.input(0), io.output()); };
  };
}

constexpr NodeType kTypes[] = {
    {"AffineGrid", 20, 2, affine_grid},
    {"GridSample", 16, 2, grid_sample},
};

}  // namespace

NodeTable grid_sample_nodes() { return kTypes; }

}  // namespace swath::graph
