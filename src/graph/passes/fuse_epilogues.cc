// Moves a residual addition and an activation into the product before them, which applies them to
// each tile before storing it.
#include "graph/nodes/activation.h"
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {
namespace {

// The product that makes `value` for one reader, if it has no activation yet.
Node* open_product(const Matcher& matcher, const std::string& value) {
  Node* node = matcher.is_read_once(value) ? matcher.producer(value) : nullptr;
  const bool is_open = node != nullptr && has_fixed_weights(matcher, *node) &&
                       !node->attributes.contains("activation");
  return is_open ? node : nullptr;
}

void fuse_residual(Matcher& matcher, Node& sum) {
  Node* product = nullptr;
  std::string residual;
  for (int side = 0; side < 2; ++side) {
    Node* candidate = open_product(matcher, sum.inputs[side]);
    // The later of two products finds its own input, and the other's result, still in cache.
    if (candidate == nullptr || (product != nullptr && candidate < product) ||
        is_form_of(candidate->op, "ConvTranspose") ||
        !candidate->input(ProductInput::kResidual).empty()) {
      continue;
    }
    product = candidate;
    residual = sum.inputs[1 - side];
  }
  if (product == nullptr || residual.empty()) return;
  product->set_input(ProductInput::kResidual, residual);
  matcher.absorb(*product, sum);
}

void fuse_activation(Matcher& matcher, Node& node) {
  Node* product = open_product(matcher, node.inputs[0]);
  if (product == nullptr) return;
  NodeReader reader = matcher.reader(node);
  if (const std::optional<Activation> activation = read_activation(reader)) {
    product->attributes["activation"] = *activation;
    matcher.absorb(*product, node);
  }
}

}  // namespace

void fuse_epilogues(const Environment& environment, Graph& graph) {
  Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.size() != 1) continue;
    if ((matches(node, "Add", 2) || matches(node, "Sum", 2)) && node.inputs.size() == 2) {
      fuse_residual(matcher, node);
    } else {
      fuse_activation(matcher, node);
    }
  }
}

}  // namespace swath::graph
