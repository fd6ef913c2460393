#include "graph/dry_run.h"

#include <limits>

#include "base/views.h"
#include "graph/compile.h"
#include "graph/nodes/registry.h"
#include "graph/program.h"
#include "graph/sketch.h"
#include "swath/elementwise.h"

namespace swath::graph {
namespace {

class DryRun {
 public:
  using Doubt = Sketch::Doubt;
  using Contents = Sketch::Contents;
  using Sketches = std::vector<Sketch>;

  // `arguments` are for the graph's inputs. A subgraph finds its captures in `outer`.
  DryRun(const Environment& environment, const Graph& graph, const Sketches& arguments,
         const DryRun* outer = nullptr)
      : environment_(environment), outer_(outer) {
    for (const auto& [name, value] : graph.unsupported) values_[name];
    for (const auto& [name, constant] : graph.constants) {
      values_[name] = {constant.tensor(), Doubt::kNone, Contents::kExact};
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      values_[graph.inputs[i].name] = i < arguments.size() ? arguments[i] : Sketch();
    }
    for (const Node& node : graph.nodes) {
      Sketches results = follow(node);
      results.resize(node.outputs.size());
      for (size_t i = 0; i < results.size(); ++i) {
        if (!node.outputs[i].empty()) values_[node.outputs[i]] = std::move(results[i]);
      }
    }
    for (const ValueInfo& output : graph.outputs) outputs_.push_back(find(output.name));
  }

  const Sketches& outputs() const { return outputs_; }
  const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  Sketch find(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    return outer_ != nullptr ? outer_->find(name) : Sketch();
  }

  Sketches follow(const Node& node) {
    try {
      NodeReader reader(environment_, node, nullptr);
      make_binder(reader);
    } catch (const Error&) {
      return {};  // `find_problems` lists it
    }
    Sketches inputs;
    for (const std::string& name : node.inputs) inputs.push_back(find(name));
    try {
      if (node.op == "If") return follow_if(node, inputs);
      if (node.op == "Loop") return follow_loop(node, inputs);
      if (node.op == "Scan") return node.opset < 9 ? Sketches() : follow_scan(node, inputs);
      if (node.op == "SequenceMap") {
        return Sketches(node.outputs.size(), {Sequence(), Doubt::kRank, Contents::kGuessed});
      }
      return sketch_outputs(environment_, node, inputs);
    } catch (const Error& error) {
      refusals_.emplace_back(error.what());
      return {};
    }
  }

  static const Graph& subgraph(const Node& node, const char* name) {
    return *std::get<std::shared_ptr<const Graph>>(node.attributes.at(name));
  }

  // A condition or a count, if it is the same in every run.
  std::optional<int64_t> exact_number(const Sketch& sketch) const {
    const Tensor& tensor = sketch.value.tensor;
    if (sketch.contents != Contents::kExact || sketch.value.sequence || tensor.elements() != 1) {
      return std::nullopt;
    }
    return *cast(environment_.context, tensor, DType::kInt64).data<int64_t>();
  }

  static Sketch doubted(Sketch sketch, Doubt doubt) {
    sketch.doubt = std::max(sketch.doubt, sketch.value.sequence ? Doubt::kRank : doubt);
    sketch.contents = sketch.value.sequence ? Contents::kGuessed : Contents::kUnknown;
    return sketch;
  }

  static Sketch either(const Sketch& first, const Sketch& second) {
    if (first.value.sequence && second.value.sequence) return doubted(first, second.doubt);
    const Tensor &a = first.value.tensor, &b = second.value.tensor;
    if (first.value.sequence || second.value.sequence || a.dtype() != b.dtype()) return {};
    const Doubt apart = a.rank() != b.rank()     ? Doubt::kRank
                        : a.shape() != b.shape() ? Doubt::kLengths
                                                 : Doubt::kNone;
    return doubted(first, std::max(apart, second.doubt));
  }

  void adopt_refusals(const DryRun& inner) {
    refusals_.insert(refusals_.end(), inner.refusals_.begin(), inner.refusals_.end());
  }

