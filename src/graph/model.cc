#include <new>
#include <unordered_set>

#include "cpu/float_mode.h"
#include "graph/any_value.h"
#include "graph/compile.h"
#include "graph/declared.h"
#include "graph/expansions/expand.h"
#include "graph/precision.h"
#include "graph/profiler.h"
#include "graph/session.h"
#include "graph/steps/step.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using graph::find_named;
using graph::has_named;
using graph::listed;
using graph::Value;

// What one model packs must not change the builder, from which others may be made.
graph::Graph with_own_constants(graph::Graph graph) {
  for (auto& [name, constant] : graph.constants) constant = constant.tensor();
  return graph;
}

// The graph compiled for one choice of inputs and outputs.
struct Variant {
  std::vector<ValueInfo> inputs, outputs;
  std::shared_ptr<const graph::Program> program;
};

}  // namespace

class Model::State {
 public:
  using NameAt = FunctionRef<std::string_view(size_t)>;
  using Deliver = FunctionRef<void(size_t, const TensorView&)>;
  // In `run_any` these take the place of the inputs' views, and of `Deliver`.
  struct AnyCall {
    AnyValues inputs, outputs;
  };

  State(graph::Environment environment, graph::Graph graph)
      : environment_(std::move(environment)), graph_(std::move(graph)) {
    const FloatMode mode(Denormals::kKeep);
    environment_.backend = graph::backend_of(environment_.options);
    require(!graph_.outputs.empty(), "the model has no outputs");
    const ModelLimits& limits = environment_.options.limits;
    require(limits.run_bytes > 0 && limits.run_seconds > 0, "a run's limits are ", limits.run_bytes,
            " bytes and ", limits.run_seconds, " seconds; both must be positive");
    graph::arrange(graph_);
    graph::adopt_constant_nodes(graph_);
    graph::expand_nodes(environment_, graph_);
    standard_ = make_variant({}, graph_.outputs);
  }

  const Context& context() const { return environment_.context; }
  const Device& device() const { return environment_.options.device; }
  const Variant& standard() const { return standard_; }
  const std::map<std::string, std::string>& metadata() const { return graph_.metadata; }
  Precision precision() const { return graph::granted_precision(context(), environment_.options); }

  Session session(const SessionOptions& options) const {
    return Session(std::make_unique<Session::State>(environment_, graph_, standard_.program,
                                                    standard_.inputs, standard_.outputs, options));
  }

  // Hands over the `count` tensors that `name_at` names. Some may be put straight into `kept`.
  void run(const Inputs& inputs, size_t count, NameAt name_at, Deliver deliver,
           const graph::Run& call, AnyCall* any = nullptr, Outputs* kept = nullptr) const try {
    check_inputs(inputs, any);
    const std::shared_ptr<const Variant> special = special_variant(inputs, count, name_at);
    const Variant& variant = special ? *special : standard_;
    const auto keep = [&](int output, const TensorInfo& info) -> void* {
      const std::string& name = variant.outputs[output].name;
      for (size_t i = 0; kept != nullptr && i < count; ++i) {
        if (name_at(i) == name) return ((*kept)[name] = Tensor(info)).data();
      }
      return nullptr;
    };
    const FunctionRef<void*(int, const TensorInfo&)> allocate = keep;
    variant.program->run_model(
        [&](int i) -> Value {
          const std::string& name = variant.inputs[i].name;
          if (any != nullptr) return graph::to_value(any->inputs.at(name));
          return graph::borrowed(find_named(inputs, name, i)->view);
        },
        [&](std::span<const Value* const> values) {
          for (size_t i = 0; i < count; ++i) {
            const Value& value =
                *values[find_named(variant.outputs, name_at(i), i) - variant.outputs.begin()];
            if (any != nullptr) {
              any->outputs[text(name_at(i))] = graph::to_any_value(context(), value);
              continue;
            }
            require(!value.sequence, "'", name_at(i),
                    "' is a sequence or an empty optional, and only tensors are returned");
            deliver(i, value.tensor);
          }
        },
        call, {.allocate = &allocate});
  } catch (const std::bad_alloc&) {
    fail("out of memory while running the model");
  }

