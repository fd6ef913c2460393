// An 8-bit tensor has only 256 values. So where element-wise nodes make one 8-bit tensor from
// another and from numbers, as in SiLU, hard-swish or GELU written out, they are run once on every
// level, and become a table.
#include <numeric>

#include "base/views.h"
#include "graph/nodes/activation.h"
#include "graph/passes/quantized.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"

namespace swath::graph {
namespace {

// A value as a function of the 8-bit tensor `source`.
struct Tabulated {
  std::string source;
  DType source_type{};
  // One for each byte that the source may hold.
  Tensor results;
  // Broadcasting against numbers gives the value at least this many axes.
  int least_rank = 0;
};

bool combines_levels(const Node& node) {
  return is_quantized_binary(node, "QLinearAdd") || is_quantized_binary(node, "QLinearMul");
}

// The inputs that an element-wise node combines; the rest are parameters. Empty for other nodes.
std::vector<int> element_inputs(NodeReader reader, const Node& node) {
  const std::string& op = node.op;
  if (combines_levels(node)) return {QuantizedBinaryInput::kA, QuantizedBinaryInput::kB};
  for (const char* arithmetic : {"Add", "Sub", "Mul", "Div"}) {
    if (matches(node, arithmetic, 2)) return {0, 1};
  }
  const bool is_unary = is_quantize(node) || is_dequantize(node) || op == "Erf" ||
                        op == "swath.QLinearActivation" || op == "com.microsoft.QLinearSigmoid" ||
                        op == "com.microsoft.QLinearLeakyRelu" || read_activation(reader);
  return is_unary ? std::vector{0} : std::vector<int>();
}

class Tabulator {
 public:
  Tabulator(const Environment& environment, Graph& graph)
      : environment_(environment), graph_(graph), matcher_(environment, graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1) continue;
      const std::optional<Tabulated> table = tabulate(node);
      if (!table) continue;
      // One activation is a table already.
      const bool saves_work = combines_levels(node) || tables_.contains(node.inputs[0]);
      tables_[node.outputs[0]] = *table;
      if (saves_work && ops::is_byte(table->results.dtype())) replace(node, *table);
    }
  }

 private:
  // The type of a quantized operand, from its zero point or from the quantizer that made it.
  std::optional<DType> levels_type(const Node& node, int i) const {
    if (!is_dequantize(node) && node.op.find(".QLinear") == std::string::npos) return std::nullopt;
    if (const Constant* zero_point = matcher_.constant(node.input(i + 2)))
      return zero_point->dtype();
    const Node* maker = matcher_.producer(node.inputs[i]);
    const bool is_default = maker != nullptr && defaults_to_uint8(*maker);
    return is_default ? std::optional(DType::kUInt8) : std::nullopt;
  }

  // An 8-bit operand that is no table yet is a source.
  std::optional<Tabulated> operand(const Node& node, int i) const {
    const std::string& name = node.inputs[i];
    if (const auto found = tables_.find(name); found != tables_.end()) return found->second;
    const std::optional<DType> dtype = levels_type(node, i);
    if (!dtype || !ops::is_byte(*dtype)) return std::nullopt;
    const Tensor levels({*dtype, {256}});
    auto* bytes = static_cast<uint8_t*>(levels.data());
    std::iota(bytes, bytes + 256, uint8_t{0});
    return Tabulated{name, levels.dtype(), levels};
  }

  std::optional<Tabulated> tabulate(const Node& node) const {
    const std::vector<int> elements = element_inputs(matcher_.reader(node), node);
    std::optional<Tabulated> table;
    int least_rank = 0;
    Graph alone;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const std::string& name = node.inputs[i];
      if (name.empty()) continue;
      const bool is_element = std::ranges::count(elements, i) > 0;
      if (const Constant* number = matcher_.constant(name)) {
        if (number->elements() != 1) return std::nullopt;
        if (is_element) least_rank = std::max(least_rank, number->rank());
        alone.constants[name] = *number;
        continue;
      }
      const std::optional<Tabulated> input = is_element ? operand(node, i) : std::nullopt;
      if (!input ||
          (table && (table->source != input->source || table->source_type != input->source_type))) {
        return std::nullopt;
      }
      table = input;
      least_rank = std::max(least_rank, input->least_rank);
      alone.constants[name] = input->results;
    }
    const std::optional<Tensor> results = table ? evaluate(node, std::move(alone)) : std::nullopt;
    if (!results) return std::nullopt;
    return Tabulated{table->source, table->source_type, reshaped(*results, {256}), least_rank};
  }

  Tensor converted(const Tensor& values, DType dtype) const {
    Tensor result({dtype, values.shape()});
    ops::copy(environment_.context, values, result);
    return result;
  }

  // `alone` holds the node's inputs. A node that refuses them is left to say so when it runs.
  std::optional<Tensor> evaluate(const Node& node, Graph alone) const {
    // Tiers round functions differently in float32, but not in float64.
    const bool widens =
        node.inputs.size() == 1 && alone.constants.at(node.inputs[0]).dtype() == DType::kFloat32;
    if (widens) {
      Constant& x = alone.constants.at(node.inputs[0]);
      x = converted(x.tensor(), DType::kFloat64);
    }
    alone.nodes = {node};
    fold_constants(environment_, alone);
    const auto found = alone.constants.find(node.outputs[0]);
    if (found == alone.constants.end()) return std::nullopt;
    return converted(found->second.tensor(), widens ? DType::kFloat32 : found->second.dtype());
  }

  void replace(Node& node, const Tabulated& table) {
    const std::string name = matcher_.add_constant(node.outputs[0] + "/table", table.results);
    node = {display_name(node),
            "swath.QLinearTable",
            1,
            {table.source, name},
            node.outputs,
            {{"signed", int64_t{table.source_type == DType::kInt8}},
             {"least_rank", int64_t{table.least_rank}}}};
  }

  const Environment& environment_;
  Graph& graph_;
  Matcher matcher_;
  std::unordered_map<std::string, Tabulated> tables_;
};

}  // namespace

void tabulate_quantized(const Environment& environment, Graph& graph) {
  const auto is_quantized = [](const Node& node) {
    return is_dequantize(node) || node.op == "swath.QLinearActivation" || combines_levels(node);
  };
  if (std::ranges::any_of(graph.nodes, is_quantized)) Tabulator(environment, graph).run();
}

}  // namespace swath::graph
