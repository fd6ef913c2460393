#include "graph/plan.h"

#include <limits>
#include <utility>

#include "base/memory.h"
#include "base/views.h"
#include "graph/arena.h"
#include "graph/nodes/shape.h"
#include "graph/program.h"
#include "graph/step.h"
#include "ops/window/bands.h"

namespace swath::graph {
namespace {

using OutputKind = Binding::Output::Kind;

class Planner {
 public:
  Planner(const Environment& environment, const RunOptions& run_options, const Code& code,
          const Signature& signature)
      : environment_(environment),
        run_options_(run_options),
        code_(code),
        known_(code.is_constant),
        slots_(code.values.size()) {
    plan_.values = code.values;
    for (int i = 0; i < code.inputs; ++i) {
      if (signature[i]) {
        plan_.values[i] = placeholder(*signature[i]);
        slots_[i].input = i;
      } else {
        slots_[i].late = true;
      }
    }
  }

  Plan build() && {
    for (const Step& step : code_.steps) add(step);
    for (const int value : code_.outputs) read(value, kUntilTheEnd);
    assign_homes();
    return std::move(plan_);
  }

 private:
  static constexpr int kUntilTheEnd = std::numeric_limits<int>::max();

  // Each move into a Concat touches all that was placed before, so this keeps planning linear.
  static constexpr size_t kMostTenants = 256;

  struct Slot {
    // Its memory is part of one of these, from `offset` on.
    int buffer = -1, input = -1;
    int64_t offset = 0;
    bool late = false;
    int last_read = -1;
  };

  // The value that fills a buffer, and then those that were placed in it.
  struct Tenants {
    std::vector<int> values;
    // An alias depends on their strides.
    bool is_pinned = false;
  };

  int now() const { return static_cast<int>(plan_.actions.size()); }

  template <class Test>
  static bool any_input(const Step& step, const Test& test) {
    return std::any_of(step.inputs.begin(), step.inputs.end(),
                       [&](int value) { return value >= 0 && test(value); });
  }

  void add(const Step& step) {
    if (any_input(step, [&](int value) { return slots_[value].late; })) return add_late(step);
    if (!any_input(step, [&](int value) { return !known_[value]; })) return fold(step);
    Binding binding(environment_, run_options_, step, plan_.values, &known_);
    Runner runner;
    try {
      runner = bind_step(step, binding);
    } catch (const Binding::ContentsUnknown&) {
      return add_late(step);
    }
    Binding::Result& result = binding.result();
    if (result.replacement != nullptr) return add_branch(step, *result.replacement);
    if (result.band_stage != nullptr && add_to_chain(step, result)) return;
    for (int i = 0; i < binding.outputs(); ++i) {
      if (step.has_output(i)) add_output(step, step.outputs[i], result.outputs[i]);
    }
    if (!runner) return;
    for (const Binding::Placement& placement : result.placements) place(step, placement);
    for (const int value : step.inputs) read(value, now());
    plan_.actions.push_back({&step, std::move(runner), std::move(result.kernel), result.flops});
    if (result.band_stage != nullptr) {
      const TensorInfo& x = plan_.values[step.inputs[0]].tensor.info();
      chain_.emplace(environment_.context, x, *result.band_stage);
      chain_end_ = now();
    }
  }

  // Merges a step into the action before it, so that the two run band by band.
  bool add_to_chain(const Step& step, Binding::Result& result) {
    if (!chain_ || chain_end_ != now()) return false;
    Plan::Action& action = plan_.actions.back();
    const Step& before = *action.step;
    const int between = step.inputs[0];
    if (!before.may_stream || before.outputs[0] != between || before.has_input(Fused::kResidual) ||
        !chain_->extend(*result.band_stage)) {
      return false;
    }
    buffers_[slots_[between].buffer].bytes = 0;
    slots_[between] = {};

    // Later bands still read the inputs, so the output cannot take the place of one.
    result.outputs[0].input = -1;
    add_output(step, step.outputs[0], result.outputs[0]);
    buffers_.back().first_step = buffers_.back().last_step = now() - 1;
    const int residual = step.has_input(Fused::kResidual) ? step.inputs[Fused::kResidual] : -1;
    read(residual, now() - 1);

    action.step =
        &plan_.made_steps.emplace_back(Step{.name = before.name,
                                            .op = before.op + " > " + step.op,
                                            .inputs = {before.inputs[0], -1, -1, residual},
                                            .own_inputs = Fused::kResidual + 1,
                                            .outputs = step.outputs,
                                            .may_stream = step.may_stream});
    action.runner = [chain = *chain_](const Operands& io) {
      chain.run(io.input(0), io.optional_input(Fused::kResidual), io.output());
    };
    action.kernel += " > " + result.kernel;
    action.flops += result.flops;
    return true;
  }

