#include "graph/passes/matcher.h"

#include <cmath>

#include "graph/nodes/products.h"
#include "ops/elementwise/broadcast.h"

namespace swath::graph {

bool Factors::has_coefficient(double wanted) const {
  return std::abs(coefficient - wanted) <= precision * std::abs(wanted);
}

Matcher::Matcher(const Environment& environment, Graph& graph)
    : environment_(environment), graph_(graph) {
  for (const ValueInfo& input : graph.inputs) {
    facts_[input.name].least_rank = input.shape ? static_cast<int>(input.shape->size()) : 0;
  }
  for (const auto& [name, constant] : graph.constants) facts_[name].least_rank = constant.rank();
  for (const ValueInfo& output : graph.outputs) ++facts_[output.name].reads;
  for (Node& node : graph.nodes) {
    for_each_use(node, [&](const std::string& name) {
      Facts& facts = facts_[name];
      facts.reader = &node;
      ++facts.reads;
    });
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      const int rank = name == node.outputs[0] ? least_output_rank(node) : 0;
      facts_[name].least_rank = rank;
      facts_[name].producer = &node;
    }
  }
}

int Matcher::least_output_rank(const Node& node) const {
  const auto is = [&](std::initializer_list<std::string_view> ops) {
    return std::ranges::any_of(ops, [&](auto op) { return is_form_of(node.op, op); });
  };
  if (node.inputs.empty()) return 0;
  if (is({"Gemm"})) return node.opset < kGemmTakesAnyRank ? 2 : least_rank(node.inputs[0]);
  if (is({"MatMul"}) && node.inputs.size() > 1) {
    const int a = least_rank(node.inputs[0]);
    const int b = least_rank(node.inputs[1]);
    return std::min(a, b) >= 2 ? std::max(a, b) : std::max(std::max(a, b) - 1, 0);
  }
  int rank = 0;
  if (is({"Add", "BatchNormalization", "Clip", "Conv", "ConvTranspose", "Div", "Erf", "Gelu",
          "HardSwish", "LayerNormalization", "Mul", "Pow", "Relu", "Sqrt", "Sub", "Swish", "Tanh",
          "Transpose"})) {
    const size_t count = is({"Clip"}) ? 1 : std::min<size_t>(node.inputs.size(), 2);
    for (size_t i = 0; i < count; ++i) rank = std::max(rank, least_rank(node.inputs[i]));
  }
  return rank;
}

const Matcher::Facts& Matcher::facts(const std::string& value) const {
  static const Facts kNone;
  const auto found = facts_.find(value);
  return found != facts_.end() ? found->second : kNone;
}

Node* Matcher::producer(const std::string& value) const { return facts(value).producer; }

Node* Matcher::producer(const std::string& value, std::string_view op, size_t inputs) const {
  Node* node = producer(value);
  return node != nullptr && matches(*node, op, inputs) ? node : nullptr;
}

Node* Matcher::sole_producer(const std::string& value, std::string_view op, size_t inputs) const {
  return is_read_once(value) ? producer(value, op, inputs) : nullptr;
}

bool Matcher::is_read_once(const std::string& value) const { return facts(value).reads == 1; }

const Node* Matcher::sole_reader(const std::string& value) const {
  return is_read_once(value) ? facts(value).reader : nullptr;
}

int Matcher::least_rank(const std::string& value) const { return facts(value).least_rank; }

const Constant* Matcher::constant(const std::string& value) const {
  const auto found = graph_.constants.find(value);
  return found != graph_.constants.end() ? &found->second : nullptr;
}

const Constant* Matcher::float_constant(const std::string& value) const {
  const Constant* found = constant(value);
  return found != nullptr && ops::fits_float32(found->dtype()) ? found : nullptr;
}

std::optional<double> Matcher::number(const std::string& value, const std::string& beside) const {
  const Constant* found = float_constant(value);
  if (found == nullptr || found->elements() != 1 || found->rank() > least_rank(beside)) return {};
  return elements_as<double>(found->tensor()).front();
}

std::optional<std::string> Matcher::with_number(const std::string& value, std::string_view op,
                                                double wanted) const {
  const Node* node = producer(value, op, 2);
  if (node == nullptr) return {};
  for (int side = 0; side < (op == "Add" || op == "Mul" ? 2 : 1); ++side) {
    if (number(node->inputs[1 - side], node->inputs[side]) == wanted) return node->inputs[side];
  }
  return {};
}

std::optional<std::string> Matcher::squared(const std::string& value) const {
  const Node* product = producer(value, "Mul", 2);
  if (product != nullptr && product->inputs[0] == product->inputs[1]) return product->inputs[0];
  return with_number(value, "Pow", 2);
}

