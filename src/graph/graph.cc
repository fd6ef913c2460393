#include "graph/graph.h"

#include <queue>
#include <set>
#include <unordered_set>

#include "base/check.h"
#include "graph/numbering.h"

namespace swath::graph {
namespace {

constexpr int kNoNode = -1;
using Producers = std::unordered_map<std::string_view, int>;

void arrange_nodes(Graph& graph);

void arrange_subgraphs(Node& node) {
  std::set<std::string> captures;
  edit_subgraphs(node, [&](Graph& subgraph) {
    arrange_nodes(subgraph);
    captures.insert(subgraph.captures.begin(), subgraph.captures.end());
  });
  node.captures.assign(captures.begin(), captures.end());
}

Producers find_producers(const Graph& graph) {
  Producers producers;
  for (const ValueInfo& input : graph.inputs) {
    require(producers.emplace(input.name, kNoNode).second, "two inputs are called '", input.name,
            "'");
  }
  for (const auto& [name, value] : graph.constants) producers.emplace(name, kNoNode);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const std::string& name : graph.nodes[index].outputs) {
      require(name.empty() || producers.emplace(name, index).second, "'", name,
              "' is defined twice");
    }
  }
  for (const auto& [name, value] : graph.unsupported) producers.emplace(name, kNoNode);
  return producers;
}

// Leaves the names that nothing here defines in `graph.captures`.
void arrange_nodes(Graph& graph) {
  for (Node& node : graph.nodes) arrange_subgraphs(node);
  const Producers producers = find_producers(graph);
  std::set<std::string> captures;
  const auto producer_of = [&](const std::string& name) {
    const auto found = producers.find(name);
    if (found != producers.end()) return found->second;
    captures.insert(name);
    return kNoNode;
  };

  std::vector<std::vector<int>> readers(graph.nodes.size());
  std::vector<int> waits_for(graph.nodes.size());
  // Lowest index first keeps a file's own order wherever that is valid.
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for_each_use(graph.nodes[index], [&](const std::string& name) {
      if (const int producer = producer_of(name); producer != kNoNode) {
        readers[producer].push_back(index);
        ++waits_for[index];
      }
    });
    if (waits_for[index] == 0) ready.push(index);
  }
  for (const ValueInfo& output : graph.outputs) producer_of(output.name);
  graph.captures.assign(captures.begin(), captures.end());

  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[index]));
    for (const int reader : readers[index]) {
      if (--waits_for[reader] == 0) ready.push(reader);
    }
  }
  for (size_t index = 0; index < waits_for.size(); ++index) {
    require(waits_for[index] == 0, "node '", display_name(graph.nodes[index]),
            "' depends on a cycle");
  }
  graph.nodes = std::move(sorted);
}

// Appends values to a text from which they could be told apart again.
struct FingerprintWriter {
  template <class T>
  requires std::is_arithmetic_v<T>
  void operator()(T number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof(T)); }
  template <class List>
  requires requires(List list) { list.size(); }
  void operator()(const List& list) {
    (*this)(list.size());
    for (const auto& item : list) (*this)(item);
  }
  void operator()(const Activation& activation) {
    (*this)(static_cast<int>(activation.kind));
    (*this)(activation.alpha);
    (*this)(activation.beta);
  }
  void operator()(const Tensor& tensor) {
    is_complete &= is_small(tensor.info());
    if (is_complete) (*this)(small_tensor_key(tensor));
  }
  void operator()(const std::shared_ptr<const Graph>&) { is_complete = false; }
  void operator()(const Unsupported&) { is_complete = false; }

  std::string bytes;
  bool is_complete = true;
};

}  // namespace

const std::string& Node::input(int i) const {
  static const std::string kAbsent;
  return i < std::ssize(inputs) ? inputs[i] : kAbsent;
}

void Node::set_input(int i, std::string value) {
  if (i >= std::ssize(inputs)) inputs.resize(i + 1);
  inputs[i] = std::move(value);
}

void arrange(Graph& graph) {
  arrange_nodes(graph);
  if (!graph.captures.empty()) fail("'", graph.captures.front(), "' is used but never defined");
}

void prune(Graph& graph) {
  std::unordered_set<std::string> needed;
  for (const ValueInfo& output : graph.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
      node->outputs.clear();
    } else {
      for_each_use(*node, [&](const std::string& name) { needed.insert(name); });
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
  std::erase_if(graph.constants, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(graph.unsupported, [&](const auto& entry) { return !is_needed(entry.first); });
}

void adopt_constant_nodes(Graph& graph) {
  for (Node& node : graph.nodes) edit_subgraphs(node, adopt_constant_nodes);
  std::erase_if(graph.nodes, [&](const Node& node) {
    const auto value = node.attributes.find("value");
    const bool is_plain = node.op == "Constant" && node.inputs.empty() &&
                          node.outputs.size() == 1 && node.attributes.size() == 1 &&
                          value != node.attributes.end();
    const Tensor* tensor = is_plain ? std::get_if<Tensor>(&value->second) : nullptr;
    if (tensor != nullptr) graph.constants[node.outputs[0]] = *tensor;
    return tensor != nullptr;
  });
}

std::string fingerprint(const Node& node) {
  FingerprintWriter write;
  write(node.op);
  write(node.opset);
  write(node.outputs.size());
  for (const std::string& name : node.outputs) write(name.empty());
  write(node.attributes.size());
  for (const auto& [name, value] : node.attributes) {
    write(name);
    write(value.index());
    std::visit(write, value);
  }
  return write.is_complete ? write.bytes : "";
}

}  // namespace swath::graph
