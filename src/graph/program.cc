#include "graph/program.h"

#include "base/run_budget.h"
#include "base/views.h"
#include "cpu/float_mode.h"
#include "graph/profiler.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

// Each try at a growing plan costs several plans' time, so after a few failures they become rare.
constexpr unsigned kTriesToGrow = 4, kRunsBetweenTries = 256;

Tensor moved_to(const TensorView& layout, void* base, int64_t offset) {
  // A view of nothing may point anywhere.
  std::byte* data = static_cast<std::byte*>(base) + (layout.elements() > 0 ? offset : 0);
  return {MutableView(data, layout.info(), layout.strides()), nullptr};
}

// Puts a value in the caller's memory, if it is an output and the caller has some.
void move_out(const Plan& plan, int value, Tensor& tensor, const Program::Extras& extras) {
  if (extras.allocate == nullptr || !tensor.is_dense()) return;
  const auto output = std::ranges::find(plan.outputs, value);
  if (output == plan.outputs.end()) return;
  const auto index = static_cast<int>(output - plan.outputs.begin());
  if (void* own = (*extras.allocate)(index, tensor.info())) tensor = moved_to(tensor, own, 0);
}

int64_t host_arena_bytes(const Plan& plan) {
  return plan.device && plan.device->is_mapped ? 0 : plan.arena_bytes;
}

int64_t device_arena_bytes(const Plan& plan) {
  return plan.device ? plan.device->tensor_bytes + plan.device->scratch_bytes : 0;
}

void move_into(std::byte* arena, const Plan& plan, std::span<Value> values) {
  for (const Plan::Home& home : plan.in_arena) {
    values[home.value].tensor = moved_to(values[home.value].tensor, arena, home.offset);
  }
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

  // A device's commands are made for fixed lengths, so its plans do not grow.
  for (int i = 0; i < code_.inputs && cache_ < 0 && !environment_.backend; ++i) {
    if (growing_axis(graph, graph.inputs[i].name)) cache_ = i;
  }
  for (const Node& node : graph.nodes) {
    if (cache_ >= 0 && node.op == "If" && index_of(node.input(0)) < code_.inputs) {
      switches_.push_back(index_of(node.input(0)));
    }
  }
}

void Program::run_model(Source source, Sink sink, const Run& run, const Extras& extras) const {
  // Plans outlive the call, so what they compute must not depend on this caller's mode.
  const FloatMode mode(Denormals::kKeep);
  const ModelLimits& limits = environment_.options.limits;
  const RunBudget budget(limits.run_bytes, limits.run_seconds);
  run_once(source, true, sink, run, extras);
}

void Program::run_subgraph(Source source, Sink sink, const Run& run) const {
  run_once(source, false, sink, run, {});
}

