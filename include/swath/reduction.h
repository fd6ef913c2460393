/// @file
/// Reductions, scans and selections along axes. An axis may count from the end.
#pragma once

#include <string>
#include <utility>

#include "swath/operator.h"

namespace swath {

/// How `Reduce` combines elements.
enum class ReduceKind : uint8_t {
  kSum,        ///< the sum
  kMean,       ///< the mean
  kProd,       ///< the product
  kMin,        ///< the least, or NaN if there is one; "all" on bool
  kMax,        ///< the greatest, or NaN if there is one; "any" on bool
  kL1,         ///< the sum of the absolute values
  kL2,         ///< the root of the sum of the squares
  kSumSquare,  ///< the sum of the squares
  kLogSum,     ///< `log(sum(x))`
  kLogSumExp,  ///< `log(sum(exp(x)))`
};

constexpr Names<10> names_of(ReduceKind) {
  return {
      "kind",
      {"sum", "mean", "prod", "min", "max", "l1", "l2", "sum_square", "log_sum", "log_sum_exp"}};
}

/// Options for `Reduce`.
struct ReduceOptions {
  /// The axes to reduce. Empty stands for all of them.
  Dims axes{};
  /// Keeps each reduced axis, with a length of 1.
  bool keep_dims = false;
};

/// Combines the elements along some axes. The output has the input's type. Reducing no elements
/// gives the operation's identity.
class SWATH_API Reduce {
 public:
  /// Makes the operator, which by default reduces all axes.
  Reduce(Context context, ReduceKind kind, const ReduceOptions& options = {})
      : context_(std::move(context)), kind_(kind), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Reduces `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for a dense `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  ReduceKind kind_;
  ReduceOptions options_;
};

/// Which element `ArgReduce` looks for.
enum class Extreme : uint8_t {
  kMin,  ///< the least
  kMax   ///< the greatest
};

/// Options for `ArgReduce`.
struct ArgReduceOptions {
  /// The axis to search along. It must not be empty.
  int64_t axis = -1;
  /// Keeps that axis, with a length of 1.
  bool keep_dims = false;
  /// Takes the last of several equal extremes, and not the first.
  bool last = false;
};

/// Finds the int64 position of the least or the greatest element along an axis. NaN counts as both.
class SWATH_API ArgReduce {
 public:
  /// Makes the operator, which by default searches the last axis.
  ArgReduce(Context context, Extreme extreme, const ArgReduceOptions& options = {})
      : context_(std::move(context)), extreme_(extreme), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Writes the positions of the extremes of `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Extreme extreme_;
  ArgReduceOptions options_;
};

/// Options for `TopK`.
struct TopKOptions {
  /// The axis to select along.
  int64_t axis = -1;
  /// Takes the largest elements, and not the smallest.
  bool largest = true;
};

/// Finds the `k` largest or smallest elements along an axis, best first, and their int64 positions.
/// Equal elements keep their order. NaN is larger than every number.
class SWATH_API TopK {
 public:
  /// Makes the operator. `k` may be from 0 to the axis's length.
  TopK(Context context, int64_t k, const TopKOptions& options = {})
      : context_(std::move(context)), k_(k), options_(options) {}

  /// Returns the type and shape of `values`, or the reason why `x` is refused. The indices have the
  /// same shape.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Writes the best elements of `x` into `values`, and their positions into int64 `indices`.
  void run(const TensorView& x, const MutableView& values, const MutableView& indices) const;

 private:
  Context context_;
  int64_t k_;
  TopKOptions options_;
};

/// What `Cumulative` accumulates.
enum class CumulativeKind : uint8_t {
  kSum,  ///< running sums
  kProd  ///< running products
};

/// Options for `Cumulative`.
struct CumulativeOptions {
  /// The axis to accumulate along.
  int64_t axis = -1;
  /// Leaves each element out of its own result.
  bool exclusive = false;
  /// Accumulates from the end of the axis towards its start.
  bool reverse = false;
};

/// Computes running sums or products along an axis, accumulated in 64 bits.
class SWATH_API Cumulative {
 public:
  /// Makes the operator, which by default works along the last axis.
  Cumulative(Context context, CumulativeKind kind, const CumulativeOptions& options = {})
      : context_(std::move(context)), kind_(kind), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Accumulates `x` into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  CumulativeKind kind_;
  CumulativeOptions options_;
};

/// Runs a `Reduce` once, into a new tensor.
inline Tensor reduce(const Context& context, ReduceKind kind, const TensorView& x,
                     const ReduceOptions& options = {}) {
  return evaluate(Reduce(context, kind, options), x);
}

/// Runs an `ArgReduce` once, into a new tensor.
inline Tensor arg_reduce(const Context& context, Extreme extreme, const TensorView& x,
                         const ArgReduceOptions& options = {}) {
  return evaluate(ArgReduce(context, extreme, options), x);
}

/// Runs a `TopK` once, and returns the values and their indices.
inline std::pair<Tensor, Tensor> top_k(const Context& context, const TensorView& x, int64_t k,
                                       const TopKOptions& options = {}) {
  const TopK op(context, k, options);
  const Tensor values(op.validate(x.info()).value());
  const Tensor indices({DType::kInt64, values.shape()});
  op.run(x, values, indices);
  return {values, indices};
}

/// Runs a `Cumulative` once, into a new tensor.
inline Tensor cumulative(const Context& context, CumulativeKind kind, const TensorView& x,
                         const CumulativeOptions& options = {}) {
  return evaluate(Cumulative(context, kind, options), x);
}

}  // namespace swath
