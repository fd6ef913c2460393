#include "swath/shuffle.h"

#include "casters.h"

namespace swath::python {
namespace {

template <class Operator>
void bind_depth(nb::module_& module, const char* name, const char* doc) {
  module.def(
      name,
      [](const TensorView& x, int64_t block, DepthOrder order, Layout layout, nb::handle out,
         ContextArgument context) {
        return run_operator(Operator(context, {block, order, layout}), out, x);
      },
      "x"_a, "block"_a, nb::kw_only(), "order"_a = "block_first", "layout"_a = "NCHW",
      "out"_a = nb::none(), "context"_a = nb::none(), doc);
}

template <class Operator>
void bind_batch(nb::module_& module, const char* name, const char* doc) {
  module.def(
      name,
      [](const TensorView& x, const PerAxis& block, const Padding& padding, Layout layout,
         nb::handle out, ContextArgument context) {
        return run_operator(Operator(context, {block, padding, layout}), out, x);
      },
      "x"_a, "block"_a, nb::kw_only(), "padding"_a = 0, "layout"_a = "NCHW", "out"_a = nb::none(),
      "context"_a = nb::none(), doc);
}

}  // namespace

void bind_shuffle(nb::module_& module) {
  module.def(
      "channel_shuffle",
      [](const TensorView& x, int64_t groups, Layout layout, nb::handle out,
         ContextArgument context) {
        return run_operator(ChannelShuffle(context, groups, layout), out, x);
      },
      "x"_a, "groups"_a, nb::kw_only(), "layout"_a = "NCHW", "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Reads the channels as `groups` rows, and writes them column by column.");
  bind_depth<SpaceToDepth>(
      module, "space_to_depth",
      "Moves each square of `block` x `block` pixels into the channels of one pixel. `order` is\n"
      "\"block_first\", as in TensorFlow, or \"channel_first\", as in PyTorch's pixel_unshuffle.");
  bind_depth<DepthToSpace>(module, "depth_to_space", "Undoes `space_to_depth`.");
  bind_batch<SpaceToBatch>(
      module, "space_to_batch",
      "Pads with zeros, then makes one batch of images for each place in the block.");
  bind_batch<BatchToSpace>(module, "batch_to_space",
                           "Undoes `space_to_batch`, and so removes `padding`.");
}

}  // namespace swath::python
