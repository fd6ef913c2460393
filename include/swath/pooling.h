/// @file
/// Max, average and L2 pooling over one to three spatial axes, and max unpooling.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "swath/operator.h"
#include "swath/quantization.h"
#include "swath/window.h"

namespace swath {

/// What a `Pool` takes from each window.
enum class PoolKind : uint8_t {
  kMax,  ///< The maximum. The first in row-major order wins, and NaN wins over every number.
  kAvg,  ///< The mean.
  kL2,   ///< The root of the mean square.
};

constexpr Names<3> names_of(PoolKind) { return {"kind", {"max", "avg", "l2"}}; }

/// What the index of a maximum counts. It always names a real element, never padding.
enum class IndexKind : uint8_t {
  kKernel,  ///< uint32: places of the window in row-major order, padded ones included
  kSource,  ///< uint32: elements of one batch item, in the order of the pool's layout
  kPlane,   ///< int64: elements of one channel of one batch item, as in PyTorch
  kTensor,  ///< int64: elements of the whole tensor as NCHW, as in ONNX
};

constexpr Names<4> names_of(IndexKind) {
  return {"indices", {"kernel", "source", "plane", "tensor"}};
}

/// Options for `Pool`.
struct PoolOptions {
  /// The window's size. Empty takes the whole input, which is global pooling.
  PerAxis kernel{};
  /// The distance between one window and the next. Empty takes the kernel's size.
  PerAxis stride{};
  /// How far the windows reach beyond the input's edges.
  Padding padding = 0;
  /// The distance between a window's elements.
  PerAxis dilation = 1;
  /// Rounds the output's size up, but drops a window that would start past the input.
  bool ceil_mode = false;
  /// For max pooling only: also gives an index of this kind for each maximum.
  std::optional<IndexKind> indices{};
  /// For max pooling only: raises -inf results to the type's lowest finite value.
  bool finite = false;
  /// For average and L2 pooling only: counts padding in the divisor. The overhang of `ceil_mode`
  /// never counts.
  bool count_include_pad = false;
  /// Where the input and the output have their channels.
  Layout layout = Layout::kNCHW;
  /// The quantization of a uint8 or int8 input.
  Quantization input_quantization{};
  /// The quantization of a uint8 or int8 output, by default the input's.
  std::optional<Quantization> output_quantization{};
};

/// Pools floats, or quantized uint8 or int8, into the same type. It refuses a window that holds
/// only padding.
class SWATH_API Pool {
 public:
  /// Makes the operator. `validate` and `run` check the options.
  Pool(Context context, PoolKind kind, const PoolOptions& options)
      : context_(std::move(context)), kind_(kind), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Pools `x` into `y`. Throws if the options ask for indices.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

  /// Returns the type and shape of the indices that the options ask for, or the reason why `x` is
  /// refused. They have the shape of `y`.
  Result<TensorInfo> validate_indices(const TensorInfo& x) const;
  /// Writes the maxima of `x` into `y`, and their places into `indices`. The options must name a
  /// kind of index.
  void run(const TensorView& x, const MutableView& y, const MutableView& indices) const;

 private:
  friend struct OperatorParts;
  Context context_;
  PoolKind kind_;
  PoolOptions options_;
};

/// Runs a max `Pool` once, into a new tensor.
inline Tensor max_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kMax, options), x);
}

/// Runs a max `Pool` once, and returns the maxima and their indices, of the kind that
/// `options.indices` names.
SWATH_API std::pair<Tensor, Tensor> max_pool_with_indices(const Context& context,
                                                          const TensorView& x,
                                                          const PoolOptions& options);

/// Runs an average `Pool` once, into a new tensor.
inline Tensor avg_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kAvg, options), x);
}

/// Runs an L2 `Pool` once, into a new tensor.
inline Tensor l2_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kL2, options), x);
}

/// Options for `MaxUnpool`, which describe the max pooling to undo.
struct UnpoolOptions {
  /// The size of the pooling's window.
  PerAxis kernel{};
  /// The pooling's stride. Empty takes the kernel's size.
  PerAxis stride{};
  /// The pooling's padding.
  Padding padding = 0;
  /// The pooling's dilation.
  PerAxis dilation = 1;
  /// What the indices count.
  IndexKind kind = IndexKind::kPlane;
  /// The spatial size that was pooled. Empty takes the size that the windows cover exactly.
  PerAxis size{};
  /// Where the inputs and the output have their channels.
  Layout layout = Layout::kNCHW;
  /// The value that fills the rest of a uint8 or int8 output.
  int32_t zero_point = 0;
};

/// Puts each element where its index says, among zeros. Of equal indices, the last in NCHW order
/// wins.
class SWATH_API MaxUnpool {
 public:
  /// Makes the operator. `validate` and `run` check the options.
  MaxUnpool(Context context, const UnpoolOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& indices) const;
  /// Spreads `x` over `y`. An index outside `y` throws, and leaves the values of `y` unspecified.
  void run(const TensorView& x, const TensorView& indices, const MutableView& y) const;

 private:
  friend struct OperatorParts;
  Context context_;
  UnpoolOptions options_;
};

/// Runs a `MaxUnpool` once, into a new tensor.
inline Tensor max_unpool(const Context& context, const TensorView& x, const TensorView& indices,
                         const UnpoolOptions& options) {
  return evaluate(MaxUnpool(context, options), x, indices);
}

}  // namespace swath
