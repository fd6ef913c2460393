#include "graph/plan/stages.h"

namespace swath::graph {

void lower_steps(const Context& context, Plan& plan) {
  for (Plan::Action& action : plan.actions) {
    action.lowered = as_step(action.step, [&] {
      return lower(action.work, Operands(context, action.step, plan.values));
    });
  }
}

}  // namespace swath::graph
