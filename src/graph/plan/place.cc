// Memory is shared in four ways. A view shares that of its source. A Concat's parts are written
// straight into its output. A step overwrites an input that nothing reads later. And a buffer whose
// last reader has run is used again.
#include <utility>

#include "base/views.h"
#include "graph/plan/arena.h"
#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

// Each move into a Concat touches all that was placed before, so this keeps planning linear.
constexpr size_t kMostTenants = 256;

// A smaller output is in cache when it is copied out of the arena, and new memory would not be.
constexpr int64_t kLeastMovableBytes = 4 << 20;

bool same_steps(const TensorView& a, const TensorView& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

// The elements of `moved` that `part` is of `whole`, which is dense in some order.
MutableView same_part(const TensorView& part, const TensorView& whole, const MutableView& moved) {
  const int64_t first = byte_offset(whole, part) / size_of(whole.dtype());
  int64_t offset = 0;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    offset += first / whole.strides()[axis] % whole.shape()[axis] * moved.strides()[axis];
  }
  return reframed(moved, part.shape(), moved.strides(), offset);
}

class Placer {
 public:
  explicit Placer(Draft& draft)
      : draft_(draft),
        plan_(draft.plan),
        end_(static_cast<int>(plan_.actions.size())),
        buffer_of_(plan_.values.size(), -1),
        last_read_(plan_.values.size(), -1) {}

  void place() {
    for (int now = 0; now < end_; ++now) add_buffers(plan_.actions[now], now);
    for (const int value : plan_.outputs) read(value, end_);
    for (Plan::Action& action : plan_.actions) move_parts(action);
    for (int now = 0; now < end_; ++now) overwrite_an_input(plan_.actions[now], now);
    assign_homes();
    if (plan_.growth) {
      for (Slope& slope : plan_.growth->slopes) anchor(slope);
    }
  }

 private:
  // The value that fills a buffer, and then those that were moved into it.
  struct Tenants {
    std::vector<int> values;
    // A view depends on their strides.
    bool is_pinned = false;
  };

  Tensor& tensor(int value) { return plan_.values[value].tensor; }
  // Such a value shares its memory with no other, since their places would drift apart.
  bool varies(int value) const { return draft_.origins[value].variation != Variation::kNone; }
  int buffer_of(int value) const { return value < 0 ? -1 : buffer_of_[draft_.root(value)]; }

  void add_buffers(const Plan::Action& action, int now) {
    // The outputs of an unplanned step may be views of its inputs.
    const bool is_unplanned = std::holds_alternative<UnplannedWork>(action.work);
    for (const int value : action.step.inputs) {
      read(value, is_unplanned && buffer_of(value) >= 0 ? end_ : now);
    }
    for (const int value : action.step.outputs) {
      if (value < 0 || draft_.origins[value].kind != Origin::kWritten) continue;
      buffer_of_[value] = static_cast<int>(buffers_.size());
      buffers_.push_back({tensor(value).info().bytes(), now, now});
      tenants_.push_back({{value}});
    }
  }

  void read(int value, int when) {
    if (value < 0) return;
    last_read_[value] = std::max(last_read_[value], when);
    const int buffer = buffer_of(value);
    if (buffer < 0) return;
    buffers_[buffer].last_step = std::max(buffers_[buffer].last_step, when);
    tenants_[buffer].is_pinned |= draft_.root(value) != value;
  }

  void move_parts(Plan::Action& action) {
    auto* concat = std::get_if<ConcatWork>(&action.work);
    if (concat == nullptr || !action.step.has_output(0)) return;
    const int whole = action.step.outputs[0];
    if (buffer_of(whole) < 0 || varies(whole)) return;
    for (ConcatWork::Part& part : concat->parts) {
      // Converting a part where it lies would change it for its other readers.
      if (part.conversion) continue;
      part.is_in_place = move(action.step.inputs[part.input], concat->place_of(part, tensor(whole)),
                              buffer_of(whole));
    }
  }

