// Gives a quantized ConvTranspose an integer form. It becomes a Conv with channels for each phase
// (see ops/conv/phases.h), and after its output is quantized, a DepthToSpace and a Slice.
#include "graph/nodes/products.h"
#include "graph/passes/quantized.h"
#include "ops/conv/phases.h"
#include "ops/quantized/coding.h"

namespace swath::graph {
namespace {

class PhaseStacker {
 public:
  PhaseStacker(const Environment& environment, Graph& graph)
      : graph_(graph), matcher_(environment, graph) {}

  void run() && {
    for (Node& node : graph_.nodes) {
      if (matches(node, "ConvTranspose", 2)) stack(node);
    }
    std::vector<Node> nodes;
    for (const Node& node : graph_.nodes) {
      std::ranges::move(before_[&node], std::back_inserter(nodes));
      nodes.push_back(node);
      std::ranges::move(after_[&node], std::back_inserter(nodes));
    }
    graph_.nodes = std::move(nodes);
  }

 private:
  // A DequantizeLinear of constants, with one scale or one for each of `channels` along `axis`.
  const Node* dequantizer(const std::string& value, int axis, int64_t channels) const {
    const Node* node = matcher_.producer(value);
    if (node == nullptr || !is_dequantize(*node) || node->inputs.size() < 2 ||
        matcher_.reader(*node).integer("block_size", 0) != 0) {
      return nullptr;
    }
    const Constant* levels = matcher_.constant(node->inputs[0]);
    const auto suits = [&](const std::string& name) {
      const Constant* values = matcher_.constant(name);
      return values != nullptr &&
             (values->elements() == 1 || (values->shape() == Shape{channels} &&
                                          matcher_.reader(*node).integer("axis", 1) == axis));
    };
    return levels != nullptr && suits(node->inputs[1]) &&
                   (node->input(2).empty() || suits(node->input(2)))
               ? node
               : nullptr;
  }

  std::string repeated(const std::string& name, int64_t times) {
    const Tensor values = matcher_.constant(name)->tensor();
    const Tensor copies = Tensor::copy_of(broadcast_to(values, {times, values.elements()}));
    return matcher_.add_constant(name + "/phases", reshaped(copies, {copies.elements()}));
  }

  // Adds a dequantizer like `old` for other levels, which have the channels of all phases first.
  std::string dequantized(const Node& user, Node old, std::string levels, int64_t phases) {
    old.inputs[0] = std::move(levels);
    for (std::string& name : std::span(old.inputs).subspan(1)) {
      if (!name.empty() && matcher_.constant(name)->elements() > 1) name = repeated(name, phases);
    }
    if (old.attributes.contains("axis") || matcher_.constant(old.inputs[1])->elements() > 1) {
      old.attributes["axis"] = int64_t{0};
    }
    old.outputs = {matcher_.unused_name(old.outputs[0])};
    return before_[&user].emplace_back(std::move(old)).outputs[0];
  }

  // The byte that stands for a weight of zero, if all channels have the same one.
  std::optional<uint8_t> zero_level(const Node& weights) const {
    if (weights.input(2).empty()) return 0;
    const auto levels = elements_as<int64_t>(matcher_.constant(weights.input(2))->tensor());
    const bool are_equal = std::ranges::count(levels, levels[0]) == std::ssize(levels);
    return are_equal ? std::optional(static_cast<uint8_t>(levels[0])) : std::nullopt;
  }

  // The QuantizeLinear after `node`, perhaps through a Relu or a Clip. Otherwise the node itself.
  Node& last_of(Node& node) const {
    const Node* next = matcher_.sole_reader(node.outputs[0]);
    if (next != nullptr && (matches(*next, "Relu") || matches(*next, "Clip"))) {
      next = matcher_.sole_reader(next->outputs[0]);
    }
    const Constant* scale =
        next != nullptr && is_quantize(*next) ? matcher_.constant(next->input(1)) : nullptr;
    return scale != nullptr && scale->elements() == 1 ? *matcher_.producer(next->outputs[0]) : node;
  }

