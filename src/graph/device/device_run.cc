#include "graph/device/device_run.h"

namespace swath::graph {

void DeviceRun::set_up(const Plan& plan) {
  const DevicePlan& device = plan.device.value();
  // The one value more is where `output_copies` write.
  arena_->reserve(device.tensor_bytes, device.scratch_bytes,
                  static_cast<int>(plan.values.size()) + 1);
  for (const Plan::Home& home : plan.in_arena) arena_->place(home.value, home.offset);
}

void DeviceRun::begin(const Plan& plan, std::span<Value> inputs, const DeviceCall* call) {
  const DevicePlan& device = plan.device.value();
  const auto place = [&](int value, int input, int64_t offset) {
    const auto start = device.input_offsets.find(input);
    if (start == device.input_offsets.end()) return;
    if (call != nullptr) return arena_->place(value, call->input(input), offset);
    arena_->place(value, start->second + offset);
  };
  for (const Plan::Home& home : plan.in_inputs) place(home.value, home.input, home.offset);
  for (const auto& [input, offset] : device.input_offsets) {
    place(input, input, 0);
    if (call != nullptr) continue;
    const Tensor& tensor = inputs[input].tensor;
    const Interval bytes = byte_span(tensor);
    arena_->upload({offset + bytes.begin, offset + bytes.end},
                   static_cast<const std::byte*>(tensor.data()) + bytes.begin);
  }
  if (call == nullptr) return;
  for (const int input : device.inputs_on_host) inputs[input] = call->input(input).read();
}

std::byte* DeviceRun::cross(const Plan& plan, const CrossingWork& work, std::byte* host) {
  if (work.to_device) {
    arena_->unmap();
    for (const Interval bytes : work.copies) arena_->upload(bytes, host + bytes.begin);
    return host;
  }
  if (plan.device.value().is_mapped && work.used.size() > 0) {
    return arena_->map(work.used) - work.used.begin;
  }
  for (const Interval bytes : work.copies) arena_->download(bytes, host + bytes.begin);
  arena_->wait();
  return host;
}

void DeviceRun::copy_outputs(const Plan& plan, const DeviceCall& call) {
  const auto destination = static_cast<int>(plan.values.size());
  for (int i = 0; i < std::ssize(plan.outputs); ++i) {
    const TensorInfo& info = plan.values[plan.outputs[i]].tensor.info();
    arena_->place(destination, call.output(i, info), 0);
    arena_->enqueue(*plan.device.value().output_copies[i]);
  }
  arena_->wait();
}

}  // namespace swath::graph