  // Moves a value to where its producer then writes it and all its readers find it.
  bool move(int value, const MutableView& place, int to) {
    const int from = buffer_of(value);
    if (from < 0 || varies(value)) return false;
    const Tensor old = tensor(value);
    const Tenants& tenants = tenants_[from];
    // A producer that would have to write across its own grain is slower than a copy afterwards.
    if (tenants.values.front() != value || tenants.is_pinned ||
        tenants.values.size() >= kMostTenants || old.elements() == 0 ||
        memory_order(old).back() != memory_order(place).back()) {
      return false;
    }
    buffers_[to].first_step = std::min(buffers_[to].first_step, buffers_[from].first_step);
    buffers_[to].last_step = std::max(buffers_[to].last_step, buffers_[from].last_step);
    buffers_[from].bytes = 0;
    for (const int tenant : std::exchange(tenants_[from].values, {})) {
      tensor(tenant) = Tensor(same_part(tensor(tenant), old, place), nullptr);
      buffer_of_[tenant] = to;
      tenants_[to].values.push_back(tenant);
    }
    return true;
  }

  void overwrite_an_input(const Plan::Action& action, int now) {
    const Step& step = action.step;
    const int own = step.has_output(0) ? buffer_of(step.outputs[0]) : -1;
    if (own < 0 || tenants_[own].values.size() > 1 || varies(step.outputs[0])) return;
    const Tensor& fresh = tensor(step.outputs[0]);
    for (const int i : overwritable_inputs(action.work)) {
      const int buffer = i >= 0 && step.has_input(i) ? buffer_of(step.inputs[i]) : -1;
      if (buffer < 0 || buffers_[buffer].last_step != now || varies(step.inputs[i])) continue;
      const Tensor& old = tensor(step.inputs[i]);
      const auto shares = [&](int value) { return buffer_of(value) == buffer; };
      if (offset_of(old) == 0 && old.info() == fresh.info() && same_steps(old, fresh) &&
          buffers_[buffer].bytes == buffers_[own].bytes &&
          std::ranges::count_if(step.inputs, shares) == 1) {
        buffers_[own].successor_of = buffer;
        return;
      }
    }
  }

  bool is_movable(int value) {
    const Tenants& tenants = tenants_[buffer_of(value)];
    return tensor(value).info().bytes() >= kLeastMovableBytes && !plan_.rest && !varies(value) &&
           tenants.values == std::vector{value} && !tenants.is_pinned && tensor(value).is_dense() &&
           std::ranges::count(plan_.outputs, value) > 0;
  }

  void assign_homes() {
    plan_.arena_bytes = lay_out(buffers_, end_);
    for (int value = 0; value < std::ssize(plan_.values); ++value) {
      const Origin& origin = draft_.origins[value];
      if (const int buffer = buffer_of(value); buffer >= 0) {
        plan_.in_arena.push_back({value, -1, buffers_[buffer].offset + offset_of(tensor(value))});
        if (is_movable(value)) plan_.movable.push_back(plan_.in_arena.back());
      } else if (origin.kind == Origin::kView || origin.kind == Origin::kExtension) {
        const Origin& root = draft_.origins[draft_.root(value)];
        const int input = root.kind == Origin::kExtension ? root.source : origin.source;
        plan_.in_inputs.push_back({value, input, offset_of(tensor(value))});
      } else if (origin.kind == Origin::kUnplanned) {
        plan_.unplanned_values.push_back(value);
        const int last = last_read_[value];
        if (last >= 0 && last < end_) plan_.actions[last].finished.push_back(value);
      }
    }
  }

  void anchor(Slope& slope) {
    const Origin& origin = draft_.origins[slope.value];
    if (origin.kind == Origin::kKnown) return;
    slope.base = origin.kind == Origin::kWritten ? Slope::kArena : origin.source;
    slope.offset = offset_of(tensor(slope.value));
    if (origin.kind == Origin::kWritten) slope.offset += buffers_[buffer_of(slope.value)].offset;
  }

  const Draft& draft_;
  Plan& plan_;
  // The time at which the outputs are read.
  const int end_;
  // For each value that is written.
  std::vector<int> buffer_of_;
  std::vector<int> last_read_;
  std::vector<ArenaBuffer> buffers_;
  std::vector<Tenants> tenants_;  // of each buffer
};

}  // namespace

void place_values(Draft& draft) { Placer(draft).place(); }

}  // namespace swath::graph
