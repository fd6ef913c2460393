#include <unordered_map>

#include "base/views.h"
#include "graph/nodes/fused.h"
#include "graph/numbering.h"
#include "graph/plan/repeated_heads.h"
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

// What a binder has made of a step.
struct Outcome {
  Work work;
  std::vector<DeclaredOutput> declared;
};

bool are_alike(const Outcome& a, const Outcome& b) {
  const auto* branch = std::get_if<BranchWork>(&a.work);
  return a.work.index() == b.work.index() &&
         (branch == nullptr || branch->graph == std::get<BranchWork>(b.work).graph) &&
         std::ranges::equal(a.declared, b.declared, [](const auto& x, const auto& y) {
           return x.kind == y.kind && x.source == y.source && !x.value.sequence;
         });
}

class StepBinder {
 public:
  StepBinder(const Environment& environment, const Run& run, const Code& code,
             const Forecast* forecast)
      : environment_(environment), run_{run.options}, code_(code), forecast_(forecast) {}

  Draft bind(const Signature& signature) && {
    for (size_t value = 0; value < code_.values.size(); ++value) add_value(code_, value);
    add_inputs(signature);
    for (const Step& step : code_.steps) add(step);
    draft_.plan.outputs = code_.outputs;
    for (int& value : draft_.plan.outputs) value = facts_[value].same_as;
    if (!postponed_.empty()) make_rest();
    drop_what_nothing_reads(draft_, code_.inputs);
    if (forecast_ != nullptr) add_growth();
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
    // If a plain copy makes it, of what.
    int copy_of = -1;
  };

  // Of one of the runs that are bound. Without a forecast there is only the first.
  std::vector<Value>& values(size_t run = 0) {
    return run == 0 ? draft_.plan.values : other_runs_[run - 1];
  }
  Samples samples_of(int value) {
    return {&values(0)[value].tensor, &values(1)[value].tensor, &values(2)[value].tensor};
  }

  void add_inputs(const Signature& signature) {
    for (int i = 0; i < code_.inputs; ++i) {
      const std::optional<InputLayout>& layout = signature[i];
      values()[i] = layout ? Value(placeholder(layout->info, layout->strides)) : Sequence();
      draft_.origins[i].kind = Origin::kInput;
      rooms_.push_back(layout ? layout->room : Shape());
      if (layout && layout->truth) {
        values()[i] = Tensor::of<bool>(layout->info.shape, {*layout->truth});
        set_known(i);
      }
    }
    for (int run = 1; forecast_ != nullptr && run < kBoundRuns; ++run) {
      const Signature early = forecast_->at(run - 1);
      for (int i = 0; i < code_.inputs; ++i) {
        values(run)[i] = placeholder(early[i]->info, early[i]->strides);
        if (early[i] != signature[i]) draft_.origins[i].variation = Variation::kLayout;
      }
    }
  }

  int add_value(const Code& code, size_t index) {
    const auto value = static_cast<int>(facts_.size());
    values().push_back(code.values[index]);
    for (int run = 1; forecast_ != nullptr && run < kBoundRuns; ++run) values(run).emplace_back();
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
    std::vector<Outcome> outcomes;
    try {
      outcomes = bind_each_run(step);
    } catch (const Binding::ContentsUnknown&) {
      return add_unplanned(std::move(step));
    }
    if (const auto* branch = std::get_if<BranchWork>(&outcomes[0].work))
      return add_branch(step, *branch->graph);
    if (number != kNoNumber) outputs_by_number_[number] = step.outputs;
    if (std::holds_alternative<AttentionWork>(outcomes[0].work)) read_heads_once(step);
    add_bound(std::move(step), outcomes, number);
  }

  // Only once, if no input varies.
  std::vector<Outcome> bind_each_run(const Step& step) {
    std::vector<Outcome> outcomes;
    for (int run = 0; run < (draft_.any_varies(step.inputs) ? kBoundRuns : 1); ++run) {
      for (const int value : step.inputs) {
        if (run > 0 && value >= 0 && draft_.variation_of(value) == Variation::kNone) {
          values(run)[value] = values()[value];
        }
      }
      Binding binding(environment_, run_, step, values(run), &known_);
      Work work = bind_step(step, binding);
      outcomes.push_back({std::move(work), {binding.declared().begin(), binding.declared().end()}});
      if (run > 0 && !are_alike(outcomes[0], outcomes[run])) throw CannotGrow();
    }
    return outcomes;
  }

