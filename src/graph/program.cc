#include "graph/program.h"

#include <chrono>

#include "base/views.h"
#include "graph/step.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

using Clock = std::chrono::steady_clock;

Tensor moved_to(const TensorView& layout, void* base, int64_t offset) {
  // A view of nothing may point anywhere.
  std::byte* data = static_cast<std::byte*>(base) + (layout.elements() > 0 ? offset : 0);
  return {MutableView(data, layout.info(), layout.strides()), nullptr};
}

LayerProfile describe_action(const Plan::Action& action, std::span<const Value> values) {
  const Step& step = *action.step;
  LayerProfile layer{
      .name = step.name, .op = step.op, .kernel = action.kernel, .flops = action.flops};
  if (step.has_output(0)) layer.output = values[step.outputs[0]].tensor.info();
  for (const std::vector<int>* operands : {&step.inputs, &step.outputs}) {
    for (const int value : *operands) {
      if (value >= 0) layer.bytes += static_cast<double>(values[value].tensor.info().bytes());
    }
  }
  return layer;
}

void require_not_cancelled(const RunOptions& options) {
  require(!options.cancelled || !options.cancelled(), "the run was cancelled");
}

}  // namespace

Program::Program(Environment environment, const Graph& graph)
    : environment_(std::move(environment)) {
  std::unordered_map<std::string_view, int> indices;
  const auto index_of = [&](const std::string& name) {
    const auto [entry, is_new] = indices.emplace(name, indices.size());
    if (is_new) {
      const auto constant = graph.constants.find(name);
      code_.is_constant.push_back(constant != graph.constants.end());
      code_.values.push_back(code_.is_constant.back() ? constant->second : Value());
    }
    return entry->second;
  };
  for (const ValueInfo& input : graph.inputs) index_of(input.name);
  code_.inputs = static_cast<int>(graph.inputs.size());
  for (const Node& node : graph.nodes) {
    code_.steps.push_back(make_step(environment_, node, graph.constants, index_of));
  }
  for (const ValueInfo& output : graph.outputs) code_.outputs.push_back(index_of(output.name));
}

void Program::run(Source source, Sink sink, const RunOptions& options,
                  std::vector<LayerProfile>* profile) const {
  require_not_cancelled(options);
  // A run that fails drops its workspace, and with it whatever state that was left in.
  std::unique_ptr<Workspace> workspace = take_workspace();
  read_inputs(source, *workspace);
  set_up(options, *workspace);
  execute(options, *workspace, profile);
  sink(workspace->outputs);

  for (const int value : workspace->plan->late_values) workspace->values[value] = {};
  std::fill_n(workspace->values.begin(), code_.inputs, Value());
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

std::unique_ptr<Program::Workspace> Program::take_workspace() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Workspace> workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }
  auto workspace = std::make_unique<Workspace>();
  workspace->inputs.resize(code_.inputs);
  workspace->dense_inputs.resize(code_.inputs);
  workspace->signature.resize(code_.inputs);
  return workspace;
}

// Plans are made for dense inputs, so the answer does not depend on the caller's strides.
void Program::read_inputs(Source source, Workspace& workspace) const {
  for (int i = 0; i < code_.inputs; ++i) {
    Value& input = workspace.inputs[i] = source(i);
    const TensorInfo info = input.tensor.info();
    workspace.signature[i] = input.sequence ? std::nullopt : std::optional(info);
    if (input.tensor.is_dense()) {
      input.tensor = reshaped(input.tensor, info.shape);
    } else {
      const MutableView dense(workspace.dense_inputs[i].at_least(info.bytes()), info);
      ops::copy(environment_.context, input.tensor, dense);
      input.tensor = Tensor(dense, nullptr);
    }
  }
}

void Program::set_up(const RunOptions& options, Workspace& workspace) const {
  const std::shared_ptr<const Plan> plan = plans_.get(workspace.signature, [&] {
    return std::make_shared<const Plan>(
        make_plan(environment_, options, code_, workspace.signature));
  });
  std::vector<Value>& values = workspace.values;
  if (plan != workspace.plan) {
    workspace.plan = plan;
    values = plan->values;
    workspace.outputs.clear();
    for (const int value : code_.outputs) workspace.outputs.push_back(&values[value]);
    std::byte* arena = workspace.arena.at_least(plan->arena_bytes);
    for (const Plan::Home& home : plan->in_arena) {
      values[home.value].tensor = moved_to(values[home.value].tensor, arena, home.offset);
    }
  }
  std::move(workspace.inputs.begin(), workspace.inputs.end(), values.begin());
  for (const Plan::Home& home : plan->in_inputs) {
    values[home.value].tensor =
        moved_to(values[home.value].tensor, values[home.input].tensor.data(), home.offset);
  }
}

void Program::execute(const RunOptions& options, Workspace& workspace,
                      std::vector<LayerProfile>* profile) const {
  const auto now = [&] { return profile != nullptr ? Clock::now() : Clock::time_point(); };
  const auto seconds = [](Clock::duration time) {
    return std::chrono::duration<double>(time).count();
  };
  const Clock::time_point began = now();
  for (const Plan::Action& action : workspace.plan->actions) {
    require_not_cancelled(options);
    const Clock::time_point start = now();
    if (action.runner) {
      run_step(environment_.context, *action.step, action.runner, workspace.values);
    } else {
      evaluate_step(environment_, options, *action.step, workspace.values);
    }
    if (profile != nullptr) {
      const Clock::time_point end = now();
      LayerProfile& layer = profile->emplace_back(describe_action(action, workspace.values));
      layer.start = seconds(start - began);
      layer.seconds = seconds(end - start);
    }
    for (const int value : action.finished) workspace.values[value] = {};
  }
}

}  // namespace swath::graph
