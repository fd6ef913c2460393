// A model's one store of weights. Each `Constant` owns the forms that have been packed from it, and
// copies of the graph share their constants. This class does the same for what is computed from
// constants, so that another choice of `outputs=` finds the very weights that the first one made.
#pragma once

#include <mutex>

#include "base/function_ref.h"
#include "graph/graph.h"
#include "graph/numbering.h"

namespace swath::graph {

// Safe from many threads. It keeps nothing alive.
class WeightStore {
 public:
  using Results = std::vector<std::optional<Constant>>;

  // The outputs of a node whose inputs are all among `constants`. Calls `compute`, unless an equal
  // node has given them and they are still in use.
  Results folded(const Node& node, const Constants& constants, FunctionRef<Results()> compute);

  // The same for an object that depends only on a node's attributes and constant inputs.
  std::shared_ptr<const void> shared(const Node& node, const Constants& constants,
                                     FunctionRef<std::shared_ptr<const void>()> make);

 private:
  std::optional<int64_t> number_of(const Node& node, const Constants& constants);

  std::mutex mutex_;
  Numbering numbering_;
  // By their numbers.
  std::unordered_map<int64_t, std::weak_ptr<const ops::Weights>> folded_;
  std::unordered_map<int64_t, std::weak_ptr<const void>> shared_;
};

}  // namespace swath::graph
