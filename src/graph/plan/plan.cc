#include <cstdlib>

#include "graph/passes/passes.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

Plan finished(const Environment& environment, Draft draft) {
  // Both fusions are for the CPU's caches.
  const auto fuses = [&](std::string_view pass) {
    return !environment.backend &&
           std::ranges::count(environment.options.disabled_passes, pass) == 0;
  };
  if (fuses(kRunInBands)) fuse_bands(environment.context, draft);
  if (fuses(kFusePrologues)) fuse_prologues(environment.context, draft);
  place_values(draft);
  static const bool checks = std::getenv("SWATH_CHECK_PLANS") != nullptr;
  if (checks) check_plan(draft);
  if (environment.backend) assign_devices(environment, draft);
  lower_steps(environment.context, draft.plan);
  return std::move(draft.plan);
}

}  // namespace

Plan make_plan(const Environment& environment, const Run& run, const Code& code,
               const Signature& signature) {
  return finished(environment, bind_steps(environment, run, code, signature));
}

std::vector<StepPlace> place_steps(const Environment& environment, const Code& code,
                                   const Signature& signature) {
  const RunOptions options;
  Draft draft = bind_steps(environment, {options}, code, signature);
  place_values(draft);
  assign_devices(environment, draft);
  // Naming a device lists those of every driver.
  const std::string device = environment.options.device.name(), cpu = Device().name();
  std::vector<StepPlace> places;
  for (const Plan::Action& action : draft.plan.actions) {
    if (std::holds_alternative<CrossingWork>(action.work)) continue;
    const Operation& operation = *action.step.operation;
    places.push_back(
        {operation.name, operation.op, action.is_on_device() ? device : cpu, action.why_on_cpu});
  }
  return places;
}

std::optional<Plan> make_growing_plan(const Environment& environment, const Run& run,
                                      const Code& code, Forecast forecast) {
  // The model may refuse the last run, or treat it otherwise, as it does past its own context.
  for (; forecast.last >= 2; forecast.last /= 4) {
    std::optional<Draft> draft;
    try {
      draft = bind_steps(environment, run, code, forecast.at(forecast.last), &forecast);
    } catch (const CannotGrow&) {
      continue;
    } catch (const Error&) {
      continue;
    }
    if (!draft->plan.growth) break;
    return finished(environment, *std::move(draft));
  }
  return {};
}

}  // namespace swath::graph
