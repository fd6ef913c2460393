// The checks of `MaxUnpool`, which serve any device.
#pragma once

#include "ops/pooling/indices.h"

namespace swath::ops {

struct CheckedUnpooling {
  TensorInfo output;
  // Of the pooling that is undone, so its input is our output.
  Window window;
  IndexSteps steps;
};

CheckedUnpooling check_unpooling(const UnpoolOptions& options, const TensorInfo& x,
                                 const TensorInfo& indices);

}  // namespace swath::ops
