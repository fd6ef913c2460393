// Reductions, scans and selections along axes. An axis may count from the end.
#pragma once

#include <string>
#include <utility>

#include "swath/operator.h"

namespace swath {

enum class ReduceKind : uint8_t {
  kSum,
  kMean,
  kProd,
  kMin,  ///< NaN wins; "all" on bool
  kMax,  ///< NaN wins; "any" on bool
  kL1,
  kL2,
  kSumSquare,
  kLogSum,
  kLogSumExp,
};

constexpr Names<10> names_of(ReduceKind) {
  return {
      "kind",
      {"sum", "mean", "prod", "min", "max", "l1", "l2", "sum_square", "log_sum", "log_sum_exp"}};
}

struct ReduceOptions {
  /// Empty stands for all of them.
  Dims axes{};
  bool keep_dims = false;
};

/// The output has the input's type. Reducing no elements gives the operation's identity.
class SWATH_API Reduce {
 public:
  Reduce(Context context, ReduceKind kind, const ReduceOptions& options = {})
      : context_(std::move(context)), kind_(kind), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  /// For a dense input.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  ReduceKind kind_;
  ReduceOptions options_;
};

enum class Extreme : uint8_t { kMin, kMax };

struct ArgReduceOptions {
  int64_t axis = -1;
  bool keep_dims = false;
  /// Of several equal extremes, take the last and not the first.
  bool last = false;
};

/// The int64 position of the least or greatest element along an axis. NaN counts as both.
class SWATH_API ArgReduce {
 public:
  ArgReduce(Context context, Extreme extreme, const ArgReduceOptions& options = {})
      : context_(std::move(context)), extreme_(extreme), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Extreme extreme_;
  ArgReduceOptions options_;
};

struct TopKOptions {
  int64_t axis = -1;
  bool largest = true;
};

/// The `k` largest or smallest elements along an axis, best first, and their int64 positions.
/// Equal elements keep their order. NaN is larger than every number.
class SWATH_API TopK {
 public:
  TopK(Context context, int64_t k, const TopKOptions& options = {})
      : context_(std::move(context)), k_(k), options_(options) {}

  /// Describes the values; the indices have the same shape.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& values, const MutableView& indices) const;

 private:
  Context context_;
  int64_t k_;
  TopKOptions options_;
};

enum class CumulativeKind : uint8_t { kSum, kProd };

struct CumulativeOptions {
  int64_t axis = -1;
  /// Leave each element out of its own result.
  bool exclusive = false;
  bool reverse = false;
};

/// Running sums or products, accumulated in 64 bits. `y` may be `x`.
class SWATH_API Cumulative {
 public:
  Cumulative(Context context, CumulativeKind kind, const CumulativeOptions& options = {})
      : context_(std::move(context)), kind_(kind), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  CumulativeKind kind_;
  CumulativeOptions options_;
};

inline Tensor reduce(const Context& context, ReduceKind kind, const TensorView& x,
                     const ReduceOptions& options = {}) {
  return evaluate(Reduce(context, kind, options), x);
}

inline Tensor arg_reduce(const Context& context, Extreme extreme, const TensorView& x,
                         const ArgReduceOptions& options = {}) {
  return evaluate(ArgReduce(context, extreme, options), x);
}

/// The values and their indices.
inline std::pair<Tensor, Tensor> top_k(const Context& context, const TensorView& x, int64_t k,
                                       const TopKOptions& options = {}) {
  const TopK op(context, k, options);
  const Tensor values(op.validate(x.info()).value());
  const Tensor indices({DType::kInt64, values.shape()});
  op.run(x, values, indices);
  return {values, indices};
}

inline Tensor cumulative(const Context& context, CumulativeKind kind, const TensorView& x,
                         const CumulativeOptions& options = {}) {
  return evaluate(Cumulative(context, kind, options), x);
}

}  // namespace swath
