// x * factor + offset with a pair of numbers for each channel, from 8-bit levels to 8-bit levels.
#pragma once

#include <vector>

#include "kernels/quantize/quantize.h"
#include "swath/quantized.h"

namespace swath::ops {

class QuantizedChannelScale {
 public:
  QuantizedChannelScale(Context context, std::span<const double> factors,
                        std::span<const double> offsets, DType input,
                        const Requantization& requantization, const Activation& clamp);

  DType output_dtype() const { return output_dtype_; }
  // Both views are dense, with their channels innermost. They may be the same.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  DType output_dtype_;
  // Few channels are repeated to this length, so that few vectors are partial.
  int64_t period_;
  kernels::ByteCoding input_, output_;
  // From a level to steps of the output, padded for whole vectors.
  std::vector<float> factors_, offsets_;
};

}  // namespace swath::ops
