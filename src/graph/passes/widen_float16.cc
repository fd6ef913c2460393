// In a model that was saved in float16, keeps what follows a product in float32, which is what the
// kernels compute in. Each such tensor still exists in float16 for any reader that needs it so.
#include <algorithm>

#include "graph/passes/matching.h"
#include "graph/passes/passes.h"
#include "graph/precision.h"

namespace swath::graph {
namespace {

// Operators whose outputs have the type of all their inputs, or of the first.
constexpr std::string_view kLikeAllInputs[] = {
    "Add",    "Clip", "Concat", "Div", "LayerNormalization",
    "MatMul", "Mul",  "PRelu",  "Sub", "swath.Attention"};
constexpr std::string_view kLikeFirstInput[] = {
    "AveragePool", "Flatten",   "Gather",    "Gelu",    "GlobalAveragePool",
    "HardSigmoid", "HardSwish", "LeakyRelu", "MaxPool", "ReduceMean",
    "Relu",        "Reshape",   "Resize",    "Sigmoid", "Slice",
    "Softmax",     "Split",     "Squeeze",   "Swish",   "Tanh",
    "Transpose",   "Unsqueeze"};

class Widener {
 public:
  Widener(const Environment& environment, Graph& graph)
      : graph_(graph), matcher_(environment, graph) {}

  void run() {
    for (Node node : graph_.nodes) {
      const std::vector<size_t> widened = inputs_to_widen(node);
      for (const size_t i : widened) node.inputs[i] = wide_form(node.inputs[i]);
      nodes_.push_back(node);
      if (widened.empty()) continue;
      const size_t at = nodes_.size() - 1;
      nodes_[at].name = display_name(node);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i].empty()) continue;
        nodes_[at].outputs[i] = wide_name(node.outputs[i]);
        has_wide_form_[node.outputs[i]] = true;
        cast(wide_name(node.outputs[i]), node.outputs[i], kOnnxFloat16);
      }
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  static constexpr int64_t kOnnxFloat32 = 1, kOnnxFloat16 = 10;

  // No name in a file can be the same, since this is not UTF-8.
  static std::string wide_name(const std::string& name) { return name + "\xff"; }

  std::vector<size_t> inputs_to_widen(const Node& node) const {
    const auto is_among = [&](const auto& ops) {
      return std::count(std::begin(ops), std::end(ops), node.op) > 0;
    };
    const bool is_product = has_fixed_weights(matcher_, node);
    const bool like_all = !is_product && is_among(kLikeAllInputs);
    std::vector<size_t> inputs;
    bool follows_product = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty() || !(i == 0 || like_all || (is_product && i == Fused::kResidual)))
        continue;
      inputs.push_back(i);
      const auto found = has_wide_form_.find(node.inputs[i]);
      follows_product |= found != has_wide_form_.end() && found->second;
    }
    const bool widens = is_product ? graph_.constants.at(node.inputs[1]).dtype() == DType::kFloat16
                                   : follows_product && (like_all || is_among(kLikeFirstInput)) &&
                                         (node.outputs.size() == 1 || node.op == "Split");
    return widens ? inputs : std::vector<size_t>();
  }

  std::string wide_form(const std::string& name) {
    if (has_wide_form_.emplace(name, false).second) cast(name, wide_name(name), kOnnxFloat32);
    return wide_name(name);
  }

  void cast(const std::string& from, const std::string& to, int64_t type) {
    nodes_.push_back({"cast", "Cast", 13, {from}, {to}, {{"to", type}}});
  }

  Graph& graph_;
  const Matcher matcher_;
  std::vector<Node> nodes_;
  // With whether it was computed in that form, rather than cast to it.
  std::unordered_map<std::string, bool> has_wide_form_;
};

}  // namespace

void widen_float16(const Environment& environment, Graph& graph) {
  const auto is_float16 = [](const auto& entry) { return entry.second.dtype() == DType::kFloat16; };
  if (granted_precision(environment.context, environment.options) != Precision::kFloat16 &&
      std::any_of(graph.constants.begin(), graph.constants.end(), is_float16)) {
    Widener(environment, graph).run();
  }
}

}  // namespace swath::graph