  void stack(Node& node) {
    const Node *x = matcher_.producer(node.inputs[0]), *w = matcher_.producer(node.inputs[1]);
    const Constant* levels = w != nullptr ? matcher_.constant(w->input(0)) : nullptr;
    if (x == nullptr || !is_dequantize(*x) || levels == nullptr || levels->rank() != 4 ||
        !ops::is_byte(levels->dtype()) || levels->elements() == 0) {
      return;
    }
    const Shape shape = levels->shape();
    const Node* bias = dequantizer(node.input(2), 0, shape[1]);
    const Constant* terms = matcher_.constant(bias != nullptr ? bias->inputs[0] : node.input(2));
    if (dequantizer(node.inputs[1], 1, shape[1]) == nullptr || !zero_level(*w) ||
        (!node.input(2).empty() && (terms == nullptr || terms->shape() != Shape{shape[1]}))) {
      return;
    }
    NodeReader reader = matcher_.reader(node);
    const auto list = [&](const char* name, int length, int64_t absent) {
      return reader.has(name) ? reader.dims(name) : Dims::filled(length, absent);
    };
    const Dims strides = list("strides", 2, 1), pads = list("pads", 4, 0);
    const Dims extra = list("output_padding", 2, 0), kernel{shape[2], shape[3]};
    const auto is_small = [&](int64_t n) { return n >= 0 && n <= kernel[0] + kernel[1]; };
    if (reader.integer("group", 1) != 1 || list("dilations", 2, 1) != Dims{1, 1} ||
        reader.string("auto_pad", "NOTSET") != "NOTSET" || reader.has("output_shape") ||
        (reader.has("kernel_shape") && reader.dims("kernel_shape") != kernel) ||
        strides.rank() != 2 || strides[0] != strides[1] || strides[0] < 1 ||
        strides[0] > std::min(kernel[0], kernel[1]) || pads.rank() != 4 || extra.rank() != 2 ||
        !std::ranges::all_of(pads, is_small) || !std::ranges::all_of(extra, is_small)) {
      return;
    }
    const int64_t stride = strides[0];
    std::vector<int64_t> reach(4), ends(2);
    for (int i = 0; i < 2; ++i) {
      reach[i] = reach[2 + i] = ceil_div(kernel[i], stride) - 1;
      const int64_t cropped = round_up(kernel[i], stride) - kernel[i] + pads[2 + i] - extra[i];
      if (cropped < 0 || extra[i] >= stride) return;
      ends[i] = cropped > 0 ? -cropped : INT64_MAX;
    }

    const Tensor stacked = ops::stack_phases(matcher_.context(), levels->tensor(), strides,
                                             zero_level(*w).value_or(0));
    node.inputs[1] = dequantized(node, *w, matcher_.add_constant(w->inputs[0] + "/phases", stacked),
                                 stride * stride);
    if (terms != nullptr) {
      const std::string all =
          repeated(bias != nullptr ? bias->inputs[0] : node.inputs[2], stride * stride);
      node.inputs[2] = bias != nullptr ? dequantized(node, *bias, all, stride * stride) : all;
    }
    Node& last = last_of(node);
    node.name = display_name(node);
    become(node, "Conv", 11, node.inputs, {{"pads", reach}});

    const std::string result = last.outputs[0], whole = matcher_.unused_name(result + "/whole");
    last.outputs[0] = matcher_.unused_name(result + "/phases");
    const auto pair = [&](int64_t first, int64_t second) {
      return matcher_.add_constant(result + "/crop", Tensor::of<int64_t>({2}, {first, second}));
    };
    after_[&last] = {
        {node.name, "DepthToSpace", 13, last.outputs, {whole}, {{"blocksize", stride}}},
        {node.name,
         "Slice",
         13,
         {whole, pair(pads[0], pads[1]), pair(ends[0], ends[1]), pair(2, 3)},
         {result}}};
  }

  Graph& graph_;
  Matcher matcher_;
  std::unordered_map<const Node*, std::vector<Node>> before_, after_;
};

}  // namespace

void stack_quantized_phases(const Environment& environment, Graph& graph) {
  if (std::ranges::any_of(graph.nodes,
                          [](const Node& node) { return node.op == "ConvTranspose"; })) {
    PhaseStacker(environment, graph).run();
    prune(graph);
  }
}

}  // namespace swath::graph
