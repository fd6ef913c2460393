// Offers each step to the device, and leaves on the CPU those that it declines. Wherever the run
// passes from one to the other, an action is added that brings over what the other side has
// written.
#include <map>

#include "graph/plan/stages.h"

namespace swath::graph {
namespace {

class ByteRanges {
 public:
  void add(Interval bytes) {
    take(bytes);
    if (bytes.size() > 0) ends_[bytes.begin] = bytes.end;
  }

  // Removes those bytes, and returns the parts of them that were here.
  std::vector<Interval> take(Interval bytes) {
    std::vector<Interval> taken;
    auto range = ends_.upper_bound(bytes.begin);
    if (range != ends_.begin() && std::prev(range)->second > bytes.begin) --range;
    while (bytes.size() > 0 && range != ends_.end() && range->first < bytes.end) {
      const auto [begin, end] = *range;
      range = ends_.erase(range);
      taken.push_back({std::max(begin, bytes.begin), std::min(end, bytes.end)});
      if (begin < bytes.begin) ends_[begin] = bytes.begin;
      if (end > bytes.end) ends_[bytes.end] = end;
    }
    return taken;
  }

 private:
  // By their beginnings.
  std::map<int64_t, int64_t> ends_;
};

Interval shifted(Interval bytes, int64_t by) { return {bytes.begin + by, bytes.end + by}; }

class DeviceAssigner {
 public:
  DeviceAssigner(const Environment& environment, Draft& draft)
      : context_(environment.context),
        backend_(*environment.backend),
        plan_(draft.plan),
        device_(plan_.device.emplace()),
        in_arena_(plan_.values.size()),
        input_of_(plan_.values.size(), -1) {
    for (const Origin& origin : draft.origins) {
      const auto value = static_cast<int>(is_known_.size());
      is_known_.push_back(origin.kind == Origin::kKnown);
      if (origin.kind == Origin::kInput) input_of_[value] = value;
    }
    for (const Plan::Home& home : plan_.in_inputs) input_of_[home.value] = home.input;
    for (const Plan::Home& home : plan_.in_arena) {
      in_arena_[home.value] = shifted(byte_span(tensor(home.value)), home.offset);
    }
    // What an unplanned step makes may be a view of the arena, which must then stay where it is.
    device_.is_mapped = backend_.shares_memory() && plan_.unplanned_values.empty();
    plan_.movable.clear();
  }

  void assign() {
    for (Plan::Action& action : plan_.actions) offer(action);
    const bool is_used = std::ranges::any_of(plan_.actions, &Plan::Action::is_on_device);
    device_.tensor_bytes = is_used ? plan_.arena_bytes : 0;
    device_.is_mapped &= is_used;
    for (Plan::Action& action : std::exchange(plan_.actions, {})) {
      go_to(action.is_on_device());
      for (const int value : action.step.inputs) read(value);
      for (const int value : action.step.outputs) write(value);
      plan_.actions.push_back(std::move(action));
    }
    add_output_copies();
    go_to(false);
    for (const int value : plan_.outputs) read(value);
  }

 private:
  const Tensor& tensor(int value) const { return plan_.values[value].tensor; }

  void offer(Plan::Action& action) const {
    const Operands operands(context_, action.step, plan_.values);
    const auto lowered = backend_.lower(action.work, operands, is_known_);
    if (lowered) action.on_device = lowered.value();
    action.why_on_cpu = lowered.reason();
  }

  void go_to(bool device) {
    // The host must map the arena before it first uses it.
    const bool is_ready = !plan_.actions.empty() || !device_.is_mapped;
    if (device == is_on_device_ && is_ready) return;
    const auto operation =
        std::make_shared<const Operation>(Operation{"", device ? "ToDevice" : "ToCpu"});
    is_on_device_ = device;
    crossing_ = plan_.actions.size();
    plan_.actions.push_back({{{operation}, CrossingWork{device}}});
  }

  // Brings bytes of the arena up to date on the side that the run is on.
  void fetch(Interval bytes) {
    if (!crossing_ || bytes.size() == 0) return;
    auto& crossing = std::get<CrossingWork>(plan_.actions[*crossing_].work);
    Interval& used = crossing.used;
    used = used.size() == 0
               ? bytes
               : Interval{std::min(used.begin, bytes.begin), std::max(used.end, bytes.end)};
    if (device_.is_mapped) return;
    for (const Interval part : stale_[is_on_device_].take(bytes)) crossing.copies.push_back(part);
  }

  void read(int value) {
    if (value < 0) return;
    fetch(in_arena_[value]);
    const int input = input_of_[value];
    if (input < 0) return;
    if (!is_on_device_) {
      device_.inputs_on_host.insert(input);
    } else if (!device_.input_offsets.contains(input)) {
      const Interval bytes = byte_span(tensor(input));
      const int64_t start = round_up(device_.tensor_bytes, kCacheLine);
      device_.input_offsets[input] = start - bytes.begin;
      device_.tensor_bytes = checked_add(start, bytes.size());
    }
  }

  void write(int value) {
    if (value < 0) return;
    const Interval bytes = in_arena_[value];
    if (bytes.size() == 0) return;
    // The gaps of a strided value hold others, which travel with it.
    if (bytes.size() == tensor(value).info().bytes()) stale_[is_on_device_].take(bytes);
    fetch(bytes);
    stale_[!is_on_device_].add(bytes);
  }

  // A run whose outputs stay on the device ends with these, in place of the last crossing.
  void add_output_copies() {
    if (!is_on_device_ || plan_.rest) return;
    std::vector<Value> values = plan_.values;
    const auto destination = static_cast<int>(values.size());
    values.emplace_back();
    std::vector<bool> is_known = is_known_;
    is_known.push_back(false);
    const auto copy = std::make_shared<const Operation>(Operation{"", "Copy", 1});
    std::vector<std::shared_ptr<DeviceStep>> copies;
    for (const int value : plan_.outputs) {
      ByteRanges stale = stale_[true];
      const bool is_there = device_.is_mapped || stale.take(in_arena_[value]).empty();
      if (in_arena_[value].size() == 0 || !is_there) return;
      values.back() = placeholder(tensor(value).info());
      const Step step{copy, {value}, {destination}};
      const auto lowered = backend_.lower(CopyWork(), Operands(context_, step, values), is_known);
      if (!lowered) return;
      copies.push_back(lowered.value());
    }
    device_.output_copies = std::move(copies);
  }

  const Context& context_;
  const Backend& backend_;
  Plan& plan_;
  DevicePlan& device_;
  // For each value.
  std::vector<bool> is_known_;
  std::vector<Interval> in_arena_;
  std::vector<int> input_of_;

  bool is_on_device_ = false;
  // The action that brought the run to this side.
  std::optional<size_t> crossing_;
  // On the host, and on the device.
  ByteRanges stale_[2];
};

}  // namespace

void assign_devices(const Environment& environment, Draft& draft) {
  DeviceAssigner(environment, draft).assign();
}

}  // namespace swath::graph
