// The nodes of object detectors.
#include "swath/detection.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

// How many boxes survive depends on the data, so the binder does the work.
Binder non_max_suppression(NodeReader& node) {
  const BoxFormat format = node.flag("center_point_box") ? BoxFormat::kCenter : BoxFormat::kCorners;
  return [format](Binding& binding) -> Runner {
    require(binding.info(1).shape.rank() == 3, "scores is ", binding.info(1),
            "; it must have three axes");
    const auto given = [&](int i) {
      return binding.has_input(i) && binding.info(i).elements() > 0;
    };
    NonMaxSuppressionOptions options{.iou_threshold = 0, .max_per_class = 0, .box_format = format};
    if (given(2)) options.max_per_class = std::max<int64_t>(binding.integer(2), 0);
    if (given(3)) options.iou_threshold = static_cast<float>(binding.real(3));
    if (given(4)) options.score_threshold = static_cast<float>(binding.real(4));
    binding.set(0, swath::non_max_suppression(binding.context(), binding.tensor(0),
                                              binding.tensor(1), options));
    return {};
  };
}

Binder roi_align(NodeReader& node) {
  const bool aligned = node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                                         {"half_pixel", "output_half_pixel"}) == 0;
  const RoiAlign op(node.context(),
                    {node.integer("output_height", 1), node.integer("output_width", 1)},
                    {node.real("spatial_scale", 1), node.integer("sampling_ratio", 0), aligned,
                     static_cast<RoiMode>(node.choice("mode", {"avg", "max"}))});
  return [op](Binding& binding) -> Runner {
    const Shape& items = binding.info(2).shape;
    require(items.rank() == 1 && binding.info(1).shape == Shape{items[0], 4}, "rois is ",
            binding.info(1), " and batch_indices is ", items, "; they must be [R, 4] and [R]");
    const TensorInfo joined{DType::kFloat64, {items[0], 5}};
    binding.output_like_inputs(0, op.validate(binding.info(0), joined).value());
    return [op, joined](const Operands& io) {
      const ops::ScratchTensor rois(joined);
      ops::copy(io.context(), io.input(2), selected<MutableView>(rois, 1, 0));
      ops::copy(io.context(), io.input(1), sliced<MutableView>(rois, 1, 1, 4));
      op.run(io.input(0), rois, io.output());
    };
  };
}

Binder max_roi_pool(NodeReader& node) {
  const RoiPool op(node.context(), node.dims("pooled_shape"), {node.real("spatial_scale", 1)});
  return [op](Binding& binding) { return bind_operator<2>(binding, op); };
}

constexpr NodeType kTypes[] = {
    {"MaxRoiPool", 1, 2, max_roi_pool},
    {"NonMaxSuppression", 10, 5, non_max_suppression},
    {"RoiAlign", 10, 3, roi_align},
};

}  // namespace

NodeTable detection_nodes() { return kTypes; }

}  // namespace swath::graph
