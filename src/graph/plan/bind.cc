#include <unordered_map>

#include "base/views.h"
#include "graph/numbering.h"
#include "graph/plan/stages.h"
#include "graph/program.h"

namespace swath::graph {
namespace {

// A plan keeps what it folds. Anything larger, such as an attention mask, is computed in each run.
constexpr int64_t kMostFoldedBytes = 128 << 10;

// Each rest has a copy of the steps that are left. After this many, those are bound one by one.
constexpr int kMostRests = 12;

bool is_same_view(const TensorView& a, const TensorView& b) {
  return a.data() == b.data() && a.info() == b.info() && a.strides() == b.strides();
}

class StepBinder {
 public:
  StepBinder(const Environment& environment, const Run& run, const Code& code)
      : environment_(environment), run_{run.options}, code_(code) {}

  Draft bind(const Signature& signature) && {
    for (size_t value = 0; value < code_.values.size(); ++value) add_value(code_, value);
    for (int i = 0; i < code_.inputs; ++i) {
      const std::optional<InputLayout>& layout = signature[i];
      values()[i] = layout ? Value(placeholder(layout->info, layout->strides)) : Sequence();
      draft_.origins[i].kind = Origin::kInput;
    }
    for (const Step& step : code_.steps) add(step);
    draft_.plan.outputs = code_.outputs;
    for (int& value : draft_.plan.outputs) value = facts_[value].same_as;
    if (!postponed_.empty()) make_rest();
    drop_what_nothing_reads();
    return std::move(draft_);
  }

 private:
  static constexpr int64_t kNoNumber = std::numeric_limits<int64_t>::min();

  struct Facts {
    // The value that stands for it: itself, or an earlier one that is equal.
    int same_as;
    // If it follows from constants and shapes alone: see numbering.h.
    int64_t number = kNoNumber;
    // The rest makes it, or it comes from an unplanned step.
    bool waits_for_data = false;
  };

  std::vector<Value>& values() { return draft_.plan.values; }

  int add_value(const Code& code, size_t index) {
    const auto value = static_cast<int>(facts_.size());
    values().push_back(code.values[index]);
    known_.push_back(code.is_constant[index]);
    draft_.origins.push_back({known_.back() ? Origin::kKnown : Origin::kNowhere});
    facts_.push_back({value});
    return value;
  }

  void add(Step step) {
    bool waits = false;
    for (int& value : step.inputs) {
      if (value < 0) continue;
      value = facts_[value].same_as;
      waits |= facts_[value].waits_for_data;
    }
    if (waits && code_.plans_before >= kMostRests) return add_unplanned(std::move(step));
    if (waits) return postpone(std::move(step));

    const int64_t number = number_of(step);
    if (const auto earlier = outputs_by_number_.find(number); earlier != outputs_by_number_.end()) {
      for (size_t i = 0; i < step.outputs.size(); ++i) {
        if (step.outputs[i] >= 0)
          facts_[step.outputs[i]].same_as = facts_[earlier->second[i]].same_as;
      }
      return;
    }
    Binding binding(environment_, run_, step, values(), &known_);
    Work work;
    try {
      work = bind_step(step, binding);
    } catch (const Binding::ContentsUnknown&) {
      return add_unplanned(std::move(step));
    }
    if (const auto* branch = std::get_if<BranchWork>(&work))
      return add_branch(step, *branch->graph);
    if (number != kNoNumber) outputs_by_number_[number] = step.outputs;
    add_bound({std::move(step), std::move(work)}, binding.declared(), number);
  }

  int64_t number_of(int value) {
    Facts& facts = facts_[value];
    if (known_[value] && facts.number == kNoNumber) {
      const Value& contents = values()[value];
      const bool is_compared = !contents.sequence && is_small(contents.tensor.info());
      facts.number = is_compared ? numbering_.of_small(contents.tensor) : -2 - value;
    }
    return facts.number;
  }

  int64_t number_of(const Step& step) {
    if (step.operation->fingerprint.empty()) return kNoNumber;
    numbers_.clear();
    for (const int value : step.inputs) {
      if (numbers_.emplace_back(value < 0 ? -1 : number_of(value)) == kNoNumber) return kNoNumber;
    }
    return numbering_.of_results(step.operation->fingerprint, numbers_);
  }

  void add_bound(BoundStep bound, std::span<const DeclaredOutput> declared, int64_t number) {
    const Step& step = bound.step;
    bool folds = !step.operation->is_random &&
                 std::ranges::all_of(step.inputs, [&](int i) { return i < 0 || known_[i]; });
    for (size_t i = 0; i < declared.size(); ++i) {
      if (step.outputs[i] < 0) continue;
      add_output(step, step.outputs[i], declared[i]);
      folds &= declared[i].kind != DeclaredOutput::Kind::kNew ||
               declared[i].value.tensor.info().bytes() <= kMostFoldedBytes;
    }
    const bool has_work = !std::holds_alternative<NoWork>(bound.work);
    if (has_work && folds) {
      run_alone(environment_.context, bound, declared, values());
      for (const int value : step.outputs) {
        if (value >= 0) set_known(value);
      }
    }
    if (number != kNoNumber) number_outputs(step, number);
    if (has_work && !folds) draft_.plan.actions.push_back({std::move(bound)});
  }

  void set_known(int value) {
    known_[value] = true;
    draft_.origins[value].kind = Origin::kKnown;
  }

