#include "graph/passes/passes.h"

#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(const Environment&, Graph&);
};

// Pickles and programs hold these names, so none may ever go. One without a function is accepted,
// and changes no graph.
constexpr Pass kPasses[] = {
    {"hoist_loop_invariants", hoist_loop_invariants},
    {"keep_weights_small", keep_weights_small},
    {"fold_quantized_constants", fold_quantized_constants},
    {"fuse_quantized", fuse_quantized},
    {"fold_constants", fold_constants},
    {"keep_folded_weights_small", keep_weights_small},
    {"choose_quantized_types", choose_quantized_types},
    {"tabulate_quantized", tabulate_quantized},
    {"fuse_quantized_residual", fuse_quantized_residual},
    {"fuse_dynamic_quantized", fuse_dynamic_quantized},
    {"recognize_activations", recognize_activations},
    {"recognize_atan2", recognize_atan2},
    {"recognize_layer_norm", recognize_layer_norm},
    {"recognize_softmax", recognize_softmax},
    {"recognize_attention", recognize_attention},
    {"extend_concats", extend_concats},
    {"fold_scales", fold_scales},
    {"fuse_epilogues", fuse_epilogues},
    {"widen_float16", widen_float16},
    {"store_float16", store_float16},
    {kRunInBands, nullptr},
    {kFusePrologues, nullptr},
};

}  // namespace

void run_passes(const Environment& environment, Graph& graph) {
  const std::vector<std::string> names = pass_names();
  const std::vector<std::string_view> choices(names.begin(), names.end());
  std::vector<bool> disabled(names.size());
  for (const std::string& name : environment.options.disabled_passes) {
    disabled[detail::find_name("pass", choices, name)] = true;
  }
  prune(graph);
  for (size_t i = 0; i < names.size(); ++i) {
    if (disabled[i] || kPasses[i].run == nullptr) continue;
    kPasses[i].run(environment, graph);
    prune(graph);
  }
}

}  // namespace swath::graph

std::vector<std::string> swath::pass_names() {
  std::vector<std::string> names;
  for (const graph::Pass& pass : graph::kPasses) names.emplace_back(pass.name);
  return names;
}
