// Keeps QDQ graphs in integers. A float node between DequantizeLinear and QuantizeLinear becomes
// the quantized operator that means the same, and DequantizeLinear moves past nodes that only move
// data.
#include <cmath>
#include <cstring>
#include <unordered_set>

#include "graph/nodes/activation.h"
#include "graph/passes/quantized.h"
#include "ops/quantized/coding.h"
#include "ops/quantized/layers.h"

namespace swath::graph {
namespace {

constexpr std::string_view kMovers[] = {
    "DepthToSpace", "Flatten", "Gather",        "GatherElements", "GatherND", "Identity",
    "MaxPool",      "Pad",     "Reshape",       "Resize",         "Slice",    "SpaceToDepth",
    "Split",        "Squeeze", "GlobalMaxPool", "Transpose",      "Unsqueeze"};

using Attributes = std::map<std::string, AttributeValue>;

// An integer tensor, and the constants that say what it stands for.
struct Coded {
  bool same_coding(const Coded& other) const {
    return dtype == other.dtype && scales == other.scales && zero_points == other.zero_points;
  }

  std::string levels, scale, zero_point;
  DType dtype{};
  int64_t axis = 1;
  std::vector<double> scales, zero_points;
};

// The QuantizeLinear that alone reads a node's output, perhaps through a clamp.
struct Sink {
  Coded coded;
  std::optional<Activation> clamp;
  std::vector<const Node*> nodes;
};

// Each `fuse_*` throws the reason if it cannot, and then has changed nothing that matters.
class Rewriter {
 public:
  Rewriter(const Environment& environment, Graph& graph)
      : graph_(graph), matcher_(environment, graph) {
    for (const ValueInfo& input : graph.inputs) {
      if (input.dtype) types_[input.name] = *input.dtype;
    }
    for (const auto& [name, value] : graph.constants) types_[name] = value.dtype();
  }

  // Returns why nodes stay in floats, by their first output.
  std::unordered_map<std::string, std::string> run() && {
    std::unordered_map<std::string, std::string> reasons;
    for (const Node& node : graph_.nodes) {
      if (absorbed_.contains(&node)) continue;
      if (std::ranges::none_of(node.inputs,
                               [&](auto& name) { return dequantizers_.contains(name); })) {
        emit(node);
        continue;
      }
      try {
        fuse(node);
      } catch (const Error& error) {
        reasons[node.outputs[0]] = error.what();
        emit(node);
      }
    }
    graph_.nodes = std::move(nodes_);
    return reasons;
  }

 private:
  NodeReader reader(const Node& node) const { return matcher_.reader(node); }
  const Constant* constant(const std::string& name) const { return matcher_.constant(name); }
  std::vector<double> numbers_in(const std::string& name) const {
    return elements_as<double>(constant(name)->tensor());
  }

  void emit(const Node& node) {
    if (is_dequantize(node)) dequantizers_[node.outputs[0]] = node;
    if (defaults_to_uint8(node)) types_[node.outputs[0]] = DType::kUInt8;
    nodes_.push_back(node);
  }

