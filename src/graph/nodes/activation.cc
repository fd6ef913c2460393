// Nodes that are an `Activation`.
#include "graph/nodes/activation.h"

#include <limits>

namespace swath::graph {
namespace {

using Kind = ActivationKind;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::optional<float> constant_bound(const NodeReader& node, int i, float absent) {
  if (!node.has_input(i)) return absent;
  const std::optional<Tensor> bound = node.constant(i);
  if (!bound || bound->elements() != 1) return std::nullopt;
  if (bound->dtype() == DType::kFloat32) return *bound->data<float>();
  if (bound->dtype() == DType::kFloat16) return *bound->data<Float16>();
  return std::nullopt;
}

std::optional<Activation> read_clip(NodeReader& node) {
  if (node.opset() < 11) {
    return Activation(Kind::kClip, node.real("min", -kInfinity), node.real("max", kInfinity));
  }
  const std::optional<float> low = constant_bound(node, 1, -kInfinity);
  const std::optional<float> high = constant_bound(node, 2, kInfinity);
  if (!low || !high) return std::nullopt;
  return Activation(Kind::kClip, low, high);
}

Activation bound_clip(const Binding& binding) {
  return {Kind::kClip, binding.has_input(1) ? binding.real(1) : -kInfinity,
          binding.has_input(2) ? binding.real(2) : kInfinity};
}

Binder activation(NodeReader& node) {
  return [known = read_activation(node)](Binding& binding) {
    const Activate op(binding.context(), known ? *known : bound_clip(binding));
    Runner runner = bind_operator<1>(binding, op);
    binding.may_overwrite(0);
    return runner;
  };
}

constexpr NodeType kTypes[] = {
    {"Clip", 1, 3, activation},        {"Gelu", 20, 1, activation},
    {"HardSigmoid", 1, 1, activation}, {"HardSwish", 14, 1, activation},
    {"LeakyRelu", 1, 1, activation},   {"Relu", 1, 1, activation},
    {"Sigmoid", 1, 1, activation},     {"Swish", 24, 1, activation},
    {"Tanh", 1, 1, activation},
};

}  // namespace

std::optional<Activation> read_activation(NodeReader& node) {
  const std::string& op = node.op();
  if (op == "Relu") return Kind::kRelu;
  if (op == "Sigmoid") return Kind::kSigmoid;
  if (op == "Tanh") return Kind::kTanh;
  if (op == "HardSwish") return Kind::kHardSwish;
  if (op == "Clip") return read_clip(node);
  if (op == "LeakyRelu") return Activation(Kind::kLeakyRelu, node.real("alpha", 0.01F));
  if (op == "Swish") return Activation(Kind::kSilu, node.real("alpha", 1));
  if (op == "HardSigmoid") {
    return Activation(Kind::kHardSigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F));
  }
  if (op == "Gelu") {
    return node.choice("approximate", {"none", "tanh"}) == 0 ? Kind::kGelu : Kind::kGeluTanh;
  }
  return std::nullopt;
}

NodeTable activation_nodes() { return kTypes; }

}  // namespace swath::graph