  // The copies that repeat the heads are then left without readers.
  void read_heads_once(Step& attention) {
    const Shape queries = values()[attention.inputs[AttentionInput::kQ]].tensor.shape();
    for (const int i : {AttentionInput::kK, AttentionInput::kV}) {
      const int operand = attention.inputs[i], copy = draft_.root(operand);
      const int expanded = facts_[copy].copy_of;
      const auto tensor = [&](int value) { return values()[value].tensor; };
      if (expanded < 0 || !without_repeats(tensor(expanded), tensor(copy), tensor(operand)) ||
          queries.rank() != 4 || queries[1] != tensor(copy).shape()[1]) {
        continue;
      }
      const int heads = add_value({.values = {{}}, .is_constant = {false}}, 0);
      add({drop_repeats(), {expanded, copy, operand}, {heads}});
      attention.inputs[i] = facts_[heads].same_as;
    }
  }

  int64_t number_of(int value) {
    Facts& facts = facts_[value];
    if (!known_[value] || facts.number != kNoNumber) return facts.number;
    const Value& contents = values()[value];
    const bool is_compared = !contents.sequence && is_small(contents.tensor.info());
    facts.number = is_compared ? numbering_.of_small(contents.tensor) : -2 - value;
    if (draft_.variation_of(value) == Variation::kElements) {
      const int64_t first = numbering_.of_small(values(1)[value].tensor);
      facts.number = numbering_.of_results("line", std::array{facts.number, first});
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

  bool folds(const Step& step, std::span<const Outcome> outcomes) {
    const auto is_known = [&](int i) { return i < 0 || known_[i]; };
    if (step.operation->is_random || !std::ranges::all_of(step.inputs, is_known)) return false;
    const std::vector<DeclaredOutput>& declared = outcomes[0].declared;
    if (outcomes.size() > 1) {
      const TensorInfo& result = declared[0].value.tensor.info();
      return declared.size() == 1 && is_small(result) &&
             outcomes[1].declared[0].value.tensor.info() == result &&
             folds_on_a_line(step, draft_.variations_of(step.inputs), result.dtype,
                             [&](int i) { return samples_of(step.inputs[i]); });
    }
    return std::ranges::all_of(declared, [](const DeclaredOutput& output) {
      return output.kind != DeclaredOutput::Kind::kNew ||
             output.value.tensor.info().bytes() <= kMostFoldedBytes;
    });
  }

  void add_bound(Step step, std::span<Outcome> outcomes, int64_t number) {
    const bool has_work = !std::holds_alternative<NoWork>(outcomes[0].work);
    const bool is_folded = has_work && folds(step, outcomes);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] >= 0) add_output(step, i, outcomes);
    }
    for (size_t run = 0; is_folded && run < outcomes.size(); ++run) {
      run_alone(environment_.context, {step, std::move(outcomes[run].work)}, outcomes[run].declared,
                values(run));
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const int value = step.outputs[i];
      if (value < 0 || facts_[value].same_as != value) continue;
      if (is_folded) set_known(value);
      if (outcomes.size() > 1) add_slope(step, value, outcomes[0].declared[i]);
      if (!is_folded && std::holds_alternative<CopyWork>(outcomes[0].work)) {
        facts_[value].copy_of = step.inputs[0];
      }
    }
    if (number != kNoNumber) number_outputs(step, number);
    if (has_work && !is_folded) {
      draft_.plan.actions.push_back({{std::move(step), std::move(outcomes[0].work)}});
    }
  }

  void set_known(int value) {
    known_[value] = true;
    draft_.origins[value].kind = Origin::kKnown;
  }

  void add_output(const Step& step, size_t i, std::span<const Outcome> outcomes) {
    using enum DeclaredOutput::Kind;
    const int value = step.outputs[i];
    const DeclaredOutput& output = outcomes[0].declared[i];
    const int source = output.source >= 0 ? step.inputs[output.source] : -1;
    bool is_source = output.kind == kView;
    for (size_t run = 0; is_source && run < outcomes.size(); ++run) {
      is_source = is_same_view(values(run)[source].tensor, outcomes[run].declared[i].value.tensor);
    }
    if (is_source) {
      facts_[value].same_as = source;
      return;
    }
    const bool extends = output.kind == kNew && take_room(source, output.value.tensor.shape());
    for (size_t run = 0; run < outcomes.size(); ++run) {
      const Value& declared = outcomes[run].declared[i].value;
      values(run)[value] =
          extends ? placeholder(declared.tensor.info(), values()[source].tensor.strides())
                  : declared;
    }
    if (output.kind == kNew) {
      draft_.origins[value] =
          extends ? Origin{Origin::kExtension, source} : Origin{Origin::kWritten};
    } else if (output.kind == kKnown || known_[source]) {
      set_known(value);
    } else {
      const bool is_in_plan = draft_.origins[source].kind == Origin::kKnown;
      draft_.origins[value] =
          is_in_plan ? Origin{Origin::kKnown} : Origin{Origin::kView, draft_.root(source)};
    }
  }

  // Only one step may append to an input.
  bool take_room(int input, const Shape& shape) {
    if (input < 0 || input >= code_.inputs || shape.rank() == 0) return false;
    return std::ranges::equal(shape, std::exchange(rooms_[input], {}), std::less_equal());
  }

  // Works out how the output of a step whose inputs vary does so itself.
  void add_slope(const Step& step, int value, const DeclaredOutput& output) {
    const Samples samples = samples_of(value);
    const bool is_view = output.kind == DeclaredOutput::Kind::kView;
    const Variation of_source =
        is_view ? draft_.variation_of(step.inputs[output.source]) : Variation::kNone;
    // Each run has a small known result in memory of its own, and shares that of any other.
    const bool is_computed = is_view ? of_source == Variation::kElements
                                     : known_[value] && samples[0]->data() != samples[1]->data();
    // Nothing says that what a binder works out from such elements stays on a line.
    if (is_computed && output.kind == DeclaredOutput::Kind::kKnown &&
        step.operation->op != "Shape" &&
        std::ranges::count(draft_.variations_of(step.inputs), Variation::kElements) > 0) {
      throw CannotGrow();
    }
    Slope slope = is_computed ? Slope::of_elements(samples, forecast_->last)
                              : Slope::of_layout(samples, forecast_->last);
    // A view moves with its source.
    if (of_source == Variation::kLayout) slope.variation = Variation::kLayout;
    if (slope.variation == Variation::kNone) return;
    if (slope.variation == Variation::kLayout) {
      known_[value] = false;
    } else {
      values()[value] = Tensor::copy_of(values()[value].tensor);
    }
    draft_.origins[value].variation = slope.variation;
    slope.value = value;
    slopes_.push_back(slope);
  }

  void add_growth() {
    for (const Plan::Action& action : draft_.plan.actions) {
      const std::vector<int>& inputs = action.step.inputs;
      if (draft_.any_varies(inputs) && !takes_any_lengths(action, draft_.variations_of(inputs)))
        return;
    }
    std::erase_if(
        slopes_, [&](auto& slope) { return draft_.variation_of(slope.value) == Variation::kNone; });
    draft_.plan.growth = {*forecast_, std::move(slopes_)};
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
    if (forecast_ != nullptr) throw CannotGrow();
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

  const Environment& environment_;
  // Without the profiler, since folding is no step of a run.
  const Run run_;
  const Code& code_;
  const Forecast* forecast_;
  Draft draft_;
  // These hold only what steps with varying inputs read and write.
  std::array<std::vector<Value>, kBoundRuns - 1> other_runs_;
  std::vector<Slope> slopes_;
  // For each input, until a step has taken it.
  std::vector<Shape> rooms_;
  std::vector<bool> known_;
  std::vector<Facts> facts_;
  std::vector<Step> postponed_;
  Numbering numbering_;
  std::vector<int64_t> numbers_;
  std::unordered_map<int64_t, std::vector<int>> outputs_by_number_;
};

}  // namespace

Draft bind_steps(const Environment& environment, const Run& run, const Code& code,
                 const Signature& signature, const Forecast* forecast) {
  return StepBinder(environment, run, code, forecast).bind(signature);
}

}  // namespace swath::graph
