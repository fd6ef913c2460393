#include <cstdlib>

#include "graph/passes/passes.h"
#include "graph/plan/stages.h"

namespace swath::graph {

Plan make_plan(const Environment& environment, const Run& run, const Code& code,
               const Signature& signature) {
  Draft draft = bind_steps(environment, run, code, signature);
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

}  // namespace swath::graph
