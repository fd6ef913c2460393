// Max, average and L2 pooling over one to three spatial axes, and max unpooling.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "swath/operator.h"
#include "swath/quantization.h"
#include "swath/window.h"

namespace swath {

enum class PoolKind : uint8_t {
  kMax,  ///< The first maximum in row-major order wins; NaN wins over every number.
  kAvg,
  kL2,  ///< The root of the mean square.
};

constexpr Names<3> names_of(PoolKind) { return {"kind", {"max", "avg", "l2"}}; }

/// What the index of a maximum counts. It always names a real element, never padding.
enum class IndexKind : uint8_t {
  kKernel,  ///< uint32: places of the window in row-major order, padded ones included
  kSource,  ///< uint32: elements of one batch item, in the order of `layout`
  kPlane,   ///< int64: elements of one channel of one batch item, as in PyTorch
  kTensor,  ///< int64: elements of the whole tensor as NCHW, as in ONNX
};

constexpr Names<4> names_of(IndexKind) {
  return {"indices", {"kernel", "source", "plane", "tensor"}};
}

struct PoolOptions {
  /// Empty takes the whole input: global pooling.
  PerAxis kernel{};
  /// Empty takes the kernel.
  PerAxis stride{};
  Padding padding = 0;
  PerAxis dilation = 1;
  /// Rounds the output's size up, but drops a window that would start past the input.
  bool ceil_mode = false;
  /// Max only: also says where each maximum is.
  std::optional<IndexKind> indices{};
  /// Max only: raises -inf results to the type's lowest finite value.
  bool finite = false;
  /// Average and L2 only: padding counts in the divisor. The overhang of `ceil_mode` never does.
  bool count_include_pad = false;
  Layout layout = Layout::kNCHW;
  /// For uint8 and int8. The output's is the input's unless it is given.
  Quantization input_quantization{};
  std::optional<Quantization> output_quantization{};
};

/// Pools floats, or quantized uint8 or int8, into the same type. Refuses a window without input.
class SWATH_API Pool {
 public:
  Pool(Context context, PoolKind kind, const PoolOptions& options)
      : context_(std::move(context)), kind_(kind), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

  /// These two are for `options.indices`. The indices have the shape of `y`.
  Result<TensorInfo> validate_indices(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y, const MutableView& indices) const;

 private:
  friend struct OperatorParts;
  Context context_;
  PoolKind kind_;
  PoolOptions options_;
};

inline Tensor max_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kMax, options), x);
}

/// The maxima, and their indices of the kind in `options.indices`.
SWATH_API std::pair<Tensor, Tensor> max_pool_with_indices(const Context& context,
                                                          const TensorView& x,
                                                          const PoolOptions& options);

inline Tensor avg_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kAvg, options), x);
}

inline Tensor l2_pool(const Context& context, const TensorView& x, const PoolOptions& options) {
  return evaluate(Pool(context, PoolKind::kL2, options), x);
}

/// Describes the max pooling to undo.
struct UnpoolOptions {
  PerAxis kernel{};
  /// Empty takes the kernel.
  PerAxis stride{};
  Padding padding = 0;
  PerAxis dilation = 1;
  IndexKind kind = IndexKind::kPlane;
  /// The spatial size that was pooled. Empty takes the size that the windows cover exactly.
  PerAxis size{};
  Layout layout = Layout::kNCHW;
  /// Fills the rest of a uint8 or int8 output.
  int32_t zero_point = 0;
};

/// Puts each element where its index says, among zeros. Of equal indices, the last in NCHW order
/// wins. An index outside the output is an error, and leaves the output's values unspecified.
class SWATH_API MaxUnpool {
 public:
  MaxUnpool(Context context, const UnpoolOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& indices) const;
  void run(const TensorView& x, const TensorView& indices, const MutableView& y) const;

 private:
  friend struct OperatorParts;
  Context context_;
  UnpoolOptions options_;
};

inline Tensor max_unpool(const Context& context, const TensorView& x, const TensorView& indices,
                         const UnpoolOptions& options) {
  return evaluate(MaxUnpool(context, options), x, indices);
}

}  // namespace swath
