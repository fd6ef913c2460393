#include "onnx/functions.h"

#include <utility>

#include "base/arithmetic.h"

namespace swath::onnx {
namespace {

using graph::as_subgraph;
using graph::Graph;
using graph::Node;

// A few functions that call each other twice can stand for billions of nodes.
class Measurer {
 public:
  Measurer(const Functions& functions, const ModelLimits& limits)
      : functions_(functions), limits_(limits) {}

  struct Size {
    int64_t nodes = 0;
    int nesting = 0;
  };

  // The size once inlined. `depth` is how deep the graph itself lies.
  Size measure(const Graph& graph, int depth) {
    require_nesting(depth);
    Size size{std::ssize(graph.nodes), 0};
    const auto add = [&](const Size& inner) {
      size = {checked_add(size.nodes, inner.nodes), std::max(size.nesting, inner.nesting + 1)};
    };
    for (const Node& node : graph.nodes) {
      if (const auto function = functions_.find(node.op); function != functions_.end()) {
        add(measure_once(function->second.body, depth + 1));
      }
      for (const auto& [name, value] : node.attributes) {
        if (const Graph* inner = as_subgraph(value)) add(measure(*inner, depth + 1));
      }
    }
    require_nesting(depth + size.nesting);
    require(size.nodes <= limits_.nodes, "it is past the limit of ", limits_.nodes, " nodes");
    return size;
  }

 private:
  Size measure_once(const Graph& body, int depth) {
    const auto found = sizes_.find(&body);
    return found != sizes_.end() ? found->second : sizes_[&body] = measure(body, depth);
  }

  void require_nesting(int depth) const {
    require(depth <= limits_.nesting, "its functions and graphs nest past the limit of ",
            limits_.nesting);
  }

  const Functions& functions_;
  const ModelLimits& limits_;
  std::map<const Graph*, Size> sizes_;
};

// What the names and attribute references in a function's body mean in one call. The model's own
// graph has a default one, which changes nothing.
struct Call {
  std::string renamed(const std::string& name) const {
    const auto found = arguments.find(name);
    if (found != arguments.end()) return found->second;
    return name.empty() ? name : prefix + name;
  }

  std::string prefix;
  std::map<std::string, std::string> arguments;
  std::map<std::string, graph::AttributeValue> attributes;
};

class Inliner {
 public:
  explicit Inliner(const Functions& functions) : functions_(functions) {}

  Graph expanded(const Graph& source, const Call& call) {
    Graph graph{source.inputs, source.outputs};
    for (auto* values : {&graph.inputs, &graph.outputs}) {
      for (ValueInfo& value : *values) value.name = call.renamed(value.name);
    }
    for (const auto& [name, value] : source.constants) graph.constants[call.renamed(name)] = value;
    for (const auto& [name, why] : source.unsupported) graph.unsupported[call.renamed(name)] = why;
    for (const Node& node : source.nodes) append(node, call, graph.nodes);
    return graph;
  }

 private:
  void append(Node node, const Call& call, std::vector<Node>& nodes) {
    if (!node.name.empty()) node.name = call.prefix + node.name;
    for (std::string& name : node.inputs) name = call.renamed(name);
    for (std::string& name : node.outputs) name = call.renamed(name);
    while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
    for (auto& [name, value] : node.attributes) {
      if (const Graph* inner = as_subgraph(value)) {
        value = std::make_shared<const Graph>(expanded(*inner, call));
      }
    }
    for (const auto& [name, reference] : std::exchange(node.references, {})) {
      const auto found = call.attributes.find(reference);
      if (found == call.attributes.end()) continue;
      // Each use would be a copy that the count of nodes has missed.
      node.attributes[name] = as_subgraph(found->second) != nullptr
                                  ? graph::Unsupported{"a graph that is passed to a function"}
                                  : found->second;
    }
    const auto function = functions_.find(node.op);
    if (function == functions_.end()) return nodes.push_back(std::move(node));
    append_call(std::move(node), function->second, nodes);
  }

  void append_call(Node caller, const Function& function, std::vector<Node>& nodes) {
    const Graph& body = function.body;
    require(
        caller.inputs.size() <= body.inputs.size() && caller.outputs.size() <= body.outputs.size(),
        "node '", display_name(caller), "' has more inputs or outputs than the function ",
        caller.op);
    Call call{text(caller.op, "#", calls_++, "/"), {}, std::move(caller.attributes)};
    call.attributes.insert(function.defaults.begin(), function.defaults.end());
    caller.inputs.resize(body.inputs.size());
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      call.arguments[body.inputs[i].name] = caller.inputs[i];
    }
    for (size_t i = 0; i < caller.outputs.size(); ++i) {
      if (caller.outputs[i].empty()) continue;
      const auto [known, is_new] = call.arguments.emplace(body.outputs[i].name, caller.outputs[i]);
      if (is_new) continue;
      // The function returns one of its inputs, or one value twice.
      nodes.push_back({"", "Identity", 1, {known->second}, {caller.outputs[i]}});
    }
    for (const Node& node : body.nodes) append(node, call, nodes);
  }

  const Functions& functions_;
  int64_t calls_ = 0;
};

}  // namespace

void inline_functions(Graph& graph, const Functions& functions, const ModelLimits& limits) {
  Measurer(functions, limits).measure(graph, 0);
  if (!functions.empty()) graph = Inliner(functions).expanded(graph, {});
}

}  // namespace swath::onnx
