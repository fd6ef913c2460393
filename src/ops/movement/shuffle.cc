// Each operator here cuts axes in two until the input and the output have the same ones, and
// copies.
#include "swath/shuffle.h"

#include "base/arithmetic.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "ops/window/window.h"
#include "swath/movement.h"

namespace swath {
namespace {

using ops::channels_first;

Shape image_shape(std::string_view op, const TensorInfo& x, Layout layout) {
  require(x.shape.rank() == 4, op, ": x is ", x, "; it must have four axes");
  return ops::channels_first_shape(op, x.shape, layout);
}

TensorInfo image_info(DType dtype, const Shape& nchw, Layout layout) {
  require_addressable(nchw);
  return {dtype, layout == Layout::kNCHW ? nchw : permuted(nchw, channels_last_order(4))};
}

// `axis` as two, of which the outer has `outer` elements.
template <class View>
View cut(const View& view, int axis, int64_t outer) {
  Shape shape = with_axis(view.shape(), axis, outer);
  shape[axis + 1] /= outer;
  return reframed(view, shape,
                  with_axis(view.strides(), axis, view.strides()[axis] * shape[axis + 1]));
}

// The three functions below all give [batch, row in block, column in block, channel, row, column].
template <class View>
View blocks_in_space(const View& nchw, int64_t block_height, int64_t block_width) {
  const Shape& shape = nchw.shape();
  const View parts = cut(cut(nchw, 3, shape[3] / block_width), 2, shape[2] / block_height);
  return transposed(parts, {0, 3, 5, 1, 2, 4});
}

template <class View>
View blocks_in_depth(const View& nchw, const DepthOptions& options) {
  const int64_t block = options.block;
  if (options.order == DepthOrder::kBlockFirst) return cut(cut(nchw, 1, block), 2, block);
  const View parts = cut(cut(nchw, 1, nchw.shape()[1] / (block * block)), 2, block);
  return transposed(parts, {0, 2, 3, 1, 4, 5});
}

template <class View>
View blocks_in_batch(const View& nchw, const Dims& block) {
  return transposed(cut(cut(nchw, 0, block[0]), 1, block[1]), {2, 0, 1, 3, 4, 5});
}

int channel_axis_of(Layout layout, int rank) { return layout == Layout::kNCHW ? 1 : rank - 1; }

TensorInfo check_channel_shuffle(const TensorInfo& x, int64_t groups, Layout layout) {
  require(x.shape.rank() >= 2 && x.shape.rank() < kMaxRank, "channel_shuffle: x is ", x,
          "; it must have 2 to ", kMaxRank - 1, " axes");
  require_addressable(x.shape);
  const int64_t channels = x.shape[channel_axis_of(layout, x.shape.rank())];
  require(groups > 0 && channels % groups == 0, "channel_shuffle: groups is ", groups,
          "; it must be positive and divide the ", channels, " channels");
  return x;
}

TensorInfo check_space_to_depth(const TensorInfo& x, const DepthOptions& options) {
  const Shape in = image_shape("space_to_depth", x, options.layout);
  const int64_t block = options.block;
  require(block > 0 && in[2] % block == 0 && in[3] % block == 0, "space_to_depth: block is ", block,
          "; it must be positive and divide the height ", in[2], " and the width ", in[3]);
  const int64_t channels = checked_mul(in[1], checked_mul(block, block));
  return image_info(x.dtype, {in[0], channels, in[2] / block, in[3] / block}, options.layout);
}

TensorInfo check_depth_to_space(const TensorInfo& x, const DepthOptions& options) {
  const Shape in = image_shape("depth_to_space", x, options.layout);
  const int64_t block = options.block;
  require(block > 0 && in[1] % checked_mul(block, block) == 0, "depth_to_space: block is ", block,
          "; it must be positive, and its square must divide the ", in[1], " channels");
  return image_info(
      x.dtype, {in[0], in[1] / block / block, checked_mul(in[2], block), checked_mul(in[3], block)},
      options.layout);
}

// `BatchOptions` with one number for the height and one for the width.
struct BatchBlocks {
  BatchBlocks(std::string_view op, const BatchOptions& options) {
    const auto both = [&](std::string_view name, const PerAxis& given, int64_t least) {
      const Dims& values = given.values;
      require(
          (values.rank() == 1 || values.rank() == 2) && std::min(values[0], values.back()) >= least,
          op, ": ", name, " is ", values, "; it must be one or two numbers of at least ", least);
      return Dims{values[0], values.back()};
    };
    require(options.padding.mode == PaddingMode::kValid, op, ": padding is ", options.padding.mode,
            "; it must be numbers");
    block = both("block", options.block, 1);
    before = both("padding", options.padding.before, 0);
    after = both("padding", options.padding.after, 0);
  }

  int64_t padding(int axis) const { return checked_add(before[axis], after[axis]); }
  bool is_padded() const { return padding(0) > 0 || padding(1) > 0; }
  PadOptions as_pad(int64_t sign) const {
    return {{0, 0, sign * before[0], sign * before[1]}, {0, 0, sign * after[0], sign * after[1]}};
  }

