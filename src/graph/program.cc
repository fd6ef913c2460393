#include "graph/program.h"

#include "base/run_budget.h"
#include "base/views.h"
#include "graph/profiler.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

Tensor moved_to(const TensorView& layout, void* base, int64_t offset) {
  // A view of nothing may point anywhere.
  std::byte* data = static_cast<std::byte*>(base) + (layout.elements() > 0 ? offset : 0);
  return {MutableView(data, layout.info(), layout.strides()), nullptr};
}

void require_leave_to_go_on(const Run& run) {
  require(!run.options.cancelled || !run.options.cancelled(), "the run was cancelled");
  if (const RunBudget* budget = RunBudget::timed()) budget->require_time_left();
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
      code_.values.push_back(code_.is_constant.back() ? constant->second.tensor() : Value());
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

void Program::run(Source source, Inputs inputs, Sink sink, const Run& run) const {
  require_leave_to_go_on(run);
  // A run that fails drops its workspace, and with it whatever state that was left in.
  std::unique_ptr<Workspace> workspace = take_workspace();
  for (int i = 0; i < code_.inputs; ++i) {
    Tensor& input = (workspace->inputs[i] = source(i)).tensor;
    if (inputs == Inputs::kAsTheyAre) continue;
    if (input.is_dense()) {
      input = reshaped(input, input.shape());
      continue;
    }
    RunBudget::take(input.info().bytes());
    const MutableView dense(workspace->dense_inputs[i].at_least(input.info().bytes()),
                            input.info());
    ops::copy(environment_.context, input, dense);
    input = Tensor(dense, nullptr);
  }
  run_code(code_, plans_, *workspace, sink, run);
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
  return workspace;
}

template <class Plans>
void Program::run_code(const Code& code, const Plans& plans, Workspace& workspace, Sink sink,
                       const Run& run) const {
  workspace.signature.clear();
  for (const auto& [tensor, sequence] : workspace.inputs) {
    workspace.signature.push_back(
        sequence ? std::nullopt : std::optional(InputLayout{tensor.info(), tensor.strides()}));
  }
  const std::shared_ptr<const Plan> plan = plans.get(workspace.signature, [&] {
    return std::make_shared<const Plan>(make_plan(environment_, run, code, workspace.signature));
  });
  const RunBudget::Receipt arena = RunBudget::take(plan->arena_bytes);
  set_up(plan, workspace);
  for (const Plan::Action& action : plan->actions) execute(action, workspace.values, run);

  if (plan->rest) {
    if (!workspace.next) workspace.next = std::make_unique<Workspace>();
    workspace.next->inputs.clear();
    for (const Value* value : workspace.outputs) workspace.next->inputs.push_back(*value);
    run_code(plan->rest->code, plan->rest->plans, *workspace.next, sink, run);
  } else {
    sink(workspace.outputs);
  }
  for (const int value : plan->unplanned_values) workspace.values[value] = {};
  std::fill_n(workspace.values.begin(), code.inputs, Value());
  RunBudget::give_back(arena);
}

void Program::set_up(const std::shared_ptr<const Plan>& plan, Workspace& workspace) {
  std::vector<Value>& values = workspace.values;
  if (plan != workspace.plan) {
    workspace.plan = plan;
    values = plan->values;
    workspace.outputs.clear();
    for (const int value : plan->outputs) workspace.outputs.push_back(&values[value]);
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

void Program::execute(const Plan::Action& action, std::span<Value> values, const Run& run) const {
  require_leave_to_go_on(run);
  const Operands operands(environment_.context, action.step, values);
  if (run.profiler != nullptr) run.profiler->begin(action);
  if (action.lowered.run) {
    as_step(action.step, [&] { action.lowered.run(operands); });
  } else {
    evaluate_step(environment_, run, action.step, values);
  }
  if (run.profiler != nullptr) run.profiler->end(action, operands);
  for (const int value : action.finished) values[value] = {};
}

}  // namespace swath::graph
