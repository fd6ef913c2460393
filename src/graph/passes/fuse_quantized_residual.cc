// Moves a QLinearAdd into the QLinearConv or QLinearMatMul that makes one of its operands. The
// product is still rounded to its own levels first, so no byte changes.
#include "graph/numbering.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

bool is_number(const Matcher& matcher, const std::string& name) {
  return matcher.constant(name) != nullptr && matcher.constant(name)->elements() == 1;
}

bool same_number(const Matcher& matcher, const std::string& a, const std::string& b) {
  const auto bytes = [&](const std::string& name) {
    return small_tensor_key(reshaped(matcher.constant(name)->tensor(), {}));
  };
  return is_number(matcher, a) && is_number(matcher, b) && bytes(a) == bytes(b);
}

// A matrix product may instead have a quantization for each row.
bool takes_residual(const Matcher& matcher, const Node& node) {
  using enum QuantizedProductInput::Position;
  if (node.attributes.contains("activation") || !node.input(kResidual).empty()) return false;
  return is_form_of(node.op, "QLinearConv") ||
         (is_form_of(node.op, "QLinearMatMul") &&
          matcher.constant(node.input(kWeights)) != nullptr &&
          is_number(matcher, node.input(kXScale)) && is_number(matcher, node.input(kXZeroPoint)));
}

// The product whose result is the `operand`, in the very quantization that `add` assumes.
const Node* product_before(const Matcher& matcher, const Node& add, int operand) {
  using enum QuantizedProductInput::Position;
  const Node* maker = matcher.producer(add.input(operand));
  const bool suits = maker != nullptr && takes_residual(matcher, *maker) &&
                     matcher.is_read_once(add.input(operand)) &&
                     same_number(matcher, maker->input(kYScale), add.input(operand + 1)) &&
                     same_number(matcher, maker->input(kYZeroPoint), add.input(operand + 2));
  return suits ? maker : nullptr;
}

}  // namespace

void fuse_quantized_residual(const Environment& environment, Graph& graph) {
  using Sum = QuantizedBinaryInput;
  using Fused = QuantizedProductInput;
  const Matcher matcher(environment, graph);
  for (Node& add : graph.nodes) {
    if (!is_quantized_binary(add, "QLinearAdd") || add.input(Sum::kYZeroPoint).empty()) continue;
    const Node* first = product_before(matcher, add, Sum::kA);
    const Node* second = product_before(matcher, add, Sum::kB);
    // Of two, the later one: its input is still in cache.
    const bool takes_second = std::less()(first, second);
    const Node* product = takes_second ? second : first;
    const int other = takes_second ? Sum::kA : Sum::kB;
    if (product == nullptr || add.input(other).empty()) continue;

    Node fused = *product;
    become_fused(fused);
    fused.name = display_name(fused);
    fused.set_input(Fused::kResidual, add.input(other));
    fused.set_input(Fused::kResidualScale, add.input(other + 1));
    fused.set_input(Fused::kResidualZeroPoint, add.input(other + 2));
    fused.set_input(Fused::kSumScale, add.input(Sum::kYScale));
    fused.set_input(Fused::kSumZeroPoint, add.input(Sum::kYZeroPoint));
    fused.outputs = add.outputs;
    fused.attributes.merge(add.attributes);
    fused.label += "+" + display_op(add).substr(display_op(add).find("QLinearAdd"));
    add = std::move(fused);
  }
}

}  // namespace swath::graph
