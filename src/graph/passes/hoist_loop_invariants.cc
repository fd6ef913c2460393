// A value that a Loop or a Scan passes on unchanged need not be carried: the body can read it from
// outside. If it is a constant, as the weights of a Keras LSTM are, the body then packs it once.
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// How many carried values there are, and where they start in each list. In the node's outputs they
// come first.
struct Carried {
  int count, first_input, first_body_input, first_body_output;
};

std::optional<Carried> carried_by(const Matcher& matcher, const Node& node) {
  const auto inputs = static_cast<int>(node.inputs.size());
  if (node.op == "Loop") return Carried{inputs - 2, 2, 2, 1};
  if (node.op != "Scan" || node.opset < 9) return {};
  const auto scanned = static_cast<int>(matcher.reader(node).integer("num_scan_inputs"));
  return Carried{inputs - scanned, 0, 0, 0};
}

bool is_passed_on(const Matcher& body, const std::string& input, std::string output) {
  while (const Node* copy = body.producer(output, "Identity")) output = copy->inputs[0];
  return output == input;
}

Node copy_node(const std::string& from, const std::string& to) {
  return {"", "Identity", 1, {from}, {to}};
}

// Appends the nodes that stand for `node` to `nodes`.
void hoist_from(const Environment& environment, Matcher& outer, Node node, const Carried& carried,
                std::vector<Node>& nodes) {
  auto& attribute = std::get<std::shared_ptr<const Graph>>(node.attributes.at("body"));
  const auto body = std::make_shared<Graph>(*attribute);
  Matcher inner(environment, *body);
  std::vector<Node> openings;
  const auto erase = [](auto& list, int i) { list.erase(list.begin() + i); };
  const bool is_whole = std::ssize(body->inputs) >= carried.first_body_input + carried.count;
  for (int i = is_whole ? carried.count - 1 : -1; i >= 0; --i) {
    const std::string initial = node.inputs[carried.first_input + i];
    const std::string name = body->inputs[carried.first_body_input + i].name;
    if (initial.empty() ||
        !is_passed_on(inner, name, body->outputs[carried.first_body_output + i].name)) {
      continue;
    }
    // The body may use the outer name for something else.
    std::string shared = outer.unused_name(initial + "/invariant");
    while (inner.unused_name(shared) != shared) shared = outer.unused_name(shared);
    nodes.push_back(copy_node(initial, shared));
    openings.push_back(copy_node(shared, name));
    for (std::vector<std::string>* captures : {&node.captures, &body->captures}) {
      captures->insert(std::ranges::lower_bound(*captures, shared), shared);
    }
    if (i < std::ssize(node.outputs)) {
      nodes.push_back(copy_node(initial, node.outputs[i]));
      erase(node.outputs, i);
    }
    body->constants.erase(name);
    erase(node.inputs, carried.first_input + i);
    erase(body->inputs, carried.first_body_input + i);
    erase(body->outputs, carried.first_body_output + i);
  }
  body->nodes.insert(body->nodes.begin(), openings.begin(), openings.end());
  attribute = body;
  nodes.push_back(std::move(node));
}

}  // namespace

void hoist_loop_invariants(const Environment& environment, Graph& graph) {
  const auto repeats = [](const Node& node) { return node.op == "Loop" || node.op == "Scan"; };
  if (std::ranges::none_of(graph.nodes, repeats)) return;
  Matcher matcher(environment, graph);
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (const std::optional<Carried> carried = carried_by(matcher, node)) {
      hoist_from(environment, matcher, std::move(node), *carried, nodes);
    } else {
      nodes.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace swath::graph
