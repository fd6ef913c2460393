// Softmax from 8-bit levels to 8-bit levels, with the same bytes on every tier.
#pragma once

#include "kernels/quantize/quantize.h"
#include "swath/quantized.h"

namespace swath::ops {

class QuantizedSoftmax {
 public:
  QuantizedSoftmax(Context context, DType input, const Requantization& requantization);

  DType output_dtype() const { return output_dtype_; }
  // Both views are dense, in one order, and each `length` adjacent elements are one distribution.
  void run(const TensorView& x, const MutableView& y, int64_t length) const;

 private:
  Context context_;
  DType output_dtype_;
  kernels::ByteSoftmaxBlock prototype_;
};

}  // namespace swath::ops
