#include "graph/profiler.h"

namespace swath::graph {

void Profiler::begin(const Plan::Action& action) {
  const std::shared_ptr<const Operation>& operation = action.step.operation;
  Entry& outer = entries_[open_.back()];
  const auto [found, is_new] = outer.inner_by_operation.emplace(operation, entries_.size());
  const size_t index = found->second;
  if (is_new) {
    outer.inner.push_back(index);
    const int depth = static_cast<int>(open_.size()) - 1;
    entries_.push_back({{.name = operation->name, .op = operation->op, .depth = depth}});
  }
  open_.push_back(index);
  Entry& entry = entries_[index];
  entry.started = Clock::now();
  if (index == 1) entries_[0].started = entry.started;
  if (is_new) {
    entry.layer.start = std::chrono::duration<double>(entry.started - entries_[0].started).count();
  }
}

void Profiler::end(const Plan::Action& action, const Operands& operands) {
  const Clock::time_point now = Clock::now();
  Entry& entry = entries_[open_.back()];
  open_.pop_back();
  LayerProfile& layer = entry.layer;
  const bool is_first_trip = layer.seconds == 0;
  layer.seconds += std::chrono::duration<double>(now - entry.started).count();
  layer.flops += flops_of(action.work, operands);
  layer.bytes += bytes_of(action.work, operands);
  if (!is_first_trip) return;
  if (operands.has_output(0)) layer.output = operands.output().info();
  const auto* crossing = std::get_if<CrossingWork>(&action.work);
  layer.device = action.is_on_device() || crossing != nullptr ? device_ : "cpu";
  layer.why_on_cpu = action.why_on_cpu;
  if (action.is_on_device()) {
    layer.kernel = action.on_device->kernel();
  } else if (action.lowered.explain) {
    const std::string lines = action.lowered.explain(operands);
    layer.kernel = lines.substr(0, lines.find('\n'));
  }
}

std::vector<LayerProfile> Profiler::layers() const {
  std::vector<LayerProfile> layers;
  list_inside(entries_[0], layers);
  return layers;
}

void Profiler::list_inside(const Entry& entry, std::vector<LayerProfile>& layers) const {
  for (const size_t index : entry.inner) {
    layers.push_back(entries_[index].layer);
    list_inside(entries_[index], layers);
  }
}

}  // namespace swath::graph
