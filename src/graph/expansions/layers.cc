// The GELUs, and the float products with a fused activation, factor or transpose.
#include "graph/expansions/expansion.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

void exact_gelu(Expansion& e) { e.result(0, e.add("Gelu", {e.input(0)})); }

void bias_gelu(Expansion& e) { e.result(0, e.add("Gelu", {e.plus(e.input(0), e.input(1))})); }

void fast_gelu(Expansion& e) {
  e.result(0, e.add("Gelu", {e.plus(e.input(0), e.optional_input(1))},
                    {{"approximate", std::string("tanh")}}));
}

void quick_gelu(Expansion& e) {
  e.result(0, e.add("Swish", {e.input(0)}, {{"alpha", e.node().real("alpha", 1.702F)}}));
}

struct FusedActivation {
  std::string_view op;
  // The attributes that FusedConv lists without their names.
  std::array<std::string_view, 2> parameters{};
  int opset = Expansion::kOpset;
};

constexpr FusedActivation kFusedActivations[] = {
    {"Clip", {"min", "max"}, 6},
    {"Elu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"HardSwish"},
    {"LeakyRelu", {"alpha"}},
    {"Relu"},
    {"Selu", {"alpha", "gamma"}},
    {"Sigmoid"},
    {"Softplus"},
    {"Softsign"},
    {"Tanh"},
    {"ThresholdedRelu", {"alpha"}},
};

// Null if the node has none.
const FusedActivation* find_fused_activation(NodeReader& node) {
  const std::string op = node.string("activation", "");
  if (op.empty()) return nullptr;
  const auto* found = std::ranges::find(kFusedActivations, op, &FusedActivation::op);
  require(found != std::end(kFusedActivations), "the activation '", op, "' is not supported");
  return found;
}

std::string activated(Expansion& e, const std::string& x, const FusedActivation* activation,
                      Expansion::Attributes parameters) {
  if (activation == nullptr) return x;
  return e.add(text(activation->op), {x}, std::move(parameters), activation->opset);
}

void fused_conv(Expansion& e) {
  const FusedActivation* activation = find_fused_activation(e.node());
  const std::vector<float> numbers = e.node().reals("activation_params");
  Expansion::Attributes parameters;
  for (size_t i = 0; activation != nullptr && i < 2 && !activation->parameters[i].empty(); ++i) {
    require(i < numbers.size(), "activation_params lacks the ", activation->parameters[i], " of ",
            activation->op);
    parameters[text(activation->parameters[i])] = numbers[i];
  }
  const std::string sums =
      e.add("Conv", {e.input(0), e.input(1), e.optional_input(2)}, e.other_attributes());
  e.result(0, activated(e, e.plus(sums, e.optional_input(3)), activation, std::move(parameters)));
}

void fused_gemm(Expansion& e) {
  const FusedActivation* activation = find_fused_activation(e.node());
  Expansion::Attributes parameters;
  for (const std::string_view name : {"alpha", "beta", "gamma"}) {
    const std::string attribute = text("activation_", name);
    e.node().ignore(attribute);
    if (activation != nullptr && std::ranges::count(activation->parameters, name) > 0 &&
        e.node().has(attribute)) {
      parameters[text(name)] = e.node().real(attribute);
    }
  }
  const std::string sums =
      e.add("Gemm", {e.input(0), e.input(1), e.optional_input(2)}, e.other_attributes());
  e.result(0, activated(e, sums, activation, std::move(parameters)));
}

// The rank is not known, so this is an Einsum, which gives a view as Transpose does.
std::string as_matrices(Expansion& e, const std::string& x, bool is_transposed, bool rows_first) {
  if (!is_transposed && !rows_first) return x;
  const std::string equation =
      text(rows_first ? "i...j" : "...ij", "->", is_transposed ? "...ji" : "...ij");
  return e.add("Einsum", {x}, {{"equation", equation}});
}

void fused_matmul(Expansion& e) {
  NodeReader& node = e.node();
  const std::string a = as_matrices(e, e.input(0), node.flag("transA"), node.flag("transBatchA"));
  const std::string b = as_matrices(e, e.input(1), node.flag("transB"), node.flag("transBatchB"));
  const std::string sums = e.add("MatMul", {a, b});
  const float alpha = node.real("alpha", 1);
  if (alpha == 1) return e.result(0, sums);
  // A factor of the weights' type folds into their layer. Scale takes any type.
  const std::optional<DType> dtype = e.type_of(e.input(1));
  if (!dtype) return e.result(0, e.add("Scale", {sums}, {{"scale", alpha}}));
  const Tensor factor = Tensor::copy_of(ops::Scalar("alpha", *dtype, alpha).view());
  e.result(0, e.add("Mul", {sums, e.constant(factor)}));
}

constexpr ExpansionType kTypes[] = {
    {"com.microsoft.BiasGelu", 2, bias_gelu},
    {"com.microsoft.FastGelu", 2, fast_gelu},
    {"com.microsoft.FusedConv", 4, fused_conv},
    {"com.microsoft.FusedGemm", 3, fused_gemm},
    {"com.microsoft.FusedMatMul", 2, fused_matmul},
    {"com.microsoft.Gelu", 1, exact_gelu},
    {"com.microsoft.QuickGelu", 1, quick_gelu},
    {"com.microsoft.TransposeMatMul", 2, fused_matmul},
};

}  // namespace

ExpansionTable layer_expansions() { return kTypes; }

}  // namespace swath::graph
