// The check of boxes that the layers of detectors share.
#pragma once

#include "ops/checks.h"

namespace swath::ops {

// Returns how many sets of four numbers each of the `rows` has.
inline int64_t check_box_sets(std::string_view op, std::string_view argument,
                              const TensorInfo& info, int64_t rows) {
  require_floats(op, argument, info);
  const Shape& shape = info.shape;
  const bool is_flat = shape.rank() == 2 && shape[1] % 4 == 0;
  require((is_flat || (shape.rank() == 3 && shape[2] == 4)) && shape[0] == rows, op, ": ", argument,
          " is ", info, "; it must be [N, 4], [N, C, 4] or [N, C * 4], with an N of ", rows);
  return is_flat ? shape[1] / 4 : shape[1];
}

}  // namespace swath::ops
