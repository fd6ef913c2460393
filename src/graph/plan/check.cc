// Plays a finished plan through, and follows which value each byte of the arena holds.
#include <map>
#include <stdexcept>

#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

// The bytes of a view that lies at `offset`, as runs without gaps.
std::vector<Interval> runs_of(const TensorView& view, int64_t offset) {
  if (view.elements() == 0) return {};
  const int64_t size = size_of(view.dtype());
  std::vector<std::pair<int64_t, int64_t>> axes;  // the step in bytes, and the length
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t step = view.strides()[axis] * size, length = view.shape()[axis];
    if (step < 0) offset += step * (length - 1);
    if (step != 0 && length > 1) axes.emplace_back(std::abs(step), length);
  }
  std::ranges::sort(axes);
  std::vector<Interval> runs{{offset, offset + size}};
  for (const auto& [step, length] : axes) {
    if (runs.size() == 1 && runs[0].size() == step) {
      runs[0].end += step * (length - 1);
      continue;
    }
    const size_t count = runs.size();
    for (size_t i = 0; i < count * (length - 1); ++i) {
      runs.push_back({runs[i].begin + step, runs[i].end + step});
    }
  }
  return runs;
}

class Checker {
 public:
  Checker(const Plan& plan, const std::vector<Origin>& origins) : plan_(plan), origins_(origins) {
    for (const Plan::Home& home : plan.in_arena) offsets_[home.value] = home.offset;
    for (const Plan::Home& home : plan.in_inputs) offsets_[home.value] = kInAnInput;
  }

  void check() {
    for (const Plan::Action& action : plan_.actions) {
      ++now_;
      const Step& step = action.step;
      doing_ = text("node '", step.operation->name, "' (", step.operation->op, ")");
      for (const int value : step.inputs) read(value);
      for (int i = 0; i < std::ssize(step.outputs); ++i) {
        if (step.has_output(i)) write(action, step.outputs[i]);
      }
      // It reads while it writes, so its inputs must have survived.
      for (int i = 0; i < std::ssize(step.inputs); ++i) {
        if (!is_rightly_overwritten(action, i)) read(step.inputs[i]);
      }
      if (std::holds_alternative<UnplannedWork>(action.work)) {
        std::ranges::copy_if(step.inputs, std::back_inserter(viewed_), [&](int value) {
          return value >= 0 && origins_[value].kind != Origin::kUnplanned;
        });
      }
      for (const int value : action.finished) written_at_.erase(value);
    }
    doing_ = "the end of the run";
    for (const int value : plan_.outputs) read(value);
    for (const int value : viewed_) read(value);
  }

 private:
  static constexpr int64_t kInAnInput = -1;

  // Who last wrote the bytes from a key of `writers_` up to the next key.
  struct Writer {
    int time = 0, value = -1;
  };

  void insist(bool condition, int value, std::string_view fault) const {
    // No `Error`, which would pass for a refusal of bad input.
    if (condition) return;
    throw std::logic_error(text("a faulty plan: at ", doing_, ", value ", value, " ", fault));
  }

  // The view in its place, in an arena that starts where placeholders do.
  MutableView placed(int value) const {
    const Tensor& tensor = plan_.values[value].tensor;
    const int64_t shift = (offsets_.at(value) - offset_of(tensor)) / size_of(tensor.dtype());
    return reframed(tensor, tensor.shape(), tensor.strides(), shift);
  }

  bool is_in_arena(int value) const {
    return offsets_.contains(value) && offsets_.at(value) != kInAnInput;
  }

  std::vector<Interval> runs(int value, const TensorView& view) const {
    std::vector<Interval> found = runs_of(view, offset_of(view));
    for (const Interval run : found) {
      insist(run.begin >= 0 && run.end <= plan_.arena_bytes, value, "lies outside the arena");
    }
    return found;
  }

  bool is_rightly_overwritten(const Plan::Action& action, int i) const {
    const Step& step = action.step;
    return std::ranges::count(overwritable_inputs(action.work), i) > 0 && step.has_output(0) &&
           is_in_arena(step.inputs[i]) && is_in_arena(step.outputs[0]) &&
           same_elements(placed(step.inputs[i]), placed(step.outputs[0]));
  }

  void read(int value) const {
    if (value < 0) return;
    const auto [kind, source, variation] = origins_[value];
    if (kind == Origin::kKnown || kind == Origin::kInput) return;
    const int root = kind == Origin::kView ? source : value;
    insist(kind == Origin::kUnplanned || offsets_.contains(value), value, "has no home");
    if (kind == Origin::kView && origins_[root].kind == Origin::kInput) return;
    const auto written = written_at_.find(root);
    insist(written != written_at_.end(), value, "is read but was not written");
    if (kind == Origin::kUnplanned || origins_[root].kind == Origin::kExtension) return;
    for (const Interval run : runs(value, placed(value))) {
      for (auto at = std::prev(writers_.upper_bound(run.begin));
           at != writers_.end() && at->first < run.end; ++at) {
        const auto [time, writer] = at->second;
        insist(time > 0 && (time < written->second || writer == root), value, "was overwritten");
      }
    }
  }

  void write(const Plan::Action& action, int value) {
    written_at_[value] = now_;
    if (origins_[value].kind != Origin::kWritten) return;
    insist(is_in_arena(value), value, "has no home");
    const auto* concat = std::get_if<ConcatWork>(&action.work);
    if (concat == nullptr) return mark(value, placed(value));
    for (const ConcatWork::Part& part : concat->parts) {
      const int input = action.step.inputs[part.input];
      const MutableView place = concat->place_of(part, placed(value));
      const bool is_there = is_in_arena(input) && same_elements(placed(input), place);
      if (!is_there || part.conversion) mark(value, place);
    }
  }

  void mark(int value, const TensorView& view) {
    for (const Interval run : runs(value, view)) {
      const Writer after = std::prev(writers_.upper_bound(run.end))->second;
      writers_.erase(writers_.lower_bound(run.begin), writers_.upper_bound(run.end));
      writers_.insert({{run.begin, {now_, value}}, {run.end, after}});
    }
  }

  const Plan& plan_;
  const std::vector<Origin>& origins_;
  std::map<int, int64_t> offsets_;
  std::map<int, int> written_at_;
  std::map<int64_t, Writer> writers_{{0, {}}};
  // Inputs of unplanned steps, whose outputs may be views of them.
  std::vector<int> viewed_;
  int now_ = 0;
  std::string doing_;
};

}  // namespace

void check_plan(const Draft& draft) { Checker(draft.plan, draft.origins).check(); }

}  // namespace swath::graph
