// Turns a description into calls of the CPU's operators.
#pragma once

#include "graph/steps/step.h"

namespace swath::graph {

struct Lowered {
  // Empty if there is nothing to do, or the step is unplanned.
  Runner run{};
  // For profiles: the operator's explanation, which starts with its kernel. May be empty.
  std::function<std::string(const Operands&)> explain{};
  // The same work for a chain, if it can run in bands.
  std::function<std::optional<ops::BandStage>()> band_stage{};
};

// The operands have their final strides, but need no elements. This is where weights are packed.
Lowered lower(const Work& work, const Operands& operands);

// In products_on_cpu.cc.
Lowered lower_product(const ProductWork& work, const Operands& operands);
Lowered lower_product(const QuantizedProductWork& work, const Operands& operands);

}  // namespace swath::graph