  // For a QuantizeLinear or DequantizeLinear. `what` names the tensor in a reason.
  Coded read_coding(const Node& node, std::string_view what) {
    NodeReader attributes = reader(node);
    Coded coded{is_quantize(node) ? node.outputs[0] : node.input(0), node.input(1), node.input(2)};
    const Constant* scale = constant(coded.scale);
    require(scale != nullptr && (coded.zero_point.empty() || constant(coded.zero_point) != nullptr),
            "the quantization of ", what, " is not constant");
    require(attributes.integer("block_size", 0) == 0, what, " is quantized in blocks");
    require(
        attributes.integer("precision", 0) == 0 || attributes.dtype("precision") == DType::kFloat32,
        what, " is not quantized in float32");
    const DType usual = is_quantize(node) ? DType::kUInt8 : DType::kFloat32;
    const bool is_stated = attributes.integer("output_dtype", 0) != 0;
    const DType output = is_stated ? attributes.dtype("output_dtype") : usual;
    require(scale->dtype() == DType::kFloat32 && (is_quantize(node) || output == usual), what,
            " does not stand for float32");
    if (is_quantize(node) && (is_stated || coded.zero_point.empty())) types_[coded.levels] = output;
    if (coded.zero_point.empty()) {
      require(types_.contains(coded.levels), "the type of ", what, " is not known");
      const Tensor zero({types_.at(coded.levels), {}});
      std::memset(zero.data(), 0, zero.info().bytes());
      coded.zero_point = matcher_.add_constant(coded.levels + "/zero_point", zero);
    }
    const Constant& zero_point = *constant(coded.zero_point);
    coded.dtype = zero_point.dtype();
    require((!types_.contains(coded.levels) || types_.at(coded.levels) == coded.dtype) &&
                (zero_point.elements() == 1 || zero_point.shape() == scale->shape()),
            "the zero point of ", what, " does not suit it");
    coded.axis = attributes.integer("axis", 1);
    coded.scales = numbers_in(coded.scale);
    coded.zero_points = numbers_in(coded.zero_point);
    require(!coded.scales.empty() &&
                std::ranges::all_of(coded.scales, [](double s) { return std::isfinite(s); }),
            "a scale of ", what, " is not finite");
    return coded;
  }

  static Coded bytes(Coded coded, std::string_view what) {
    require(ops::is_byte(coded.dtype), what, " is ", coded.dtype);
    return coded;
  }

  static Coded per_tensor(Coded coded, std::string_view what) {
    require(coded.scales.size() == 1, what, " is quantized per channel");
    // Beyond these, a product or a ratio of scales could leave float32's range.
    const double size = std::abs(coded.scales[0]);
    require(size >= 0x1p-40 && size <= 0x1p40, "the scale of ", what, " is ", coded.scales[0]);
    return bytes(std::move(coded), what);
  }

  Coded any_input(const Node& node, int i) {
    const auto found = dequantizers_.find(node.input(i));
    require(found != dequantizers_.end(), "input ", i, " is not quantized");
    return read_coding(found->second, text("input ", i));
  }

  Coded input(const Node& node, int i) { return per_tensor(any_input(node, i), text("input ", i)); }

  // Weights may have a quantization for each position of `axis`, which may count from the end.
  Coded weights(const Node& node, int axis) {
    const Coded coded = bytes(any_input(node, 1), "input 1");
    if (coded.scales.size() == 1) return coded;
    const Constant* levels = constant(coded.levels);
    require(levels != nullptr, "input 1 is quantized per channel, and is not constant");
    const int own = normalize_axis("input 1", coded.axis, levels->rank());
    require(levels->rank() > 1 && own == normalize_axis("input 1", axis, levels->rank()) &&
                constant(coded.scale)->shape() == Shape{levels->shape()[own]},
            "the weights are quantized along axis ", own, ", and not by output channel");
    return coded;
  }

  Sink sink(const Node& node, bool may_clamp) {
    Sink found;
    const Node* next = matcher_.sole_reader(node.outputs[0]);
    if (may_clamp && next != nullptr && (next->op == "Relu" || next->op == "Clip")) {
      NodeReader attributes = reader(*next);
      found.clamp = read_activation(attributes);
      require(found.clamp.has_value(), "the bounds of the Clip after it are not constant");
      require(!std::isnan(found.clamp->alpha) && !std::isnan(found.clamp->beta),
              "a bound of the Clip after it is NaN");
      found.nodes.push_back(next);
      next = matcher_.sole_reader(next->outputs[0]);
    }
    require(node.outputs.size() == 1 && next != nullptr && is_quantize(*next),
            "its output is used as a float");
    found.coded = per_tensor(read_coding(*next, "its output"), "its output");
    found.nodes.push_back(next);
    return found;
  }

