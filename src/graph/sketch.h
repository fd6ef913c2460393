// What a dry run knows of a value, and how it takes that through one node.
#pragma once

#include "graph/graph.h"
#include "graph/value.h"

namespace swath::graph {

// One form that a value may have in a run, and how far a real run may differ from it.
struct Sketch {
  // Each doubt includes those before it.
  enum class Doubt : uint8_t { kNone, kLengths, kRank, kType };
  enum class Contents : uint8_t { kExact, kGuessed, kUnknown };

  Value value;
  Doubt doubt = Doubt::kType;
  Contents contents = Contents::kUnknown;
};

// A tensor with the same number everywhere, which takes no memory.
Tensor uniform_tensor(const TensorInfo& info, double number = 0);

// For a node without subgraphs, given a sketch for each of its inputs, absent ones included.
// Throws an `Error` only if no real inputs could run.
std::vector<Sketch> sketch_outputs(const Environment& environment, const Node& node,
                                   const std::vector<Sketch>& inputs);

}  // namespace swath::graph
