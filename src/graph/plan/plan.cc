#include <cstdlib>

#include "graph/passes/passes.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

Plan finished(const Environment& environment, Draft draft) {
  if (std::ranges::count(environment.options.disabled_passes, kRunInBands) == 0) {
    fuse_bands(environment.context, draft);
  }
  if (std::ranges::count(environment.options.disabled_passes, kFusePrologues) == 0) {
    fuse_prologues(environment.context, draft);
  }
  place_values(draft);
  static const bool checks = std::getenv("SWATH_CHECK_PLANS") != nullptr;
  if (checks) check_plan(draft);
  lower_steps(environment.context, draft.plan);
  return std::move(draft.plan);
}

}  // namespace

Plan make_plan(const Environment& environment, const Run& run, const Code& code,
               const Signature& signature) {
  return finished(environment, bind_steps(environment, run, code, signature));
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