  void run_on_device(const DeviceTensors& inputs, DeviceTensors& outputs,
                     const graph::Run& call) const try {
    require(!device().is_cpu(), "run_on_device: the model's device is the CPU");
    std::vector<Named<TensorView>> forms;
    for (const auto& [name, tensor] : inputs) {
      graph::require_dense_on(device(), name, tensor);
      require(has_named(standard_.inputs, name), "the model has no input '", name, "'. It expects ",
              listed(standard_.inputs));
      forms.push_back({name, graph::placeholder(tensor.info())});
    }
    check_inputs(forms);
    for (const auto& [name, tensor] : outputs) {
      graph::require_dense_on(device(), name, tensor);
      require(has_named(standard_.outputs, name), "the model has no output '", name,
              "'. Its outputs are ", listed(standard_.outputs));
    }
    const auto input = [&](int i) -> auto& { return inputs.at(standard_.inputs[i].name); };
    const auto output = [&](int i, const TensorInfo& info) -> const DeviceTensor& {
      const std::string& name = standard_.outputs[i].name;
      const DeviceTensor& tensor = outputs.try_emplace(name, device(), info).first->second;
      require(tensor.info() == info, "output '", name, "' is ", tensor.info(), "; it must be ",
              info);
      return tensor;
    };
    const graph::DeviceCall on_device{input, output};
    standard_.program->run_model(
        [&](int i) -> Value { return graph::placeholder(input(i).info()); },
        [&](std::span<const Value* const> values) {
          for (int i = 0; i < std::ssize(values); ++i) {
            require(!values[i]->sequence, "'", standard_.outputs[i].name,
                    "' is a sequence or an empty optional, and only tensors stay on a device");
            output(i, values[i]->tensor.info()).write(values[i]->tensor);
          }
        },
        call, {.on_device = &on_device});
  } catch (const std::bad_alloc&) {
    fail("out of memory while running the model");
  }

 private:
  // The names of the inputs that are fed, and of the outputs.
  using Choice = std::pair<std::set<std::string>, std::set<std::string>>;

  void check_inputs(const Inputs& inputs, const AnyCall* any = nullptr) const {
    for (const Named<TensorView>& input : inputs) {
      const auto declared = find_named(graph_.inputs, input.name);
      if (declared == graph_.inputs.end()) {
        fail("the model has no input '", input.name, "'. It expects ", listed(standard_.inputs));
      }
      require(&*find_named(inputs, input.name) == &input, "input '", input.name,
              "' is given twice");
      const auto check = [&](const TensorView& view) {
        graph::check_input(view, *declared, environment_.options.limits);
      };
      if (any != nullptr) {
        graph::check_any_input(any->inputs.at(declared->name), *declared, check);
      } else {
        require(!declared->is_sequence, "input '", input.name,
                "' is a sequence, and this call takes only tensors");
        check(input.view);
      }
    }
    for (const ValueInfo& needed : standard_.inputs) {
      if (has_named(inputs, needed.name)) continue;
      fail("input '", needed.name, "' is missing. The model expects ", listed(standard_.inputs));
    }
  }

  // Fusion removes tensors and folding bakes initializers in, so asking for an inner tensor or
  // feeding an initializer needs the graph compiled again.
  std::shared_ptr<const Variant> special_variant(const Inputs& inputs, size_t count,
                                                 NameAt name_at) const {
    bool is_standard = inputs.size() == standard_.inputs.size();
    for (size_t i = 0; i < count; ++i) is_standard &= has_named(standard_.outputs, name_at(i), i);
    if (is_standard) return nullptr;

    Choice choice;
    for (const Named<TensorView>& input : inputs) choice.first.emplace(input.name);
    for (size_t i = 0; i < count; ++i) choice.second.emplace(name_at(i));
    return variants_.get(choice, [&] {
      // It outlives the call, so what its passes compute must not depend on this caller's mode.
      const FloatMode mode(Denormals::kKeep);
      return std::make_shared<const Variant>(make_variant(choice.first, tensors(choice.second)));
    });
  }

  std::vector<ValueInfo> tensors(const std::set<std::string>& names) const {
    std::unordered_set<std::string_view> produced;
    for (const graph::Node& node : graph_.nodes) {
      produced.insert(node.outputs.begin(), node.outputs.end());
    }
    std::vector<ValueInfo> values;
    for (const std::string& name : names) {
      if (name.empty() || !(produced.contains(name) || graph_.constants.contains(name) ||
                            has_named(graph_.inputs, name))) {
        fail("the model has no tensor '", name, "'. Its outputs are ", listed(graph_.outputs));
      }
      values.push_back({name});
    }
    return values;
  }