  Dims block, before, after;
};

TensorInfo check_space_to_batch(const TensorInfo& x, const BatchOptions& options) {
  const BatchBlocks blocks("space_to_batch", options);
  Shape shape = image_shape("space_to_batch", x, options.layout);
  shape[0] = checked_mul(shape[0], product(blocks.block));
  for (const int axis : {0, 1}) {
    const int64_t padded = checked_add(shape[2 + axis], blocks.padding(axis));
    require(padded % blocks.block[axis] == 0, "space_to_batch: block is ", blocks.block,
            ", which does not divide the padded ", axis == 0 ? "height " : "width ", padded);
    shape[2 + axis] = padded / blocks.block[axis];
  }
  return image_info(x.dtype, shape, options.layout);
}

TensorInfo check_batch_to_space(const TensorInfo& x, const BatchOptions& options) {
  const BatchBlocks blocks("batch_to_space", options);
  Shape shape = image_shape("batch_to_space", x, options.layout);
  require(shape[0] % product(blocks.block) == 0, "batch_to_space: block is ", blocks.block,
          ", whose area does not divide the batch of ", shape[0]);
  shape[0] /= product(blocks.block);
  for (const int axis : {0, 1}) {
    const int64_t padded = checked_mul(shape[2 + axis], blocks.block[axis]);
    require(blocks.padding(axis) <= padded, "batch_to_space: padding is ", blocks.padding(axis),
            " in all, which is more than the ", axis == 0 ? "height " : "width ", padded);
    shape[2 + axis] = padded - blocks.padding(axis);
  }
  return image_info(x.dtype, shape, options.layout);
}

// The images with their padding: themselves if there is none, or else uninitialised scratch space.
MutableView padded_images(const TensorView& nchw, const BatchBlocks& blocks,
                          std::optional<Scratch>& scratch) {
  TensorInfo info = nchw.info();
  if (!blocks.is_padded()) return {const_cast<void*>(nchw.data()), info, nchw.strides()};
  for (const int axis : {0, 1}) info.shape[2 + axis] += blocks.padding(axis);
  return {scratch.emplace(info.bytes()).data(), info,
          dense_strides(info.shape, memory_order(nchw))};
}

// Whether there is anything to write.
bool check_views(std::string_view op, const TensorView& x, const MutableView& y,
                 const TensorInfo& expected) {
  require_output(op, y, expected);
  require_apart(op, x, y);
  return y.elements() > 0;
}

}  // namespace

Result<TensorInfo> ChannelShuffle::validate(const TensorInfo& x) const {
  return attempt([&] { return check_channel_shuffle(x, groups_, layout_); });
}

void ChannelShuffle::run(const TensorView& x, const MutableView& y) const {
  if (!check_views("channel_shuffle", x, y, check_channel_shuffle(x.info(), groups_, layout_))) {
    return;
  }
  const int axis = channel_axis_of(layout_, x.rank());
  Dims swapped = row_major_order(x.rank() + 1);
  std::swap(swapped[axis], swapped[axis + 1]);
  ops::copy(context_, transposed(cut(x, axis, groups_), swapped),
            cut(y, axis, x.shape()[axis] / groups_));
}

Result<TensorInfo> SpaceToDepth::validate(const TensorInfo& x) const {
  return attempt([&] { return check_space_to_depth(x, options_); });
}

void SpaceToDepth::run(const TensorView& x, const MutableView& y) const {
  if (!check_views("space_to_depth", x, y, check_space_to_depth(x.info(), options_))) return;
  ops::copy(context_,
            blocks_in_space(channels_first(x, options_.layout), options_.block, options_.block),
            blocks_in_depth(channels_first(y, options_.layout), options_));
}

Result<TensorInfo> DepthToSpace::validate(const TensorInfo& x) const {
  return attempt([&] { return check_depth_to_space(x, options_); });
}

void DepthToSpace::run(const TensorView& x, const MutableView& y) const {
  if (!check_views("depth_to_space", x, y, check_depth_to_space(x.info(), options_))) return;
  ops::copy(context_, blocks_in_depth(channels_first(x, options_.layout), options_),
            blocks_in_space(channels_first(y, options_.layout), options_.block, options_.block));
}

Result<TensorInfo> SpaceToBatch::validate(const TensorInfo& x) const {
  return attempt([&] { return check_space_to_batch(x, options_); });
}

void SpaceToBatch::run(const TensorView& x, const MutableView& y) const {
  if (!check_views("space_to_batch", x, y, check_space_to_batch(x.info(), options_))) return;
  const BatchBlocks blocks("space_to_batch", options_);
  const TensorView images = channels_first(x, options_.layout);
  std::optional<Scratch> scratch;
  const MutableView padded = padded_images(images, blocks, scratch);
  if (scratch) Pad(context_, blocks.as_pad(1)).run(images, padded);
  ops::copy(context_, blocks_in_space(padded, blocks.block[0], blocks.block[1]),
            blocks_in_batch(channels_first(y, options_.layout), blocks.block));
}

Result<TensorInfo> BatchToSpace::validate(const TensorInfo& x) const {
  return attempt([&] { return check_batch_to_space(x, options_); });
}

void BatchToSpace::run(const TensorView& x, const MutableView& y) const {
  if (!check_views("batch_to_space", x, y, check_batch_to_space(x.info(), options_))) return;
  const BatchBlocks blocks("batch_to_space", options_);
  const MutableView images = channels_first(y, options_.layout);
  std::optional<Scratch> scratch;
  const MutableView padded = padded_images(images, blocks, scratch);
  ops::copy(context_, blocks_in_batch(channels_first(x, options_.layout), blocks.block),
            blocks_in_space(padded, blocks.block[0], blocks.block[1]));
  if (scratch) Pad(context_, blocks.as_pad(-1)).run(padded, images);
}

}  // namespace swath
