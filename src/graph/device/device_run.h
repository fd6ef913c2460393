// The device's side of a workspace: it keeps the values' places there, and moves bytes across.
#pragma once

#include "base/memory.h"
#include "graph/plan/plan.h"

namespace swath::graph {

// The tensors of a call whose inputs and outputs stay on the device.
struct DeviceCall {
  FunctionRef<const DeviceTensor&(int input)> input;
  // Finds or makes a dense tensor of that type and shape.
  FunctionRef<const DeviceTensor&(int output, const TensorInfo&)> output;
};

class DeviceRun {
 public:
  explicit DeviceRun(const Backend& backend) : arena_(backend.new_arena()) {}

  // For a plan that is not the last one's.
  void set_up(const Plan& plan);
  // Sends the inputs to the device. With a `call` they are there, and those that the CPU needs are
  // fetched into `inputs`.
  void begin(const Plan& plan, std::span<Value> inputs, const DeviceCall* call);
  // `host` is the host's arena. Returns where it is now, which a mapping changes.
  std::byte* cross(const Plan& plan, const CrossingWork& work, std::byte* host);
  void enqueue(const DeviceStep& step) { arena_->enqueue(step); }
  void wait() { arena_->wait(); }
  // For a plan that has `output_copies`.
  void copy_outputs(const Plan& plan, const DeviceCall& call);
  void end() { arena_->unmap(); }

 private:
  std::unique_ptr<DeviceArena> arena_;
};

}  // namespace swath::graph
