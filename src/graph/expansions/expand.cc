#include "graph/expansions/expand.h"

#include "graph/expansions/expansion.h"

namespace swath::graph {

ExpansionTable attention_expansions();
ExpansionTable layer_expansions();
ExpansionTable norm_expansions();
ExpansionTable quantized_expansions();

namespace {

constexpr ExpansionTable (*kExpansionTables[])() = {
    attention_expansions,
    layer_expansions,
    norm_expansions,
    quantized_expansions,
};

const ExpansionType* find_expansion(std::string_view op) {
  for (const auto table : kExpansionTables) {
    for (const ExpansionType& type : table()) {
      if (type.op == op) return &type;
    }
  }
  return nullptr;
}

Graph written_out(const ExpansionType& type, Expansion expansion) {
  require(expansion.node().inputs() <= type.max_inputs, "it has ", expansion.node().inputs(),
          " inputs; at most ", type.max_inputs, " are supported");
  type.expand(expansion);
  return std::move(expansion).finish();
}

bool needs_expanding(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return find_expansion(node.op) != nullptr ||
           std::ranges::any_of(node.attributes, [](const auto& attribute) {
             const Graph* subgraph = as_subgraph(attribute.second);
             return subgraph != nullptr && needs_expanding(*subgraph);
           });
  });
}

class Expander {
 public:
  explicit Expander(const Environment& environment) : environment_(environment) {}

  void expand(Graph& graph, const ConstantScope* outer) {
    const ConstantScope scope{graph.constants, outer};
    for (Node& node : std::exchange(graph.nodes, {})) append(std::move(node), graph, scope);
  }

 private:
  void append(Node node, Graph& graph, const ConstantScope& scope) {
    if (const ExpansionType* type = find_expansion(node.op)) {
      try {
        const std::string prefix = text(node.op, "#", expansions_++, "/");
        Graph parts = written_out(*type, {environment_, node, scope, prefix});
        graph.constants.merge(parts.constants);
        for (Node& part : parts.nodes) append(std::move(part), graph, scope);
      } catch (const Error&) {
        graph.nodes.push_back(std::move(node));  // it is refused only if an output needs it
      }
      return;
    }
    edit_subgraphs(node, [&](Graph& subgraph) { expand(subgraph, &scope); });
    graph.nodes.push_back(std::move(node));
  }

  const Environment& environment_;
  int64_t expansions_ = 0;
};

}  // namespace

void expand_nodes(const Environment& environment, Graph& graph) {
  if (!needs_expanding(graph)) return;
  Expander(environment).expand(graph, nullptr);
  arrange(graph);
}

void require_expanded(const Environment& environment, const Node& node) {
  require(
      !node.op.starts_with("com.microsoft.nchwc."),
      "ONNX Runtime has laid this file out for the CPU that saved it. Use the original, or save "
      "it at the level ORT_ENABLE_EXTENDED");
  if (const ExpansionType* type = find_expansion(node.op)) {
    const Constants none;
    written_out(*type, {environment, node, {none}, "#"});
  }
}

std::vector<std::string> expanded_operators() {
  std::vector<std::string> operators;
  for (const auto table : kExpansionTables) {
    for (const ExpansionType& type : table()) operators.emplace_back(type.op);
  }
  return operators;
}

}  // namespace swath::graph
