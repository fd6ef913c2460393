#include "graph/passes/matching.h"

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
    for_each_use(node, [&](const std::string& name) { ++facts_[name].reads; });
    for (const std::string& name : node.outputs) facts_[name];
    if (node.outputs.empty() || node.outputs[0].empty()) continue;
    const int rank = least_output_rank(node);
    facts_[node.outputs[0]].least_rank = rank;
    // A node with further outputs cannot be replaced.
    if (node.outputs.size() == 1) facts_[node.outputs[0]].producer = &node;
  }
}

int Matcher::least_output_rank(const Node& node) const {
  const auto is = [&](std::initializer_list<std::string_view> ops) {
    return std::find(ops.begin(), ops.end(), node.op) != ops.end();
  };
  if (node.inputs.empty()) return 0;
  if (node.op == "Gemm") return node.opset < kGemmTakesAnyRank ? 2 : least_rank(node.inputs[0]);
  if (node.op == "MatMul" && node.inputs.size() > 1) {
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
  return node != nullptr && node->op == op && node->inputs.size() >= inputs ? node : nullptr;
}

Node* Matcher::sole_producer(const std::string& value, std::string_view op, size_t inputs) const {
  return is_read_once(value) ? producer(value, op, inputs) : nullptr;
}

bool Matcher::is_read_once(const std::string& value) const { return facts(value).reads == 1; }

int Matcher::least_rank(const std::string& value) const { return facts(value).least_rank; }

const Tensor* Matcher::float_constant(const std::string& value) const {
  const auto found = graph_.constants.find(value);
  if (found == graph_.constants.end() || !ops::fits_float32(found->second.dtype())) return nullptr;
  return &found->second;
}

std::optional<Factors> Matcher::number(const std::string& value, const std::string& beside) const {
  const Tensor* constant = float_constant(value);
  if (constant == nullptr || constant->elements() != 1 || constant->rank() > least_rank(beside)) {
    return {};
  }
  float element = 0;
  ops::copy_here(context(), reshaped(*constant, {}), MutableView(&element, Shape{}));
  if (!std::isnormal(element)) return {};
  Factors number{element};
  if (constant->dtype() == DType::kFloat16) number.precision = 1e-3;
  return number;
}

std::optional<std::string> Matcher::with_number(const std::string& value, std::string_view op,
                                                double wanted) const {
  const Node* node = producer(value, op, 2);
  if (node == nullptr) return {};
  for (int side = 0; side < (op == "Add" || op == "Mul" ? 2 : 1); ++side) {
    const auto found = number(node->inputs[1 - side], node->inputs[side]);
    if (found && found->has_coefficient(wanted)) return node->inputs[side];
  }
  return {};
}

bool Matcher::collect(const Node& node, int depth, Factors& factors) const {
  if (node.inputs.size() != 2 || (node.op != "Mul" && node.op != "Div")) return false;
  for (int side = 0; side < (node.op == "Mul" ? 2 : 1); ++side) {
    const auto found = number(node.inputs[1 - side], node.inputs[side]);
    if (!found) continue;
    factors.coefficient *= node.op == "Mul" ? found->coefficient : 1 / found->coefficient;
    factors.precision = std::max(factors.precision, found->precision);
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
  const std::optional<Tensor> given = attributes.constant(1);
  if (given && given->info() == TensorInfo{DType::kInt64, {1}}) axes = {*given->data<int64_t>()};
  if (axes.size() != 1 || !attributes.flag("keepdims", true)) return {};
  return AxisReduction{node->inputs[0], axes[0]};
}

void Matcher::set_input(Node& node, size_t i, Tensor constant) {
  node.inputs.resize(std::max(node.inputs.size(), i + 1));
  std::string& name = node.inputs[i];
  if (!is_read_once(name) || !graph_.constants.contains(name)) {
    // A subgraph's names must differ from those that it captures too, which `facts_` has.
    do {
      name = text("folded constant ", constants_made_++);
    } while (facts_.contains(name));
  }
  facts_[name] = {nullptr, 1, constant.rank()};
  graph_.constants[name] = std::move(constant);
}

void Matcher::absorb(Node& product, Node& last) {
  facts_[product.outputs[0]].producer = nullptr;
  product.outputs = std::move(last.outputs);
  product.fused.label += "+" + last.op;
  last = std::exchange(product, {});
}

void become(Node& node, std::string op, int opset, std::vector<std::string> inputs,
            std::map<std::string, AttributeValue> attributes) {
  node.op = std::move(op);
  node.opset = opset;
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
}

bool has_fixed_weights(const Matcher& matcher, const Node& node) {
  NodeReader reader = matcher.reader(node);
  if (node.op == "Gemm" || node.op == "MatMul") return read_linear(reader).has_value();
  if (node.op != "Conv" && node.op != "ConvTranspose") return false;
  return node.inputs.size() >= 2 && matcher.float_constant(node.inputs[1]) != nullptr &&
         (!reader.has_input(2) || matcher.float_constant(node.inputs[2]) != nullptr);
}

}  // namespace swath::graph
