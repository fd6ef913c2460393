// Steps that run a few rows at a time, so that the tensors between them never exist whole.
#pragma once

#include "graph/steps/on_cpu.h"

namespace swath::graph {

// Each reads the output of the one before as its input 0. Only the last may have a residual.
struct BandedSteps {
  std::vector<BoundStep> stages;
};

// What a chain needs to know of a step, if it can be a stage. This packs nothing.
std::optional<ops::BandStage> band_shape(const Work& work, const Operands& operands);

// The position of its residual, or -1.
int residual_of(const BoundStep& stage);

Lowered lower_bands(const BandedSteps& steps, const Operands& operands);

}  // namespace swath::graph
