// In a model that was saved in float16, keeps what follows a product in float32, which is what the
// kernels compute in. Each such tensor still exists in float16 for any reader that needs it so.
#include <algorithm>

#include "graph/declared.h"
#include "graph/onnx_types.h"
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"
#include "graph/precision.h"

namespace swath::graph {
namespace {

// Operators whose outputs have the type of all their inputs, or of the first.
constexpr std::string_view kLikeAllInputs[] = {"Add",
                                               "Clip",
                                               "Concat",
                                               "Div",
                                               "LayerNormalization",
                                               "MatMul",
                                               "Mul",
                                               "PRelu",
                                               "Sub",
                                               "swath.Attention",
                                               "swath.LayerNormalization"};
constexpr std::string_view kLikeFirstInput[] = {"Abs",
                                                "AveragePool",
                                                "Erf",
                                                "Exp",
                                                "Flatten",
                                                "Gather",
                                                "Gelu",
                                                "GlobalAveragePool",
                                                "HardSigmoid",
                                                "HardSwish",
                                                "LeakyRelu",
                                                "Log",
                                                "MaxPool",
                                                "Neg",
                                                "Pow",
                                                "Reciprocal",
                                                "ReduceL2",
                                                "ReduceMax",
                                                "ReduceMean",
                                                "ReduceSum",
                                                "ReduceSumSquare",
                                                "Relu",
                                                "Reshape",
                                                "Resize",
                                                "Sigmoid",
                                                "Slice",
                                                "Softmax",
                                                "Split",
                                                "Sqrt",
                                                "Squeeze",
                                                "Swish",
                                                "Tanh",
                                                "Transpose",
                                                "Unsqueeze"};

class Widener {
 public:
  Widener(const Environment& environment, Graph& graph)
      : graph_(graph), matcher_(environment, graph) {}

  void run() {
    for (Node node : graph_.nodes) {
      const std::vector<size_t> widened = inputs_to_widen(node);
      for (const size_t i : widened) node.inputs[i] = wide_form(node.inputs[i]);
      nodes_.push_back(node);
      if (casts_nothing(node)) wide_forms_[node.outputs[0]] = wide_forms_.at(node.inputs[0]);
      if (widened.empty()) continue;
      const size_t at = nodes_.size() - 1;
      nodes_[at].name = display_name(node);
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i].empty()) continue;
        const std::string wide = nodes_[at].outputs[i] = add_wide_form(node.outputs[i], true);
        cast(wide, node.outputs[i], DType::kFloat16);
      }
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  struct WideForm {
    std::string name;
    // It was computed in that form, rather than cast to it.
    bool is_computed;
  };

  // Converters turn a model's casts to float32 into such casts. The squares of the norm that
  // follows would overflow float16.
  bool casts_nothing(const Node& node) const {
    if (!matches(node, "Cast") || !wide_forms_.contains(node.inputs[0])) return false;
    return matcher_.reader(node).integer("to", 0) == onnx_code_of(DType::kFloat16);
  }

  std::vector<size_t> inputs_to_widen(const Node& node) const {
    const auto is_among = [&](const auto& ops) {
      return std::count(std::begin(ops), std::end(ops), node.op) > 0;
    };
    const bool is_product = has_fixed_weights(matcher_, node);
    const bool like_all = !is_product && is_among(kLikeAllInputs);
    // A decoder's cache stays as it is, since casting all of it for each token would take long.
    if (node.op == "Concat" && has_named(graph_.inputs, node.input(0))) return {};
    const auto is_cached = [&](size_t i) {
      return node.op == "swath.Attention" && (i == AttentionInput::kK || i == AttentionInput::kV) &&
             !wide_forms_.contains(node.inputs[i]);
    };
    std::vector<size_t> inputs;
    bool follows_product = false;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty() || is_cached(i) ||
          !(i == 0 || like_all || (is_product && i == ProductInput::kResidual)))
        continue;
      inputs.push_back(i);
      const auto found = wide_forms_.find(node.inputs[i]);
      follows_product |= found != wide_forms_.end() && found->second.is_computed;
    }
    const bool widens = is_product ? graph_.constants.at(node.inputs[1]).dtype() == DType::kFloat16
                                   : follows_product && (like_all || is_among(kLikeFirstInput)) &&
                                         (node.outputs.size() == 1 || node.op == "Split");
    return widens ? inputs : std::vector<size_t>();
  }

  std::string add_wide_form(const std::string& name, bool is_computed) {
    return (wide_forms_[name] = {matcher_.unused_name(name + "/wide"), is_computed}).name;
  }

  std::string wide_form(const std::string& name) {
    if (!wide_forms_.contains(name)) cast(name, add_wide_form(name, false), DType::kFloat32);
    return wide_forms_.at(name).name;
  }

  void cast(const std::string& from, const std::string& to, DType type) {
    nodes_.push_back({"cast", "Cast", 13, {from}, {to}, {{"to", onnx_code_of(type)}}});
  }

  Graph& graph_;
  Matcher matcher_;
  std::vector<Node> nodes_;
  std::unordered_map<std::string, WideForm> wide_forms_;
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
