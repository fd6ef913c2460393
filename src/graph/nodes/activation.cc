// Nodes that are an `Activation`.
#include "graph/nodes/activation.h"

#include <limits>

#include "base/dtypes.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "ops/movement/shared_with_nodes.h"
#include "swath/elementwise.h"

namespace swath::graph {
namespace {

using Kind = ActivationKind;

// A bound that Clip lacks is the end of its type's finite range, so infinities do not get through.
double largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  if (dtype == DType::kFloat32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

std::optional<float> constant_bound(const NodeReader& node, int i) {
  if (!node.has_input(i)) {
    // The other bound tells the type.
    const Constant* other = node.constant(3 - i);
    if (other == nullptr || !constant_bound(node, 3 - i)) return std::nullopt;
    const auto largest = static_cast<float>(largest_finite(other->dtype()));
    return i == 1 ? -largest : largest;
  }
  const Constant* bound = node.constant(i);
  const bool fits = bound != nullptr && bound->elements() == 1 &&
                    (bound->dtype() == DType::kFloat32 || bound->dtype() == DType::kFloat16);
  if (!fits) return std::nullopt;
  return static_cast<float>(elements_as<double>(bound->tensor()).front());
}

std::optional<Activation> read_clip(NodeReader& node) {
  if (node.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return Activation(Kind::kClip, node.real("min", -kLargest), node.real("max", kLargest));
  }
  const std::optional<float> low = constant_bound(node, 1);
  const std::optional<float> high = constant_bound(node, 2);
  if (!low || !high) return std::nullopt;
  return Activation(Kind::kClip, low, high);
}

// Clip whose bounds come with the run, or are of a type that a float32 cannot stand for.
Runner bind_general_clip(Binding& binding) {
  const TensorInfo& x = binding.info(0);
  for (const int i : {1, 2}) {
    if (!binding.has_input(i)) continue;
    require(binding.info(i).elements() == 1 && binding.info(i).dtype == x.dtype, "input ", i,
            " is ", binding.info(i), "; it must be one ", x.dtype);
  }
  binding.output_like_inputs(0, x);
  const bool floats = is_float(x.dtype);
  const double largest = floats ? largest_finite(x.dtype) : 0;
  const std::array ends{ops::Scalar("clip", x.dtype, -largest),
                        ops::Scalar("clip", x.dtype, largest)};
  return [floats, ends](const Operands& io) {
    const TensorView* from = &io.input(0);
    for (const int i : {1, 2}) {
      if (!io.has_input(i) && !floats) continue;
      const TensorView bound = io.has_input(i) ? reshaped(io.input(i), {}) : ends[i - 1].view();
      Binary(io.context(), i == 1 ? BinaryKind::kMax : BinaryKind::kMin)
          .run(*from, bound, io.output());
      from = &io.output();
    }
    if (!same_elements(*from, io.output())) ops::copy(io.context(), *from, io.output());
  };
}

Runner bind_integer_relu(Binding& binding) {
  binding.output_like_inputs(0, binding.info(0));
  return [op = Binary(binding.context(), BinaryKind::kMax)](const Operands& io) {
    static constexpr int64_t kZero = 0;
    op.run(io.input(0), TensorView(&kZero, TensorInfo{io.input(0).dtype(), {}}), io.output());
  };
}

// Shrink's parameters are floats, whatever the type of its elements.
Runner bind_through_doubles(Binding& binding, const Activate& op) {
  binding.output_like_inputs(0, binding.info(0));
  return [op](const Operands& io) {
    const ops::DenseOutput reals(io.context(), io.output(), DType::kFloat64);
    ops::copy(io.context(), io.input(0), reals.view());
    op.run(reals.view(), reals.view());
    reals.finish();
  };
}

Work bind_activation(Binding& binding, const std::optional<Activation>& known) {
  const bool integers = is_integer(binding.info(0).dtype);
  if (!known || (integers && known->kind == Kind::kClip))
    return in_place({bind_general_clip(binding)});
  if (integers && known->kind == Kind::kRelu) return in_place({bind_integer_relu(binding)});
  const Activate op(binding.context(), *known);
  if (integers && known->kind == Kind::kShrink)
    return in_place({bind_through_doubles(binding, op)});
  declare_result<1>(binding, op);
  return ActivationWork{*known};
}

Binder activation(NodeReader& node) {
  return [known = read_activation(node), has_bounds = node.opset() >= 11](Binding& binding) {
    require(has_bounds || !known || known->kind != Kind::kClip || is_float(binding.info(0).dtype),
            "before opset 11 the input must be a float");
    return bind_activation(binding, known);
  };
}

constexpr NodeType kTypes[] = {
    {"Celu", 12, 1, activation},
    {"Clip", 1, 3, activation},
    {"Elu", 1, 1, activation},
    {"Gelu", 20, 1, activation},
    {"HardSigmoid", 1, 1, activation},
    {"HardSwish", 14, 1, activation},
    {"LeakyRelu", 1, 1, activation},
    {"Mish", 18, 1, activation},
    {"Relu", 1, 1, activation},
    // ONNX has dropped it, but ONNX Runtime has not.
    {"Scale", 1, 1, activation},
    {"Selu", 6, 1, activation},
    {"Shrink", 9, 1, activation},
    {"Sigmoid", 1, 1, activation},
    {"Softplus", 1, 1, activation},
    {"Softsign", 1, 1, activation},
    {"Swish", 24, 1, activation},
    {"Tanh", 1, 1, activation},
    {"ThresholdedRelu", 10, 1, activation},
};

}  // namespace

std::optional<Activation> read_activation(NodeReader& node) {
  const std::string& op = node.op();
  if (op == "Relu") return Kind::kRelu;
  if (op == "Sigmoid") return Kind::kSigmoid;
  if (op == "Tanh") return Kind::kTanh;
  if (op == "HardSwish") return Kind::kHardSwish;
  if (op == "Softplus") return Kind::kSoftplus;
  if (op == "Softsign") return Kind::kSoftsign;
  if (op == "Mish") return Kind::kMish;
  if (op == "Elu") return Activation(Kind::kElu, node.real("alpha", 1));
  if (op == "Celu") return Activation(Kind::kCelu, node.real("alpha", 1));
  if (op == "ThresholdedRelu") return Activation(Kind::kThresholdedRelu, node.real("alpha", 1));
  if (op == "Shrink") {
    return Activation(Kind::kShrink, node.real("lambd", 0.5F), node.real("bias", 0));
  }
  if (op == "Selu") {
    const Activation usual(Kind::kSelu);
    return Activation(Kind::kSelu, node.real("alpha", usual.alpha), node.real("gamma", usual.beta));
  }
  if (op == "Clip") return read_clip(node);
  if (op == "LeakyRelu") return Activation(Kind::kLeakyRelu, node.real("alpha", 0.01F));
  if (op == "Scale") return Activation(Kind::kAffine, node.real("scale", 1), 0);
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
