#include "base/run_budget.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

void prepare(DeviceStep& step, DevicePlan& device) {
  // Packed weights are the model's, and do not count against a run's limits.
  const RunBudget::Pause pause;
  step.prepare();
  device.scratch_bytes = std::max(device.scratch_bytes, step.scratch_bytes());
}

}  // namespace

void lower_steps(const Context& context, Plan& plan) {
  for (Plan::Action& action : plan.actions) {
    as_step(action.step, [&] {
      if (action.is_on_device()) return prepare(*action.on_device, plan.device.value());
      action.lowered = lower(action.work, Operands(context, action.step, plan.values));
    });
  }
  if (!plan.device) return;
  for (const std::shared_ptr<DeviceStep>& copy : plan.device->output_copies) {
    prepare(*copy, *plan.device);
  }
}

}  // namespace swath::graph
