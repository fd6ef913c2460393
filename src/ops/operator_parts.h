// What the public operators are made of, for another device to run them. Each function is defined
// beside its operator.
#pragma once

#include "swath/conv.h"
#include "swath/pooling.h"
#include "swath/range.h"

namespace swath {

namespace ops {
class Convolution;
struct Pooling;
}  // namespace ops
namespace kernels {
struct Sequence;
}  // namespace kernels

struct OperatorParts {
  // These two throw what `validate` returns.
  static const ops::Convolution& of(const Conv& conv);
  static kernels::Sequence of(const Arange& range);

  static ops::Pooling of(const Pool& pool);
  static const UnpoolOptions& of(const MaxUnpool& unpool) { return unpool.options_; }
};

}  // namespace swath
