#include "graph/plan/stages.h"
#include "graph/steps/bands.h"

namespace swath::graph {
namespace {

// The tensors between the stages lose their homes, but keep their shapes.
Plan::Action joined(std::span<Plan::Action> stages, Draft& draft) {
  const BoundStep& last = stages.back();
  const int residual = residual_of(last);
  Operation operation{stages[0].step.operation->name, "", BandsWork::kCount};
  Step step{nullptr,
            {stages[0].step.inputs[0], residual < 0 ? -1 : last.step.inputs[residual]},
            {last.step.outputs[0]}};
  const auto steps = std::make_shared<BandedSteps>();
  for (BoundStep& stage : stages) {
    operation.op += text(operation.op.empty() ? "" : " > ", stage.step.operation->op);
    if (&stage != &last) draft.origins[stage.step.outputs[0]] = {};
    steps->stages.push_back(std::move(stage));
  }
  step.operation = std::make_shared<const Operation>(std::move(operation));
  return {{std::move(step), BandsWork{steps}}};
}

}  // namespace

std::vector<int> count_reads(const Draft& draft) {
  std::vector<int> reads(draft.origins.size());
  const auto count = [&](int value) {
    if (value >= 0) ++reads[draft.root(value)];
  };
  for (const Plan::Action& action : draft.plan.actions)
    std::ranges::for_each(action.step.inputs, count);
  std::ranges::for_each(draft.plan.outputs, count);
  return reads;
}

void fuse_bands(const Context& context, Draft& draft) {
  const std::vector<int> reads = count_reads(draft);
  std::vector<Plan::Action> actions = std::exchange(draft.plan.actions, {});
  const auto operands = [&](size_t i) {
    return Operands(context, actions[i].step, draft.plan.values);
  };
  const auto streams_into_next = [&](size_t i) {
    const Step& step = actions[i].step;
    return i + 1 < actions.size() && step.has_output(0) && reads[step.outputs[0]] == 1 &&
           actions[i + 1].step.has_input(0) && actions[i + 1].step.inputs[0] == step.outputs[0] &&
           residual_of(actions[i]) < 0;
  };
  // The last step of the longest chain that starts at `first`.
  const auto reach = [&](size_t first) {
    const auto stage =
        streams_into_next(first) ? band_shape(actions[first].work, operands(first)) : std::nullopt;
    if (!stage) return first;
    ops::BandChain chain(context, operands(first).input(0).info(), *stage);
    size_t last = first;
    for (; streams_into_next(last); ++last) {
      const auto next = band_shape(actions[last + 1].work, operands(last + 1));
      if (!next || !chain.extend(*next)) break;
    }
    return last;
  };
  const auto bytes = [&](size_t i) { return operands(i).output().info().bytes(); };
  for (size_t first = 0, last = 0; first < actions.size(); first = ++last) {
    // The tensor between two chains goes through memory, so cut where it is smallest.
    const size_t furthest = reach(first);
    last = furthest;
    for (size_t cut = furthest; cut-- > first;) {
      if (bytes(cut) < bytes(last) && reach(cut + 1) > furthest) last = cut;
    }
    draft.plan.actions.push_back(
        first == last ? std::move(actions[first])
                      : joined(std::span(actions).subspan(first, last + 1 - first), draft));
  }
}

}  // namespace swath::graph
