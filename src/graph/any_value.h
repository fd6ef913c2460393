// Between what `Model::run_any` takes and gives, and what flows in a graph.
#pragma once

#include "graph/value.h"

namespace swath::graph {

// Shares the tensors.
Value to_value(const Model::AnyValue& value);

// Copies the tensors.
Model::AnyValue to_any_value(const Context& context, const Value& value);

// Refuses what the input cannot hold, and calls `check` for each tensor in it.
void check_any_input(const Model::AnyValue& value, const ValueInfo& declared,
                     FunctionRef<void(const TensorView&)> check);

}  // namespace swath::graph
