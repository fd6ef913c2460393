#include "graph/plan/stages.h"

namespace swath::graph {

void drop_what_nothing_reads(Draft& draft, int inputs) {
  std::vector<bool> is_read(draft.origins.size());
  const auto mark = [&](int value) {
    if (value >= 0) is_read[value] = is_read[draft.root(value)] = true;
  };
  std::ranges::for_each(draft.plan.outputs, mark);
  std::vector<Plan::Action>& actions = draft.plan.actions;
  for (auto action = actions.rbegin(); action != actions.rend(); ++action) {
    const Step& step = action->step;
    if (std::ranges::none_of(step.outputs, [&](int i) { return i >= 0 && is_read[i]; })) {
      action->work = NoWork();
      continue;
    }
    std::ranges::for_each(step.inputs, mark);
    std::ranges::for_each(step.outputs, mark);
  }
  std::erase_if(actions, [](auto& action) { return std::holds_alternative<NoWork>(action.work); });
  for (int value = inputs; value < std::ssize(is_read); ++value) {
    if (is_read[value]) continue;
    draft.plan.values[value] = {};
    draft.origins[value] = {};
  }
}

}  // namespace swath::graph
