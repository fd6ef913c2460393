// Operators that regroup the channels, pixels and batch items of images of any element type.
#pragma once

#include "swath/operator.h"
#include "swath/window.h"

namespace swath {

/// Reads the channels as `groups` rows, and writes them column by column, as in ShuffleNet.
class SWATH_API ChannelShuffle {
 public:
  ChannelShuffle(Context context, int64_t groups, Layout layout = Layout::kNCHW)
      : context_(std::move(context)), groups_(groups), layout_(layout) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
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

struct DepthOptions {
  /// The side of a square of pixels.
  int64_t block = 2;
  DepthOrder order = DepthOrder::kBlockFirst;
  Layout layout = Layout::kNCHW;
};

/// Moves each block of pixels into the channels of one pixel.
class SWATH_API SpaceToDepth {
 public:
  SpaceToDepth(Context context, const DepthOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DepthOptions options_;
};

/// Undoes `SpaceToDepth`.
class SWATH_API DepthToSpace {
 public:
  DepthToSpace(Context context, const DepthOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DepthOptions options_;
};

struct BatchOptions {
  /// The height and width of a block of pixels.
  PerAxis block = 2;
  /// Zeros that `SpaceToBatch` adds first, and that `BatchToSpace` removes last. Not a mode.
  Padding padding{};
  Layout layout = Layout::kNCHW;
};

/// Makes one batch of images for each place in the block, in row-major order, as TensorFlow does.
class SWATH_API SpaceToBatch {
 public:
  SpaceToBatch(Context context, const BatchOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  BatchOptions options_;
};

/// Undoes `SpaceToBatch`.
class SWATH_API BatchToSpace {
 public:
  BatchToSpace(Context context, const BatchOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  BatchOptions options_;
};

inline Tensor channel_shuffle(const Context& context, const TensorView& x, int64_t groups,
                              Layout layout = Layout::kNCHW) {
  return evaluate(ChannelShuffle(context, groups, layout), x);
}

inline Tensor space_to_depth(const Context& context, const TensorView& x,
                             const DepthOptions& options) {
  return evaluate(SpaceToDepth(context, options), x);
}

inline Tensor depth_to_space(const Context& context, const TensorView& x,
                             const DepthOptions& options) {
  return evaluate(DepthToSpace(context, options), x);
}

inline Tensor space_to_batch(const Context& context, const TensorView& x,
                             const BatchOptions& options) {
  return evaluate(SpaceToBatch(context, options), x);
}

inline Tensor batch_to_space(const Context& context, const TensorView& x,
                             const BatchOptions& options) {
  return evaluate(BatchToSpace(context, options), x);
}

}  // namespace swath
