// Exporters spell out grouped attention: they repeat each head of the keys and values, by an Expand
// and then a Reshape, which has to copy. Attention can read the heads that were repeated instead.
#pragma once

#include "graph/steps/step.h"

namespace swath::graph {

// `operand` is a view of `copy`, which holds the elements of `expanded` in another shape. If it has
// the same head several times in a row, gives the view of `expanded` that has each once.
std::optional<TensorView> without_repeats(const TensorView& expanded, const TensorView& copy,
                                          const TensorView& operand);

// A step of those three inputs, whose output is that view.
std::shared_ptr<const Operation> drop_repeats();

}  // namespace swath::graph