  static std::vector<std::string> operands(std::initializer_list<Coded> inputs,
                                           const Coded* output) {
    std::vector<std::string> names;
    for (const Coded& x : inputs) names.insert(names.end(), {x.levels, x.scale, x.zero_point});
    names.push_back(output != nullptr ? output->scale : "");
    names.push_back(output != nullptr ? output->zero_point : "");
    return names;
  }

  // Emits `op` in place of `node` and the sink's nodes. Profiles show it as `label`, if there is
  // one.
  void replace(const Node& node, const std::string& op, std::vector<std::string> inputs,
               const Sink* sink, Attributes attributes = {}, std::string label = {}) {
    Node fused{display_name(node), op, 1, std::move(inputs), node.outputs, std::move(attributes)};
    if (sink != nullptr) {
      if (sink->clamp) {
        fused.attributes["activation"] = *sink->clamp;
        label = text(label.empty() ? op : label, "+", sink->nodes[0]->op);
      }
      fused.outputs = {sink->coded.levels};
      types_[sink->coded.levels] = sink->coded.dtype;
      absorbed_.insert(sink->nodes.begin(), sink->nodes.end());
    }
    fused.label = std::move(label);
    nodes_.push_back(std::move(fused));
  }

  void fuse(const Node& node) {
    const std::string& op = node.op;
    if (op == "Conv" || op == "Gemm" || op == "MatMul") return fuse_product(node);
    if (op == "Add" || op == "Sub" || op == "Mul") return fuse_binary(node);
    if (op == "BatchNormalization") return fuse_batch_norm(node);
    if (op == "Concat") return fuse_concat(node);
    if (op == "Where") return fuse_where(node);
    if (op == "AveragePool" || op == "GlobalAveragePool" || op == "Softmax")
      return fuse_unary(node);
    if (op == "Shape" || op == "Size") {
      Node measure = node;
      measure.inputs[0] = dequantizers_.at(node.inputs[0]).input(0);
      return emit(measure);
    }
    if (std::ranges::count(kMovers, op) > 0) return move_levels(node);
    if (is_quantize(node)) {
      return fuse_table(node, {}, {per_tensor(read_coding(node, "its output"), "its output")});
    }
    NodeReader attributes = reader(node);
    const std::optional<Activation> activation = read_activation(attributes);
    require(activation.has_value(), "the operator has no integer form");
    fuse_table(node, *activation, sink(node, false));
  }

  // The int32 levels if they count steps of `unit` times the weights' scales. Otherwise the floats.
  std::string bias_of(const Node& node, double unit, const Coded& weights, double factor) {
    const std::string& name = node.input(2);
    const auto dequantizer = dequantizers_.find(name);
    const Constant* values =
        constant(dequantizer != dequantizers_.end() ? dequantizer->second.input(0) : name);
    require(name.empty() || node.op != "Gemm" ||
                (values != nullptr && values->rank() <= 2 &&
                 (values->rank() < 2 || values->shape()[0] == 1)),
            "its bias is not one constant row");
    if (dequantizer != dequantizers_.end() && values != nullptr &&
        values->dtype() == DType::kInt32) {
      const Coded bias = any_input(node, 2);
      const size_t count = std::max(bias.scales.size(), weights.scales.size());
      bool in_steps = std::ranges::all_of(bias.zero_points, [](double zero) { return zero == 0; });
      for (size_t i = 0; i < count; ++i) {
        const double step = unit * weights.scales[i % weights.scales.size()];
        in_steps &= std::abs(factor * bias.scales[i % bias.scales.size()] - step) <=
                    0x1p-22 * std::abs(step);
      }
      if (in_steps) return bias.levels;
    }
    require(name.empty() || factor == 1, "beta is not 1, and the bias is not in steps of the sums");
    return name;
  }

