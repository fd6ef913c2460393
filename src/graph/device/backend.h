// What the planner and the executor need of a device other than the CPU. src/opencl/ provides it.
//
// The device has an arena of its own, with the host's layout, so a value keeps its strides and its
// offset wherever a step reads it.
#pragma once

#include "graph/steps/step.h"

namespace swath::graph {

// A step as the device's own commands.
class DeviceStep {
 public:
  virtual ~DeviceStep() = default;

  // Compiles its kernels and uploads its weights. Until then it is only a description.
  virtual void prepare() = 0;
  // Working space, which comes after the tensors in the arena.
  virtual int64_t scratch_bytes() const = 0;
  // For profiles.
  virtual std::string kernel() const = 0;
};

// One workspace's share of the device. Only `wait` and `map` wait, and the destructor.
class DeviceArena {
 public:
  virtual ~DeviceArena() = default;

  // Forgets the places of values, and any contents.
  virtual void reserve(int64_t tensor_bytes, int64_t scratch_bytes, int values) = 0;
  // Where a value's first element is, in bytes.
  virtual void place(int value, int64_t offset) = 0;
  virtual void place(int value, const DeviceTensor& within, int64_t offset) = 0;

  virtual void enqueue(const DeviceStep& step) = 0;
  // The host's memory must stay as it is until the next wait.
  virtual void upload(Interval bytes, const std::byte* from) = 0;
  virtual void download(Interval bytes, std::byte* to) = 0;
  // Both throw for a step that found bad data.
  virtual void wait() = 0;
  virtual std::byte* map(Interval bytes) = 0;
  // Does nothing if nothing is mapped.
  virtual void unmap() = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Whether its memory is the host's, so that mapping it copies nothing.
  virtual bool shares_memory() const = 0;
  // The step on this device, or why it must stay on the CPU. `is_known` marks the values that have
  // their contents already.
  virtual Result<std::shared_ptr<DeviceStep>> lower(const Work& work, const Operands& operands,
                                                    const std::vector<bool>& is_known) const = 0;
  virtual std::unique_ptr<DeviceArena> new_arena() const = 0;
};

// Null for the CPU.
std::shared_ptr<const Backend> backend_of(const ModelOptions& options);
bool computes_in_float16(const Device& device);

// For a tensor that a caller gives to a model.
void require_dense_on(const Device& device, std::string_view name, const DeviceTensor& tensor);

}  // namespace swath::graph
