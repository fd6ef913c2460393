// The checks that the normalizations share.
#pragma once

#include "ops/checks.h"
#include "swath/normalization.h"

namespace swath::ops {

inline void require_epsilon(std::string_view op, float epsilon) {
  require(epsilon >= 0, op, ": epsilon is ", epsilon, "; it must not be negative");
}

// Returns whether there is anything to compute.
inline bool check_run(std::string_view op, const TensorView& x, const TensorView& y) {
  require_output(op, y, x.info());
  require_apart_or_same(op, x, y);
  return x.elements() > 0;
}

template <class Check>
Result<TensorInfo> same_as(const TensorInfo& x, const Check& check) {
  return attempt([&] {
    check();
    return x;
  });
}

inline int channel_axis(std::string_view op, const TensorInfo& x, Layout layout) {
  require_floats(op, "x", x);
  require(x.shape.rank() >= 2, op, ": x is ", x, "; it must have a batch and a channel axis");
  return layout == Layout::kNCHW ? 1 : x.shape.rank() - 1;
}

}  // namespace swath::ops
