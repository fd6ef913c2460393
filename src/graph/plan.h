// Everything about a run that depends only on the shapes of its inputs.
#pragma once

#include <list>

#include "graph/nodes/node.h"

namespace swath::graph {

// A graph with its names turned into indices. The inputs are the first values.
struct Code {
  std::vector<Step> steps;
  // The constants, and empty places for the rest.
  std::vector<Value> values;
  std::vector<bool> is_constant;
  int inputs = 0;
  std::vector<int> outputs;
};

struct Plan {
  struct Action {
    const Step* step;
    // Empty for a late step, which is bound during the run.
    Runner runner;
    std::string kernel;
    double flops = 0;
    // Outputs of late steps that nothing reads after this one.
    std::vector<int> finished;
  };
  // A value that is a view of the arena or of an input.
  struct Home {
    int value;
    int input;  // -1 for the arena
    int64_t offset;
  };

  std::vector<Action> actions;
  // Steps that were merged while planning, and those of the branches that were chosen. The values
  // of branches follow those of the code.
  std::list<Step> made_steps;
  // Known values, and placeholders with the type, shape and strides of those that have a home.
  std::vector<Value> values;
  std::vector<Home> in_arena, in_inputs;
  std::vector<int> late_values;
  int64_t arena_bytes = 0;
};

// An input is a dense tensor like this, or else a sequence.
using Signature = std::vector<std::optional<TensorInfo>>;

Plan make_plan(const Environment& environment, const RunOptions& run_options, const Code& code,
               const Signature& signature);

// A dense tensor without memory, from which views can be made and measured with `byte_offset`.
Tensor placeholder(const TensorInfo& info);

inline int64_t byte_offset(const TensorView& from, const TensorView& to) {
  return static_cast<const std::byte*>(to.data()) - static_cast<const std::byte*>(from.data());
}

}  // namespace swath::graph