  // Of two activations only the shapes will tell. The binder sees to that, for a plain product.
  void require_sums_fit(const Node& node, const Coded& w) const {
    using enum ops::ProductKind;
    const Constant* levels = constant(w.levels);
    require(levels != nullptr || (node.op != "Conv" && node.input(2).empty()),
            "its weights are not constant");
    if (levels == nullptr) return;
    const auto kind = node.op == "Conv"             ? kConv
                      : reader(node).flag("transB") ? kTransposedMatMul
                                                    : kMatMul;
    require(!ops::sums_could_overflow(matcher_.context(), kind, *levels->weights(),
                                      constant(w.zero_point)->tensor()),
            "its sums could overflow 32 bits");
  }

  // The sums are integers even if the output is not quantized.
  void fuse_product(const Node& node) {
    NodeReader attributes = reader(node);
    const Coded x = input(node, 0);
    const Coded w = weights(node, node.op == "Conv" || attributes.flag("transB") ? 0 : -1);
    require_sums_fit(node, w);
    const std::string bias =
        bias_of(node, x.scales[0] * attributes.real("alpha", 1), w, attributes.real("beta", 1));
    const Result<Sink> found = attempt([&] { return sink(node, true); });
    const std::optional<Sink> to = found ? std::optional(found.value()) : std::nullopt;
    std::vector<std::string> inputs = operands({x, w}, to ? &to->coded : nullptr);
    inputs.push_back(bias);
    Attributes kept = node.attributes;
    kept.erase("beta");
    replace(node, "swath.QLinear" + node.op, inputs, to ? &*to : nullptr, kept,
            node.op == "Gemm" ? "com.microsoft.QGemm" : "QLinear" + node.op);
  }

  void fuse_binary(const Node& node) {
    const Coded a = input(node, 0);
    Coded b = input(node, 1);
    const Sink to = sink(node, true);
    if (node.op == "Sub") {
      b.scale = matcher_.add_constant(b.scale + "/negated",
                                      Tensor::of({}, {static_cast<float>(-b.scales[0])}));
    }
    const std::string name = node.op == "Mul" ? "QLinearMul" : "QLinearAdd";
    replace(node, "swath." + name, operands({a, b}, &to.coded), &to, {}, "com.microsoft." + name);
  }

  void fuse_batch_norm(const Node& node) {
    NodeReader attributes = reader(node);
    require(node.inputs.size() == 5 && node.opset >= 9 && !attributes.flag("training_mode"),
            "it is in training mode, or its opset is before 9");
    const Coded x = input(node, 0);
    const Sink to = sink(node, true);
    std::vector<std::string> inputs = operands({x}, &to.coded);
    inputs.insert(inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    replace(node, "swath.QLinearBatchNorm", inputs, &to,
            {{"epsilon", attributes.real("epsilon", 1e-5F)}});
  }

  static void require_one_type(const Coded& x, const Sink& to) {
    require(x.dtype == to.coded.dtype, "it goes from ", x.dtype, " to ", to.coded.dtype);
  }

  void fuse_concat(const Node& node) {
    const Sink to = sink(node, false);
    std::vector<std::string> inputs = operands({}, &to.coded);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const Coded part = input(node, i);
      require_one_type(part, to);
      inputs.insert(inputs.end(), {part.levels, part.scale, part.zero_point});
    }
    replace(node, "com.microsoft.QLinearConcat", inputs, &to, node.attributes);
  }

  void fuse_where(const Node& node) {
    const Coded if_true = input(node, 1), if_false = input(node, 2);
    const Sink to = sink(node, false);
    require_one_type(if_true, to);
    require_one_type(if_false, to);
    std::vector<std::string> inputs = operands({if_true, if_false}, &to.coded);
    inputs.insert(inputs.begin(), node.inputs[0]);
    replace(node, "com.microsoft.QLinearWhere", inputs, &to);
  }

