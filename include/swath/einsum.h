/// @file
/// Sums of products in Einstein's notation.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "swath/operator.h"

namespace swath {

/// NumPy's `einsum`, for 1 to 16 operands of one numeric type. Axes of length 1 broadcast. Axes
/// under "..." that an explicit output leaves out are summed. Integers wrap.
class SWATH_API Einsum {
 public:
  /// Makes the operator for an equation such as `"ik,jk->ij"`, which `validate` and `run` check.
  Einsum(Context context, std::string equation)
      : context_(std::move(context)), equation_(std::move(equation)) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(std::span<const TensorInfo> operands) const;
  /// Evaluates the equation on `operands`, into `y`.
  void run(std::span<const TensorView> operands, const MutableView& y) const;

 private:
  Context context_;
  std::string equation_;
};

/// Runs an `Einsum` once, into a new tensor.
SWATH_API Tensor einsum(const Context& context, const std::string& equation,
                        const std::vector<TensorView>& operands);

}  // namespace swath
