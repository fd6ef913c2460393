/// @file
/// Reading and writing elements of any type at places that a tensor of indices names.
///
/// Indices are int32 or int64, and may count from the end. One that is out of range is an error,
/// raised before anything is written.
#pragma once

#include "swath/operator.h"

namespace swath {

/// What one index stands for.
enum class Indexing : uint8_t {
  /// A whole slice across `axis`, which the indices' axes replace: NumPy's `take`.
  kSlices,
  /// One element's place along `axis`; its other coordinates are the index's own: NumPy's
  /// `take_along_axis`, PyTorch's `gather`.
  kElements,
  /// One coordinate of a tuple along the indices' last axis. A tuple names a slice, by the axes
  /// from `axis` on. The axes before that are a batch, which the indices have too: ONNX's GatherND.
  kTuples,
};

constexpr Names<3> names_of(Indexing) { return {"indexing", {"slices", "elements", "tuples"}}; }

/// Options for `Gather`.
struct GatherOptions {
  /// The axis of `x` that the indices count along, or for tuples the first such axis.
  int64_t axis = 0;
  /// What one index stands for.
  Indexing indexing = Indexing::kSlices;
};

/// Collects the parts of `x` that the indices name.
class SWATH_API Gather {
 public:
  /// Makes the operator, which by default takes slices of the first axis.
  explicit Gather(Context context, const GatherOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& indices) const;
  /// Copies what `indices` names from `x` into `y`. Throws if an index is out of range.
  void run(const TensorView& x, const TensorView& indices, const MutableView& y) const;

 private:
  Context context_;
  GatherOptions options_;
};

/// How an update is combined with the element that is already there. Integers wrap, and NaN wins a
/// maximum or a minimum.
enum class ScatterReduction : uint8_t {
  kNone,  ///< replaces the element; of repeated indices, the last wins
  kAdd,   ///< adds to the element
  kMul,   ///< multiplies the element
  kMax,   ///< keeps the greater
  kMin,   ///< keeps the smaller
  kMean,  ///< takes the mean of the first value and all its updates; integers round down
};

constexpr Names<6> names_of(ScatterReduction) {
  return {"reduction", {"none", "add", "mul", "max", "min", "mean"}};
}

/// Options for `Scatter`.
struct ScatterOptions {
  /// The axis of `x` that the indices count along, or for tuples the first such axis.
  int64_t axis = 0;
  /// What one index stands for.
  Indexing indexing = Indexing::kSlices;
  /// How an update is combined with the element that is already there.
  ScatterReduction reduction = ScatterReduction::kNone;
};

/// Copies `x`, with `updates` written where `Gather` would read.
class SWATH_API Scatter {
 public:
  /// Makes the operator, which by default replaces slices of the first axis.
  explicit Scatter(Context context, const ScatterOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& indices,
                              const TensorInfo& updates) const;
  /// Writes the updated `x` into `y`, which may be `x` itself. Throws if an index is out of range.
  void run(const TensorView& x, const TensorView& indices, const TensorView& updates,
           const MutableView& y) const;

 private:
  Context context_;
  ScatterOptions options_;
};

/// Runs a `Gather` once, into a new tensor.
inline Tensor gather(const Context& context, const TensorView& x, const TensorView& indices,
                     const GatherOptions& options = {}) {
  return evaluate(Gather(context, options), x, indices);
}

/// Runs a `Scatter` once, into a new tensor.
inline Tensor scatter(const Context& context, const TensorView& x, const TensorView& indices,
                      const TensorView& updates, const ScatterOptions& options = {}) {
  return evaluate(Scatter(context, options), x, indices, updates);
}

}  // namespace swath