  void add_branch(const Step& step, const Subgraph& branch) {
    const Code& code = branch.program->code();
    std::vector<int> numbers;
    for (const int capture : branch.captures) numbers.push_back(step.inputs[capture]);
    for (size_t value = numbers.size(); value < code.values.size(); ++value) {
      numbers.push_back(static_cast<int>(slots_.size()));
      slots_.emplace_back();
      known_.push_back(code.is_constant[value]);
      plan_.values.push_back(code.values[value]);
    }
    for (const Step& inner : code.steps) {
      Step& renumbered = plan_.made_steps.emplace_back(inner);
      for (std::vector<int>* values : {&renumbered.inputs, &renumbered.outputs}) {
        for (int& value : *values) value = value < 0 ? value : numbers[value];
      }
      add(renumbered);
    }
    for (int i = 0; i < std::ssize(step.outputs); ++i) {
      add(plan_.made_steps.emplace_back(Step{
          step.name, step.op, {numbers[code.outputs[i]]}, 1, {step.outputs[i]}, bind_identity}));
    }
  }

  void fold(const Step& step) {
    evaluate_step(environment_, run_options_, step, plan_.values);
    for (const int value : step.outputs) {
      if (value >= 0) known_[value] = true;
    }
  }

  // Its outputs may be aliases of its inputs, so their part of the arena is never reused.
  void add_late(const Step& step) {
    for (const int value : step.inputs) {
      if (value >= 0) read(value, slots_[value].late ? now() : kUntilTheEnd);
    }
    for (const int value : step.outputs) {
      if (value >= 0) slots_[value].late = true;
    }
    plan_.actions.push_back({&step});
  }

  void add_output(const Step& step, int value, const Binding::Output& output) {
    plan_.values[value] = output.value;
    Slot& slot = slots_[value];
    if (output.kind == OutputKind::kKnown) {
      known_[value] = true;
    } else if (output.kind == OutputKind::kAlias) {
      const int whole = step.inputs[output.input];
      if (slots_[whole].buffer >= 0) tenants_[slots_[whole].buffer].is_pinned = true;
      slot.buffer = slots_[whole].buffer;
      slot.input = slots_[whole].input;
      slot.offset =
          slots_[whole].offset + byte_offset(plan_.values[whole].tensor, output.value.tensor);
    } else {
      slot.buffer = static_cast<int>(buffers_.size());
      tenants_.push_back({{value}});
      buffers_.push_back({output.value.tensor.info().bytes(), now(), now(),
                          output.input >= 0 ? overwritable(step, output) : -1});
    }
  }

  // The input's buffer, if the output would cover it exactly and no other input is part of it.
  int overwritable(const Step& step, const Binding::Output& output) const {
    const int input = step.inputs[output.input];
    const Slot& slot = slots_[input];
    const Tensor& old = plan_.values[input].tensor;
    const Tensor& fresh = output.value.tensor;
    const bool covers = slot.buffer >= 0 && slot.offset == 0 && old.info() == fresh.info() &&
                        buffers_[slot.buffer].bytes == old.info().bytes() && same_steps(old, fresh);
    const auto shares = [&](int value) {
      return value >= 0 && slots_[value].buffer == slot.buffer;
    };
    return covers && std::count_if(step.inputs.begin(), step.inputs.end(), shares) == 1
               ? slot.buffer
               : -1;
  }