bool Matcher::collect(const Node& node, int depth, Factors& factors) const {
  // Applied in another order, an extreme number could overflow where it did not.
  const auto is_moderate = [](double x) { return std::abs(x) >= 0x1p-16 && std::abs(x) <= 0x1p16; };
  if (matches(node, "Scale") && is_moderate(reader(node).real("scale", 1))) {
    factors.coefficient *= reader(node).real("scale", 1);
    collect(node.inputs[0], depth - 1, factors);
    return true;
  }
  if (!matches(node, "Mul", 2) && !matches(node, "Div", 2)) return false;
  for (int side = 0; side < (node.op == "Mul" ? 2 : 1); ++side) {
    const double found = number(node.inputs[1 - side], node.inputs[side]).value_or(0);
    if (!is_moderate(found)) continue;
    factors.coefficient *= node.op == "Mul" ? found : 1 / found;
    if (constant(node.inputs[1 - side])->dtype() == DType::kFloat16) factors.precision = 1e-3;
    collect(node.inputs[side], depth - 1, factors);
    return true;
  }
  if (node.op == "Div") return false;
  for (const std::string& input : node.inputs) collect(input, depth - 1, factors);
  return true;
}

void Matcher::collect(const std::string& value, int depth, Factors& factors) const {
  const Node* node = depth > 0 && is_read_once(value) ? producer(value) : nullptr;
  if (node == nullptr || !collect(*node, depth, factors)) factors.values.push_back(value);
}

namespace {
constexpr int kDeepestProduct = 4;
}

Factors Matcher::factors(const Node& node) const {
  Factors factors;
  collect(node, kDeepestProduct, factors);
  return factors;
}

Factors Matcher::factors(const std::string& value) const {
  Factors factors;
  collect(value, kDeepestProduct, factors);
  return factors;
}

std::optional<AxisReduction> Matcher::reduction(const std::string& value,
                                                std::string_view op) const {
  const Node* node = producer(value, op);
  if (node == nullptr) return {};
  NodeReader attributes = reader(*node);
  std::vector<int64_t> axes = attributes.integers("axes");
  const Constant* given = constant(node->input(1));
  if (given != nullptr && given->dtype() == DType::kInt64)
    axes = elements_as<int64_t>(given->tensor());
  if (axes.size() != 1 || !attributes.flag("keepdims", true)) return {};
  return AxisReduction{node->inputs[0], axes[0]};
}

// A subgraph's names must differ from those that it captures too, which `facts_` has.
std::string Matcher::unused_name(const std::string& base) {
  std::string name = base;
  while (!facts_.try_emplace(name).second) name = text(base, "#", names_made_++);
  return name;
}

std::string Matcher::add_constant(const std::string& base, Constant constant) {
  std::string name = unused_name(base);
  facts_[name].least_rank = constant.rank();
  graph_.constants[name] = std::move(constant);
  return name;
}

void Matcher::absorb(Node& product, Node& last) {
  facts_[product.outputs[0]].producer = nullptr;
  become_fused(product);
  product.outputs = std::move(last.outputs);
  product.label += "+" + last.op;
  last = std::exchange(product, {});
  for_each_use(last, [&](const std::string& name) { facts_[name].reader = &last; });
}

bool matches(const Node& node, std::string_view op, size_t inputs) {
  const bool is_aligned = inputs > 1 && node.opset < 7 && node.attributes.contains("axis");
  return node.op == op && node.outputs.size() == 1 && node.inputs.size() >= inputs && !is_aligned;
}

void become(Node& node, std::string op, int opset, std::vector<std::string> inputs,
            std::map<std::string, AttributeValue> attributes) {
  node.op = std::move(op);
  node.opset = opset;
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
}

void become_fused(Node& product) {
  if (product.op.starts_with(kFusedDomain)) return;
  product.label = product.op;
  product.op.insert(0, kFusedDomain);
}

bool has_fixed_weights(const Matcher& matcher, const Node& node) {
  if (node.outputs.size() != 1) return false;
  NodeReader reader = matcher.reader(node);
  if (is_form_of(node.op, "Gemm") || is_form_of(node.op, "MatMul")) return is_linear(reader);
  if (!is_form_of(node.op, "Conv") && !is_form_of(node.op, "ConvTranspose")) return false;
  const std::string& bias = node.input(ProductInput::kBias);
  return matcher.float_constant(node.input(ProductInput::kWeights)) != nullptr &&
         (bias.empty() || matcher.float_constant(bias) != nullptr);
}

}  // namespace swath::graph
