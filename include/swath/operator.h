/// @file
/// What all operators have in common.
///
/// - `validate` takes the inputs' types and shapes, and returns the output's, or the reason for
///   refusing them. It never throws.
/// - `run` takes the inputs and then the output, which must have the type and shape that `validate`
///   gives. It is safe to call from many threads, and after a shape's first run on a thread it
///   allocates nothing.
/// - `explain`, in operators with vector kernels, names the kernel chosen for an input and why
///   those before it were not.
///
/// Inputs and outputs may have any strides. An output may share memory with an input only where its
/// description says so.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath {

/// Validates `inputs`, runs `op` into a new tensor, and returns that. Most one-call functions are a
/// constructor and this call.
template <class Operator, class... Views>
Tensor evaluate(const Operator& op, const Views&... inputs) {
  Tensor output(op.validate(inputs.info()...).value());
  op.run(inputs..., output);
  return output;
}

}  // namespace swath
