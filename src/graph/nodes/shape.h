// What the nodes that reshape, cut and join tensors share with others.
#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// A list of integers that was an attribute, and is an input from opset `since` on.
class MovedList {
 public:
  MovedList(NodeReader& node, const std::string& attribute, int input, int since);

  // Empty if the node has neither.
  std::vector<int64_t> operator()(const Binding& binding) const;

 private:
  std::vector<int64_t> attribute_;
  int input_;
};

// Makes output 0 the tensor or the sequence that input 0 is.
NoWork bind_identity(Binding& binding);

// Makes output 0 those inputs, joined.
ConcatWork bind_concat(Binding& binding, int64_t axis, std::span<const int> inputs);

}  // namespace swath::graph
