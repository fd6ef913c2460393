// What all operators have in common.
//
//   Result<TensorInfo> validate(inputs' infos...) const;   the output, or why not; never throws
//   void run(inputs..., output) const;                     thread-safe; allocates only when cold
//
// Inputs and outputs may have any strides. Operators with vector kernels add `explain`, which
// names the kernel chosen for an input and why those before it were not.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath {

/// Runs `op` into a new tensor. The one-call functions are this and a constructor.
template <class Operator, class... Views>
Tensor evaluate(const Operator& op, const Views&... inputs) {
  Tensor output(op.validate(inputs.info()...).value());
  op.run(inputs..., output);
  return output;
}

}  // namespace swath