  static bool same_steps(const TensorView& a, const TensorView& b) {
    for (int axis = 0; axis < a.rank(); ++axis) {
      if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
    }
    return true;
  }

  bool is_movable(int value) const {
    if (slots_[value].buffer < 0) return false;
    const Tenants& tenants = tenants_[slots_[value].buffer];
    return tenants.values.front() == value && !tenants.is_pinned &&
           tenants.values.size() < kMostTenants;
  }

  // Moves a value into the step's output, where its producer writes it and all readers find it.
  void place(const Step& step, const Binding::Placement& placement) {
    const int value = step.inputs[placement.input];
    const Tensor tensor = plan_.values[value].tensor;
    // A producer that would have to write across its own grain is slower than a copy afterwards.
    if (!is_movable(value) || tensor.elements() == 0 ||
        memory_order(tensor).back() != memory_order(placement.part).back()) {
      return;
    }
    const int from = slots_[value].buffer;
    const int to = slots_[step.outputs[0]].buffer;
    buffers_[to].first_step = std::min(buffers_[to].first_step, buffers_[from].first_step);
    buffers_[to].last_step = std::max(buffers_[to].last_step, buffers_[from].last_step);
    buffers_[from].bytes = 0;
    for (const int tenant : std::exchange(tenants_[from].values, {})) {
      Tensor& view = plan_.values[tenant].tensor;
      view = Tensor(same_part(view, tensor, placement.part), nullptr);
      slots_[tenant].buffer = to;
      slots_[tenant].offset = byte_offset(plan_.values[step.outputs[0]].tensor, view);
      tenants_[to].values.push_back(tenant);
    }
  }

  // The elements of `moved` that `part` is of `whole`, which is dense in some order.
  static MutableView same_part(const TensorView& part, const TensorView& whole,
                               const MutableView& moved) {
    const int64_t first = byte_offset(whole, part) / size_of(whole.dtype());
    int64_t offset = 0;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      offset += first / whole.strides()[axis] % whole.shape()[axis] * moved.strides()[axis];
    }
    return reframed(moved, part.shape(), moved.strides(), offset);
  }

  void read(int value, int step) {
    if (value < 0) return;
    Slot& slot = slots_[value];
    slot.last_read = std::max(slot.last_read, step);
    if (slot.buffer >= 0) {
      buffers_[slot.buffer].last_step = std::max(buffers_[slot.buffer].last_step, step);
    }
  }

  void assign_homes() {
    for (ArenaBuffer& buffer : buffers_) buffer.last_step = std::min(buffer.last_step, now());
    plan_.arena_bytes = lay_out(buffers_, now());
    for (int value = 0; value < std::ssize(slots_); ++value) {
      const Slot& slot = slots_[value];
      if (slot.buffer >= 0) {
        plan_.in_arena.push_back({value, -1, buffers_[slot.buffer].offset + slot.offset});
      } else if (slot.input >= 0 && value >= code_.inputs) {
        plan_.in_inputs.push_back({value, slot.input, slot.offset});
      } else if (slot.late) {
        plan_.late_values.push_back(value);
        if (slot.last_read >= 0 && slot.last_read < now()) {
          plan_.actions[slot.last_read].finished.push_back(value);
        }
      } else if (slot.last_read < 0) {
        plan_.values[value] = {};  // only needed for folding
      }
    }
  }

  const Environment& environment_;
  const RunOptions& run_options_;
  const Code& code_;
  Plan plan_;
  std::vector<bool> known_;
  std::vector<Slot> slots_;
  std::vector<ArenaBuffer> buffers_;
  std::vector<Tenants> tenants_;  // of each buffer
  // The stages of the action before `chain_end_`.
  std::optional<ops::BandChain> chain_;
  int chain_end_ = 0;
};

}  // namespace

Plan make_plan(const Environment& environment, const RunOptions& run_options, const Code& code,
               const Signature& signature) {
  return Planner(environment, run_options, code, signature).build();
}

Tensor placeholder(const TensorInfo& info) {
  alignas(kCacheLine) static constexpr std::byte kOrigin{};
  return borrowed(TensorView(&kOrigin, info));
}

}  // namespace swath::graph