  // A branch that cannot run is no problem while the other may be taken.
  Sketches follow_if(const Node& node, const Sketches& inputs) {
    const auto branch = [&](bool condition) {
      return DryRun(environment_, subgraph(node, condition ? "then_branch" : "else_branch"), {},
                    this);
    };
    if (const auto condition = inputs.empty() ? std::nullopt : exact_number(inputs[0])) {
      const DryRun taken = branch(*condition != 0);
      adopt_refusals(taken);
      return taken.outputs_;
    }
    const DryRun if_true = branch(true), if_false = branch(false);
    if (if_true.refusals_.empty() != if_false.refusals_.empty()) {
      return (if_true.refusals_.empty() ? if_true : if_false).outputs_;
    }
    adopt_refusals(if_true);
    adopt_refusals(if_false);
    Sketches results;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      results.push_back(either(if_true.outputs_[i], if_false.outputs_[i]));
    }
    return results;
  }

  // Follows one trip, which tells the types of the results. The body's outputs are those for the
  // arguments from `first_carried` to `end_carried`, and then those that pile up.
  Sketches follow_trip(const Graph& body, Sketches arguments, size_t first_carried,
                       size_t end_carried, bool is_sure_to_run) {
    for (Sketch& argument : arguments) argument = doubted(argument, Doubt::kLengths);
    const DryRun trip(environment_, body, arguments, this);
    if (is_sure_to_run) adopt_refusals(trip);
    Sketches results;
    for (Sketch result : trip.outputs_) {
      const Tensor& part = result.value.tensor;
      if (const size_t at = first_carried + results.size(); at < end_carried) {
        result = either(result, arguments[at]);
      } else if (result.doubt != Doubt::kType && part.rank() < kMaxRank) {
        result.value = unsqueezed(part, 0);
      }
      results.push_back(doubted(result, Doubt::kRank));
    }
    return results;
  }

  Sketches follow_loop(const Node& node, Sketches inputs) {
    const auto allows_a_trip = [&](size_t i) {
      return i >= inputs.size() || node.inputs[i].empty() || exact_number(inputs[i]) > 0;
    };
    const bool is_sure_to_run = allows_a_trip(0) && allows_a_trip(1);
    const Graph& body = subgraph(node, "body");
    inputs.resize(body.inputs.size());
    for (const int i : {0, 1}) {
      const DType dtype = i == 0 ? DType::kInt64 : DType::kBool;
      inputs[i] = {uniform_tensor({dtype, loop_control_shape(body.inputs[i])}), Doubt::kNone};
    }
    Sketches results = follow_trip(body, inputs, 1, inputs.size(), is_sure_to_run);
    results.erase(results.begin());  // the condition
    return results;
  }

  Sketches follow_scan(const Node& node, Sketches inputs) {
    NodeReader attributes(environment_, node, nullptr);
    const size_t states = inputs.size() - attributes.integer("num_scan_inputs");
    std::vector<int64_t> axes = attributes.integers("scan_input_axes");
    axes.resize(inputs.size() - states);
    bool is_sure_to_run = false;
    for (size_t i = 0; i < axes.size(); ++i) {
      Sketch& input = inputs[states + i];
      const TensorInfo x = input.value.tensor.info();
      if (input.value.sequence || input.doubt == Doubt::kType || axes[i] < -x.shape.rank() ||
          axes[i] >= x.shape.rank()) {
        return {};
      }
      const int axis = normalize_axis("scan", axes[i], x.shape.rank());
      is_sure_to_run |= input.doubt == Doubt::kNone && x.shape[axis] > 0;
      input.value = uniform_tensor({x.dtype, without_axis(x.shape, axis)});
    }
    return follow_trip(subgraph(node, "body"), inputs, 0, states, is_sure_to_run);
  }

  const Environment& environment_;
  const DryRun* outer_;
  std::unordered_map<std::string, Sketch> values_;
  Sketches outputs_;
  std::vector<std::string> refusals_;
};

// Passes leave out many large tensors, such as attention's scores, so their size proves nothing.
Environment without_size_limit(Environment environment) {
  environment.options.limits.tensor_bytes = std::numeric_limits<int64_t>::max();
  return environment;
}

// Guesses a batch of one, and other lengths that a network can halve many times. `named` keeps the
// guess for each dimension that has a name.
Sketch declared_sketch(const ValueInfo& input, std::map<std::string, int64_t>& named) {
  constexpr int64_t kLength = 64;
  if (!input.dtype || input.is_sequence || input.is_optional) return {};
  if (!input.shape) return {uniform_tensor({*input.dtype, {1, 1, 1, 1}}), Sketch::Doubt::kRank};
  Shape shape;
  Sketch::Doubt doubt = Sketch::Doubt::kNone;
  for (const auto& [size, name] : *input.shape) {
    int64_t guess = shape.rank() == 0 ? 1 : kLength;
    if (!name.empty()) guess = named.emplace(name, guess).first->second;
    if (size < 0) doubt = Sketch::Doubt::kLengths;
    shape.push_back(size < 0 ? guess : size);
  }
  return {uniform_tensor({*input.dtype, shape}), doubt};
}

}  // namespace