void Program::run_once(Source source, bool is_model, Sink sink, const Run& run,
                       const Extras& extras) const {
  require_leave_to_go_on(run);
  // A run that fails drops its workspace, and with it whatever state that was left in.
  std::unique_ptr<Workspace> workspace = take_workspace(extras);
  // A device cannot append to a cache where it lies.
  const std::span<const Shape> rooms =
      environment_.backend ? std::span<const Shape>() : extras.rooms;
  for (int i = 0; i < code_.inputs; ++i) {
    Tensor& input = (workspace->inputs[i] = source(i)).tensor;
    if (!is_model || (!rooms.empty() && rooms[i].rank() > 0)) continue;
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
  describe_inputs(*workspace, rooms, is_model);
  run_plan(code_, plan_for(*workspace, is_model && cache_ >= 0, run), *workspace, sink, run,
           extras);
  if (extras.workspace != nullptr) {
    *extras.workspace = std::move(workspace);
    return;
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(workspace));
}

std::unique_ptr<Program::Workspace> Program::take_workspace(const Extras& extras) const {
  if (extras.workspace != nullptr && *extras.workspace) return std::move(*extras.workspace);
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

void Program::describe_inputs(Workspace& workspace, std::span<const Shape> rooms,
                              bool is_model) const {
  Signature& signature = workspace.signature;
  if (is_model && cache_ >= 0) {
    std::swap(signature, workspace.previous);
    workspace.previous.reserve(code_.inputs);
  }
  signature.clear();
  for (const auto& [tensor, sequence] : workspace.inputs) {
    const Shape room = rooms.empty() ? Shape() : rooms[signature.size()];
    signature.push_back(sequence
                            ? std::nullopt
                            : std::optional(InputLayout{tensor.info(), tensor.strides(), room}));
  }
  if (!is_model) return;
  for (const int i : switches_) {
    const Tensor& flag = workspace.inputs[i].tensor;
    if (signature[i] && flag.dtype() == DType::kBool && flag.elements() == 1) {
      signature[i]->truth = *static_cast<const uint8_t*>(flag.data()) != 0;
    }
  }
}

std::shared_ptr<const Plan> Program::plan_for(const Workspace& workspace, bool may_grow,
                                              const Run& run) const {
  const Signature& signature = workspace.signature;
  const std::shared_ptr<const Plan>& latest = workspace.plan;
  if (latest && latest->growth && latest->growth->forecast.find(signature)) return latest;
  return plans_.get(signature, [&] {
    // A growing plan asks for the memory of its last run, which a limit might refuse.
    const bool is_free = environment_.options.limits.run_bytes == ModelLimits().run_bytes;
    const auto forecast =
        may_grow && is_free ? Forecast::after(workspace.previous, signature, cache_) : std::nullopt;
    const bool is_growing = forecast && forecast->last >= 2;
    if (is_growing && failures_to_grow_ % kRunsBetweenTries < kTriesToGrow) {
      if (std::optional<Plan> plan = make_growing_plan(environment_, run, code_, *forecast)) {
        failures_to_grow_ = 0;
        return std::make_shared<const Plan>(*std::move(plan));
      }
    }
    auto plan = std::make_shared<const Plan>(make_plan(environment_, run, code_, signature));
    if (is_growing) ++failures_to_grow_;
    return plan;
  });
}

void Program::run_plan(const Code& code, const std::shared_ptr<const Plan>& plan,
                       Workspace& workspace, Sink sink, const Run& run,
                       const Extras& extras) const {
  const RunBudget::Receipt arena =
      RunBudget::take(host_arena_bytes(*plan) + device_arena_bytes(*plan));
  set_up(plan, workspace, extras);
  for (const Plan::Home& home : plan->movable) {
    Tensor& tensor = workspace.values[home.value].tensor;
    tensor = moved_to(tensor, workspace.arena.at_least(plan->arena_bytes), home.offset);
    move_out(*plan, home.value, tensor, extras);
  }
  if (plan->growth) rewind(*plan, workspace, extras);
  if (extras.preview != nullptr && !plan->rest && plan->unplanned_values.empty()) {
    (*extras.preview)(workspace.outputs);
  }
  // The last action brings the outputs to the CPU.
  const bool stays = extras.on_device != nullptr && !plan->device.value().output_copies.empty();
  for (const Plan::Action& action : std::span(plan->actions).first(plan->actions.size() - stays)) {
    execute(action, workspace, run);
  }

  if (stays) {
    workspace.device.value().copy_outputs(*plan, *extras.on_device);
  } else if (plan->rest) {
    if (!workspace.next) workspace.next = std::make_unique<Workspace>();
    Workspace& next = *workspace.next;
    next.inputs.clear();
    for (const Value* value : workspace.outputs) next.inputs.push_back(*value);
    describe_inputs(next, {}, false);
    const auto& [rest, plans] = *plan->rest;
    const std::shared_ptr<const Plan> following = plans.get(next.signature, [&] {
      return std::make_shared<const Plan>(make_plan(environment_, run, rest, next.signature));
    });
    run_plan(rest, following, next, sink, run, {.preview = extras.preview});
  } else {
    sink(workspace.outputs);
  }
  if (workspace.device) workspace.device->end();
  for (const int value : plan->unplanned_values) workspace.values[value] = {};
  std::fill_n(workspace.values.begin(), code.inputs, Value());
  RunBudget::give_back(arena);
}

void Program::set_up(const std::shared_ptr<const Plan>& plan, Workspace& workspace,
                     const Extras& extras) const {
  std::vector<Value>& values = workspace.values;
  if (plan != workspace.plan) {
    workspace.plan = plan;
    values = plan->values;
    workspace.outputs.clear();
    for (const int value : plan->outputs) workspace.outputs.push_back(&values[value]);
    move_into(workspace.arena.at_least(host_arena_bytes(*plan)), *plan, values);
    if (plan->device) {
      if (!workspace.device) workspace.device.emplace(*environment_.backend);
      workspace.device->set_up(*plan);
    }
    for (const Slope& slope :
         plan->growth ? std::span(plan->growth->slopes) : std::span<const Slope>()) {
      Tensor& tensor = values[slope.value].tensor;
      if (slope.variation == Variation::kElements) tensor = Tensor::copy_of(tensor);
    }
  }
  if (workspace.device) workspace.device->begin(*plan, workspace.inputs, extras.on_device);
  std::move(workspace.inputs.begin(), workspace.inputs.end(), values.begin());
  for (const Plan::Home& home : plan->in_inputs) {
    values[home.value].tensor =
        moved_to(values[home.value].tensor, values[home.input].tensor.data(), home.offset);
  }
}

void Program::rewind(const Plan& plan, Workspace& workspace, const Extras& extras) {
  const Forecast& forecast = plan.growth->forecast;
  const int64_t runs = forecast.last - *forecast.find(workspace.signature);
  std::byte* const arena = workspace.arena.at_least(plan.arena_bytes);
  for (const Slope& slope : plan.growth->slopes) {
    const Tensor& last = plan.values[slope.value].tensor;
    Tensor& tensor = workspace.values[slope.value].tensor;
    void* base = slope.base == Slope::kArena  ? arena
                 : slope.base == Slope::kPlan ? last.data()
                                              : workspace.values[slope.base].tensor.data();
    slope.rewind(last, runs, base, tensor);
    if (slope.base == Slope::kArena) move_out(plan, slope.value, tensor, extras);
  }
}

void Program::execute(const Plan::Action& action, Workspace& workspace, const Run& run) const {
  require_leave_to_go_on(run);
  const std::span<Value> values = workspace.values;
  const Operands operands(environment_.context, action.step, values);
  if (run.profiler != nullptr) run.profiler->begin(action);
  if (const auto* crossing = std::get_if<CrossingWork>(&action.work)) {
    const Plan& plan = *workspace.plan;
    std::byte* const before = workspace.arena.at_least(host_arena_bytes(plan));
    std::byte* const after = workspace.device.value().cross(plan, *crossing, before);
    if (after != before) move_into(after, plan, values);
  } else if (action.is_on_device()) {
    as_step(action.step, [&] { workspace.device.value().enqueue(*action.on_device); });
  } else if (action.lowered.run) {
    as_step(action.step, [&] { action.lowered.run(operands); });
  } else {
    evaluate_step(environment_, run, action.step, values);
  }
  if (run.profiler != nullptr) {
    if (workspace.device) workspace.device->wait();
    run.profiler->end(action, operands);
  }
  for (const int value : action.finished) values[value] = {};
}

}  // namespace swath::graph