  void fuse_unary(const Node& node) {
    const Coded x = input(node, 0);
    const Sink to = sink(node, false);
    if (node.op == "Softmax") {
      // The kernel resolves shares to 2^-31.
      require(std::abs(to.coded.scales[0]) >= 0x1p-24, "its output's scale is under 2^-24");
    } else {
      require_one_type(x, to);
      require(x.scales[0] > 0 && to.coded.scales[0] > 0, "a scale is negative");
    }
    Attributes kept = node.attributes;
    if (node.op == "Softmax") kept["opset"] = int64_t{node.opset};
    replace(node, "com.microsoft.QLinear" + node.op, operands({x}, &to.coded), &to, kept);
  }

  void fuse_table(const Node& node, const Activation& activation, const Sink& to) {
    const Coded x = input(node, 0);
    if (activation.kind == ActivationKind::kIdentity && x.same_coding(to.coded)) {
      replace(node, "Identity", {x.levels}, &to);
      return;
    }
    replace(node, "swath.QLinearActivation", operands({x}, &to.coded), &to,
            {{"activation", activation}},
            "DequantizeLinear" + (is_quantize(node) ? "" : "+" + node.op) + "+QuantizeLinear");
  }

  // f(dequantize(x)) is dequantize(f(x)) if f only picks elements.
  void move_levels(const Node& node) {
    const Coded x = input(node, 0);
    NodeReader attributes = reader(node);
    Node moved = node;
    moved.name = display_name(node);
    moved.inputs[0] = x.levels;
    if (node.op.ends_with("MaxPool")) {
      require(x.scales[0] > 0, "its input's scale is negative");
      require(!attributes.has_output(1), "it gives indices");
    } else if (node.op == "Resize") {
      require(attributes.string("mode", "nearest") == "nearest" &&
                  attributes.string("coordinate_transformation_mode", "") != "tf_crop_and_resize",
              "it interpolates");
    } else if (node.op == "Pad") {
      require(node.opset >= 11, "its opset is before 11");
      moved.set_input(2, padding_level(node, x));
    }
    for (std::string& output : moved.outputs) {
      if (!output.empty()) output = matcher_.unused_name(output + "/levels");
    }
    nodes_.push_back(moved);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      emit({"",
            "DequantizeLinear",
            10,
            {moved.outputs[i], x.scale, x.zero_point},
            {node.outputs[i]}});
    }
  }

  std::string padding_level(const Node& node, const Coded& x) {
    const std::string& value = node.input(2);
    if (dequantizers_.contains(value) && input(node, 2).same_coding(x))
      return input(node, 2).levels;
    require(value.empty() || (constant(value) != nullptr && numbers_in(value) == std::vector{0.0}),
            "it pads with a number other than zero");
    return x.zero_point;
  }

  Graph& graph_;
  Matcher matcher_;
  // Those seen so far, by the name of their float output.
  std::unordered_map<std::string, Node> dequantizers_;
  std::unordered_map<std::string, DType> types_;
  std::unordered_set<const Node*> absorbed_;
  std::vector<Node> nodes_;
};

}  // namespace

void fuse_quantized(const Environment& environment, Graph& graph) {
  if (std::ranges::none_of(graph.nodes, is_dequantize)) return;
  stack_quantized_phases(environment, graph);
  Rewriter(environment, graph).run();
}

std::vector<std::string> find_float_fallbacks(const Environment& environment, Graph graph) {
  fold_quantized_constants(environment, graph);
  prune(graph);
  stack_quantized_phases(environment, graph);
  const auto reasons = Rewriter(environment, graph).run();
  if (reasons.empty()) return {};
  for (const auto pass : {fold_constants, tabulate_quantized}) {
    prune(graph);
    pass(environment, graph);
  }
  prune(graph);
  std::vector<std::string> fallbacks;
  for (const Node& node : graph.nodes) {
    const auto reason = reasons.find(node.outputs[0]);
    if (reason == reasons.end() || node.op == "swath.QLinearTable") continue;
    fallbacks.push_back(text(display_name(node), " (", node.op, "): ", reason->second));
  }
  return fallbacks;
}

}  // namespace swath::graph