Shape loop_control_shape(const ValueInfo& declared) {
  return declared.shape && declared.shape->size() == 1 ? Shape{1} : Shape();
}

std::vector<std::string> foresee_refusals(const Environment& environment, const Graph& graph) {
  std::vector<std::string> refusals;
  std::vector<Sketch> arguments;
  std::map<std::string, int64_t> named;
  for (const ValueInfo& input : graph.inputs) {
    Sketch& argument = arguments.emplace_back();
    if (const auto constant = graph.constants.find(input.name); constant != graph.constants.end()) {
      argument = {constant->second.tensor(), Sketch::Doubt::kNone, Sketch::Contents::kExact};
    } else if (input.shape && std::ssize(*input.shape) > kMaxRank) {
      refusals.push_back(text("input '", input.name, "' has ", input.shape->size(),
                              " axes; the limit is ", kMaxRank));
    } else if (const auto declared = attempt([&] { return declared_sketch(input, named); })) {
      argument = declared.value();
    }
  }
  const Environment unlimited = without_size_limit(environment);
  const DryRun run(unlimited, graph, arguments);
  refusals.insert(refusals.end(), run.refusals().begin(), run.refusals().end());
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const ValueInfo& declared = graph.outputs[i];
    const Sketch& output = run.outputs()[i];
    if (output.value.sequence && output.doubt != Sketch::Doubt::kType && !declared.is_sequence &&
        !declared.is_optional) {
      refusals.push_back(text("'", declared.name, "' is a sequence, but is not declared as one"));
    }
  }
  return refusals;
}

std::vector<StepPlace> foresee_places(Environment environment, Graph graph) {
  environment.backend = backend_of(environment.options);
  adopt_constant_nodes(graph);
  std::erase_if(graph.inputs, [&](auto& input) { return graph.constants.contains(input.name); });
  Signature signature;
  std::map<std::string, int64_t> named;
  const auto places = attempt([&] {
    for (const ValueInfo& input : graph.inputs) {
      const Sketch sketch = declared_sketch(input, named);
      if (sketch.doubt == Sketch::Doubt::kType) return std::vector<StepPlace>();
      const TensorInfo& info = sketch.value.tensor.info();
      signature.emplace_back(InputLayout{info, dense_strides(info.shape)});
    }
    return place_steps(environment, compile(environment, std::move(graph))->code(), signature);
  });
  return places ? places.value() : std::vector<StepPlace>();
}

std::vector<std::optional<TensorInfo>> foresee_outputs(const Environment& environment,
                                                       const Graph& graph,
                                                       std::span<const Value> arguments,
                                                       std::span<const Value> captures) {
  std::vector<Sketch> inputs;
  for (const Value& value : arguments) {
    inputs.push_back({value, Sketch::Doubt::kNone,
                      value.sequence ? Sketch::Contents::kExact : Sketch::Contents::kUnknown});
  }
  for (const Value& value : captures) {
    inputs.push_back({value, Sketch::Doubt::kNone, Sketch::Contents::kExact});
  }
  const Environment unlimited = without_size_limit(environment);
  const DryRun run(unlimited, graph, inputs);
  std::vector<std::optional<TensorInfo>> infos;
  for (const Sketch& output : run.outputs()) {
    std::optional<TensorInfo>& info = infos.emplace_back();
    if (output.value.sequence || output.doubt == Sketch::Doubt::kType) continue;
    info = output.value.tensor.info();
    if (output.doubt != Sketch::Doubt::kNone) info->shape = Dims::filled(info->shape.rank(), 0);
  }
  return infos;
}

}  // namespace swath::graph
