// Convolution in float16. Two neighbouring channels take the room of one float32, so to everything
// but the kernels it is a convolution with half as many channels.
#pragma once

#include "ops/conv/filter.h"

namespace swath::ops {

class PairedFilter {
 public:
  // Whether its channels come in pairs.
  static bool suits(const FilterSpec& spec);
  explicit PairedFilter(const FilterSpec& spec);

  // Operands that are not dense float16 with adjacent channels are converted whole.
  void run(const Window& window, const ConvOperands& operands) const;
  std::string explain(const Window& window) const { return filter_.explain(window, 1); }

 private:
  Filter filter_;
  // Any that is not a clamp.
  std::optional<Activate> activation_;
};

}  // namespace swath::ops
