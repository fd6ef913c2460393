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
      "Shuffles the channels of a batch of images as ShuffleNet does: reads them as\n"
      "`groups` rows, and writes them column by column.");
  bind_depth<SpaceToDepth>(
      module, "space_to_depth",
      "Moves each square of `block` x `block` pixels, in a batch of images, into the\n"
      "channels of one pixel. `order` is `block_first`, as in TensorFlow, or\n"
      "`channel_first`, as in PyTorch's `pixel_unshuffle`.");
  bind_depth<DepthToSpace>(
      module, "depth_to_space",
      "Spreads the channels of each pixel, in a batch of images, over a square of `block`\n"
      "x `block` pixels. `order` is `block_first`, as in TensorFlow, or `channel_first`,\n"
      "as in PyTorch's `pixel_shuffle`.");
  bind_batch<SpaceToBatch>(
      module, "space_to_batch",
      "Pads a batch of images with zeros, and then makes a smaller batch of images from\n"
      "each place in a block of pixels, as TensorFlow does. `block` is a number or\n"
      "(height, width), and the batches are joined in row-major order. `padding` must be\n"
      "given in numbers.");
  bind_batch<BatchToSpace>(
      module, "batch_to_space",
      "Undoes `space_to_batch`: interleaves batch items into blocks of pixels, and then\n"
      "cuts `padding` from the edges.");
}

}  // namespace swath::python