  Variant make_variant(const std::set<std::string>& fed, std::vector<ValueInfo> outputs) const {
    graph::Graph graph = graph_;
    for (const std::string& name : fed) graph.constants.erase(name);
    std::erase_if(graph.inputs, [&](auto& input) { return graph.constants.contains(input.name); });
    graph.outputs = std::move(outputs);
    graph::prune(graph);

    std::string problems;
    for (const std::string& problem : find_problems(environment_, graph)) {
      problems += "\n  " + problem;
    }
    require(problems.empty(), "the model cannot run:", problems);
    return {graph.inputs, graph.outputs, compile(environment_, std::move(graph))};
  }

  graph::Environment environment_;
  graph::Graph graph_;
  Variant standard_;
  // They share weights, but each has plans and arenas of its own.
  ShapeCache<Choice, Variant, 4> variants_;
};

Model::Model(const Context& context, graph::Graph graph, const ModelOptions& options)
    : state_(
          std::make_shared<const State>(graph::Environment{context, options}, std::move(graph))) {}

Model::Model(const Context& context, const GraphBuilder& graph, const ModelOptions& options)
    : Model(context, with_own_constants(*graph.graph_), options) {}

const std::vector<ValueInfo>& Model::inputs() const { return state_->standard().inputs; }
const std::vector<ValueInfo>& Model::outputs() const { return state_->standard().outputs; }
Precision Model::precision() const { return state_->precision(); }
const Device& Model::device() const { return state_->device(); }
const std::map<std::string, std::string>& Model::metadata() const { return state_->metadata(); }

Model::Outputs Model::run(Inputs inputs, const std::vector<std::string>& outputs,
                          const RunOptions& options) const {
  const auto name_at = [&](size_t i) -> const std::string& {
    return outputs.empty() ? this->outputs()[i].name : outputs[i];
  };
  Outputs results;
  state_->run(
      inputs, outputs.empty() ? this->outputs().size() : outputs.size(), name_at,
      [&](size_t i, const TensorView& result) {
        if (results.contains(name_at(i))) return;
        results[name_at(i)] = graph::owned_copy(state_->context(), result);
      },
      {options}, nullptr, &results);
  return results;
}

void Model::run(Inputs inputs, NamedViews<MutableView> outputs, const RunOptions& options) const {
  for (const Named<MutableView>& output : outputs) {
    for (const Named<TensorView>& input : inputs)
      require_apart(output.name, input.view, output.view);
  }
  state_->run(
      inputs, outputs.size(), [&](size_t i) { return outputs[i].name; },
      [&](size_t i, const TensorView& result) {
        require_output(outputs[i].name, outputs[i].view, result.info());
        ops::copy(state_->context(), result, outputs[i].view);
      },
      {options});
}

Model::AnyValues Model::run_any(AnyValues inputs, const std::vector<std::string>& outputs,
                                const RunOptions& options) const {
  State::AnyCall call{std::move(inputs), {}};
  for (const ValueInfo& input : this->inputs()) {
    if (input.is_optional) call.inputs.try_emplace(input.name);
  }
  std::vector<Named<TensorView>> names;
  for (const auto& [name, value] : call.inputs) names.push_back({name, {}});
  state_->run(
      names, outputs.empty() ? this->outputs().size() : outputs.size(),
      [&](size_t i) -> auto& { return outputs.empty() ? this->outputs()[i].name : outputs[i]; },
      [](size_t, const TensorView&) {}, {options}, &call);
  return std::move(call.outputs);
}

void Model::run_on_device(const DeviceTensors& inputs, DeviceTensors& outputs,
                          const RunOptions& options) const {
  state_->run_on_device(inputs, outputs, {options});
}

std::vector<LayerProfile> Model::profile(Inputs inputs, const RunOptions& options) const {
  graph::Profiler profiler(device());
  state_->run(
      inputs, 0, [](size_t) { return std::string_view(); }, [](size_t, const TensorView&) {},
      {options, &profiler});
  return profiler.layers();
}

Session Model::session(const SessionOptions& options) const { return state_->session(options); }

}  // namespace swath