  void add_output(const Step& step, int value, const DeclaredOutput& output) {
    using enum DeclaredOutput::Kind;
    const int source = output.kind == kView ? step.inputs[output.source] : -1;
    if (source >= 0 && is_same_view(values()[source].tensor, output.value.tensor)) {
      facts_[value].same_as = source;
      return;
    }
    values()[value] = output.value;
    if (output.kind == kKnown || (source >= 0 && known_[source])) return set_known(value);
    draft_.origins[value] =
        source >= 0 ? Origin{Origin::kView, draft_.root(source)} : Origin{Origin::kWritten};
  }

  // Small ones are numbered by their elements instead, so that the shapes of two tensors are equal.
  void number_outputs(const Step& step, int64_t number) {
    for (int64_t i = 0; i < std::ssize(step.outputs); ++i) {
      const int value = step.outputs[i];
      if (value < 0 || (known_[value] && is_small(values()[value].tensor.info()))) continue;
      facts_[value].number = numbering_.of_results("", std::array{number, i});
    }
  }

  void add_branch(const Step& step, const Subgraph& branch) {
    const Code& code = branch.program->code();
    std::vector<int> renumbered;
    for (const int capture : branch.captures) renumbered.push_back(step.inputs[capture]);
    while (renumbered.size() < code.values.size()) {
      renumbered.push_back(add_value(code, renumbered.size()));
    }
    for (const Step& inner : code.steps) {
      add(with_values(inner, [&](int value) { return renumbered[value]; }));
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] < 0) continue;
      facts_[step.outputs[i]].same_as = facts_[renumbered[code.outputs[i]]].same_as;
    }
  }

  static Step with_values(Step step, FunctionRef<int(int)> renumber) {
    for (std::vector<int>* list : {&step.inputs, &step.outputs}) {
      for (int& value : *list) value = value < 0 ? value : renumber(value);
    }
    return step;
  }

  void add_unplanned(Step step) {
    for (const int value : step.outputs) {
      if (value < 0) continue;
      facts_[value].waits_for_data = true;
      draft_.origins[value].kind = Origin::kUnplanned;
    }
    draft_.plan.actions.push_back({{std::move(step), UnplannedWork()}});
  }

  void postpone(Step step) {
    for (const int value : step.outputs) {
      if (value >= 0) facts_[value].waits_for_data = true;
    }
    postponed_.push_back(std::move(step));
  }

  void make_rest() {
    Plan& plan = draft_.plan;
    plan.rest = std::make_unique<Plan::Rest>();
    Code& rest = plan.rest->code;
    const std::vector<int> outputs = std::exchange(plan.outputs, {});
    std::vector<int> indices(facts_.size(), -1);
    const auto index_of = [&](int value) {
      if (indices[value] < 0) {
        indices[value] = static_cast<int>(rest.values.size());
        rest.values.push_back(known_[value] ? values()[value] : Value());
        rest.is_constant.push_back(known_[value]);
      }
      return indices[value];
    };
    const auto hand_over = [&](int value) {
      if (value < 0 || indices[value] >= 0 || known_[value]) return;
      if (draft_.origins[value].kind == Origin::kNowhere) return;
      plan.outputs.push_back(value);
      rest.inputs = index_of(value) + 1;
    };
    for (const Step& step : postponed_) std::ranges::for_each(step.inputs, hand_over);
    std::ranges::for_each(outputs, hand_over);
    for (Step& step : postponed_) rest.steps.push_back(with_values(std::move(step), index_of));
    std::ranges::transform(outputs, std::back_inserter(rest.outputs), index_of);
    rest.plans_before = code_.plans_before + 1;
  }

  // Such as a tensor of which only the shape was wanted, or one that only served to fold another.
  void drop_what_nothing_reads() {
    std::vector<bool> is_read(facts_.size());
    const auto mark = [&](int value) {
      if (value >= 0) is_read[value] = is_read[draft_.root(value)] = true;
    };
    std::ranges::for_each(draft_.plan.outputs, mark);
    std::vector<Plan::Action>& actions = draft_.plan.actions;
    for (auto action = actions.rbegin(); action != actions.rend(); ++action) {
      const Step& step = action->step;
      if (std::ranges::none_of(step.outputs, [&](int i) { return i >= 0 && is_read[i]; })) {
        action->work = NoWork();
        continue;
      }
      std::ranges::for_each(step.inputs, mark);
      std::ranges::for_each(step.outputs, mark);
    }
    std::erase_if(actions,
                  [](auto& action) { return std::holds_alternative<NoWork>(action.work); });
    for (int value = code_.inputs; value < std::ssize(is_read); ++value) {
      if (is_read[value]) continue;
      values()[value] = {};
      draft_.origins[value] = {};
    }
  }

  const Environment& environment_;
  // Without the profiler, since folding is no step of a run.
  const Run run_;
  const Code& code_;
  Draft draft_;
  std::vector<bool> known_;
  std::vector<Facts> facts_;
  std::vector<Step> postponed_;
  Numbering numbering_;
  std::vector<int64_t> numbers_;
  std::unordered_map<int64_t, std::vector<int>> outputs_by_number_;
};

}  // namespace

Draft bind_steps(const Environment& environment, const Run& run, const Code& code,
                 const Signature& signature) {
  return StepBinder(environment, run, code).bind(signature);
}

}  // namespace swath::graph
