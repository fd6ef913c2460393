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

Runner bind_identity(Binding& binding);

// Makes output 0 the elements of input 0 in another shape: an alias if the strides allow, or else a
// copy that keeps the same elements next to each other in memory.
Runner bind_reshape(Binding& binding, const Shape& shape);

}  // namespace swath::graph
