#include "graph/weight_store.h"

namespace swath::graph {

std::optional<int64_t> WeightStore::number_of(const Node& node, const Constants& constants) {
  const std::string operation = fingerprint(node);
  if (operation.empty()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  std::vector<int64_t> inputs;
  for (const std::string& name : node.inputs) {
    const auto found = constants.find(name);
    if (found == constants.end()) {
      inputs.push_back(-1);
    } else {
      const Constant& input = found->second;
      inputs.push_back(is_small(input.info()) ? numbering_.of_small(input.tensor())
                                              : input.number());
    }
  }
  return numbering_.of_results(operation, inputs);
}

WeightStore::Results WeightStore::folded(const Node& node, const Constants& constants,
                                         FunctionRef<Results()> compute) {
  const std::optional<int64_t> number = number_of(node, constants);
  if (!number) return compute();
  std::unique_lock lock(mutex_);
  std::vector<int64_t> numbers;
  Results kept;
  bool are_all_kept = true;
  for (int64_t i = 0; i < std::ssize(node.outputs); ++i) {
    numbers.push_back(numbering_.of_results("", std::array{*number, i}));
    const std::shared_ptr<const ops::Weights> weights = folded_[numbers.back()].lock();
    kept.push_back(weights ? std::optional(Constant(weights, numbers.back())) : std::nullopt);
    are_all_kept &= weights || node.outputs[i].empty();
  }
  if (are_all_kept) return kept;

  lock.unlock();
  Results results = compute();
  lock.lock();
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) continue;
    results[i] = kept[i].value_or(Constant(results[i]->weights(), numbers[i]));
    folded_[numbers[i]] = results[i]->weights();
  }
  return results;
}

std::shared_ptr<const void> WeightStore::shared(const Node& node, const Constants& constants,
                                                FunctionRef<std::shared_ptr<const void>()> make) {
  const std::optional<int64_t> number = number_of(node, constants);
  if (!number) return make();
  std::unique_lock lock(mutex_);
  if (std::shared_ptr<const void> kept = shared_[*number].lock()) return kept;
  lock.unlock();
  std::shared_ptr<const void> made = make();
  lock.lock();
  shared_[*number] = made;
  return made;
}

}  // namespace swath::graph
