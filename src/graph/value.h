// What flows along a graph's edges, and what a graph is compiled and run under.
#pragma once

#include <memory>
#include <vector>

#include "swath/model.h"

namespace swath::graph {

// The elements own their memory and are never written to, so sequences can share them.
using Sequence = std::vector<Tensor>;

// A tensor, unless `sequence` is set. The tensor need not own its memory.
struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}
  Value(Sequence elements) : sequence(std::make_shared<const Sequence>(std::move(elements))) {}

  Tensor tensor;
  std::shared_ptr<const Sequence> sequence;
};

// For memory that outlives the value. Inputs are never written to.
inline Tensor borrowed(const TensorView& view) {
  return {MutableView(const_cast<void*>(view.data()), view.info(), view.strides()), nullptr};
}

struct Environment {
  Context context;
  ModelOptions options;
};

}  // namespace swath::graph
