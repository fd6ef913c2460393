// Binds and runs single steps. Errors come out with the node's name in front.
#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// `index_of` numbers the node's inputs, captures and outputs, in that order.
Step make_step(const Environment& environment, const Node& node,
               const NodeReader::Constants& constants,
               FunctionRef<int(const std::string&)> index_of);

Runner bind_step(const Step& step, Binding& binding);

void run_step(const Context& context, const Step& step, const Runner& runner,
              std::span<const Value> values);

// Binds and runs a step whose inputs all have contents, into newly allocated outputs.
void evaluate_step(const Environment& environment, const RunOptions& run_options, const Step& step,
                   std::span<Value> values);

// A dense copy, made on the context's threads.
Tensor owned_copy(const Context& context, const TensorView& view);

}  // namespace swath::graph
