/// @file
/// Operators that regroup the channels, pixels and batch items of images of any element type.
#pragma once

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

/// Reads the channels as `groups` rows, and writes them column by column, as in ShuffleNet.
class SWATH_API ChannelShuffle {
 public:
  /// Makes the operator. `groups` must divide the number of channels.
  ChannelShuffle(Context context, int64_t groups, Layout layout = Layout::kNCHW)
      : context_(std::move(context)), groups_(groups), layout_(layout) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Copies `x` into `y`, with the channels shuffled.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  int64_t groups_;
  Layout layout_;
};

/// How the deep tensor's channels are counted, outermost first.
enum class DepthOrder : uint8_t {
  kBlockFirst,    ///< row in the block, column, channel: TensorFlow, and ONNX's DCR
  kChannelFirst,  ///< channel, row in the block, column: PyTorch's pixel shuffle, and ONNX's CRD
};

constexpr Names<2> names_of(DepthOrder) { return {"order", {"block_first", "channel_first"}}; }

/// Options for `SpaceToDepth` and `DepthToSpace`.
struct DepthOptions {
  /// The side of a square of pixels.
  int64_t block = 2;
  /// How the deep tensor's channels are counted.
  DepthOrder order = DepthOrder::kBlockFirst;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Moves each block of pixels into the channels of one pixel, in a tensor with four axes.
class SWATH_API SpaceToDepth {
 public:
  /// Makes the operator. The block must divide the input's height and width.
  SpaceToDepth(Context context, const DepthOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Rearranges `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DepthOptions options_;
};

/// Spreads the channels of each pixel over a block of pixels, which undoes `SpaceToDepth`.
class SWATH_API DepthToSpace {
 public:
  /// Makes the operator. The block's area must divide the input's channels.
  DepthToSpace(Context context, const DepthOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Rearranges `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DepthOptions options_;
};

/// Options for `SpaceToBatch` and `BatchToSpace`.
struct BatchOptions {
  /// The height and width of a block of pixels.
  PerAxis block = 2;
  /// Zeros that `SpaceToBatch` adds first, and that `BatchToSpace` removes last. It must be given
  /// as numbers, and not as a mode.
  Padding padding{};
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
};

/// Makes one batch of images for each place in the block, in row-major order, as TensorFlow does.
class SWATH_API SpaceToBatch {
 public:
  /// Makes the operator. The block must divide the padded height and width.
  SpaceToBatch(Context context, const BatchOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Pads `x`, and rearranges it into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  BatchOptions options_;
};

/// Interleaves batches of images into blocks of pixels, which undoes `SpaceToBatch`.
class SWATH_API BatchToSpace {
 public:
  /// Makes the operator. The block's area must divide the input's batch.
  BatchToSpace(Context context, const BatchOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Rearranges `x` into `y`, without the padding.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  BatchOptions options_;
};

/// Runs a `ChannelShuffle` once, into a new tensor.
inline Tensor channel_shuffle(const Context& context, const TensorView& x, int64_t groups,
                              Layout layout = Layout::kNCHW) {
  return evaluate(ChannelShuffle(context, groups, layout), x);
}

/// Runs a `SpaceToDepth` once, into a new tensor.
inline Tensor space_to_depth(const Context& context, const TensorView& x,
                             const DepthOptions& options) {
  return evaluate(SpaceToDepth(context, options), x);
}

/// Runs a `DepthToSpace` once, into a new tensor.
inline Tensor depth_to_space(const Context& context, const TensorView& x,
                             const DepthOptions& options) {
  return evaluate(DepthToSpace(context, options), x);
}

/// Runs a `SpaceToBatch` once, into a new tensor.
inline Tensor space_to_batch(const Context& context, const TensorView& x,
                             const BatchOptions& options) {
  return evaluate(SpaceToBatch(context, options), x);
}

/// Runs a `BatchToSpace` once, into a new tensor.
inline Tensor batch_to_space(const Context& context, const TensorView& x,
                             const BatchOptions& options) {
  return evaluate(BatchToSpace(context, options), x);
}

}  // namespace swath
