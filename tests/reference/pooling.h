#pragma once

#include "reference/array.h"
#include "swath/pooling.h"

namespace swath::reference {

struct Pooled {
  Expected values;
  // Of the kind in `options.indices`.
  Array indices;
};

// Takes explicit padding only, and windows that all hold some input.
Pooled pool(PoolKind kind, const TensorView& x, const PoolOptions& options);

// Zeros like `x`, except at the elements that are some window's maximum.
Array keep_maxima(const TensorView& x, const PoolOptions& options);

}  // namespace swath::reference
