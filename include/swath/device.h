// OpenCL devices, tensors that stay on them, and operators that run there.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "swath/tensor.h"

// `cl_command_queue` and `cl_mem` point to these, so no OpenCL header is needed here.
struct _cl_command_queue;  // NOLINT(bugprone-reserved-identifier)
struct _cl_mem;            // NOLINT(bugprone-reserved-identifier)

namespace swath {

class Arange;
class Conv;
class MaxUnpool;
class Pool;
class Preprocess;
class Remap;

/// "cpu", and then "opencl:0" and so on for each OpenCL device. Without a driver there are none.
SWATH_API std::vector<std::string> devices();

/// How an OpenCL device gets its kernels ready.
struct DeviceOptions {
  /// A folder that keeps compiled programs and tunings from one start to the next. It is made if it
  /// is missing. Empty keeps nothing.
  std::string cache_folder{};
  /// Times several work-group sizes for each new kernel and shape. That makes the first run slow,
  /// and changes no result. Tunings that are in the cache are used either way.
  bool tune = false;
};

/// The CPU, or an OpenCL device with its command queue. It is a cheap handle, and safe to use from
/// many threads at once. Devices that are opened with the same name and options are the same one.
class SWATH_API Device {
 public:
  /// The CPU.
  Device() = default;
  /// One of `devices()`, or "opencl" for the first GPU, or else the first OpenCL device.
  Device(const std::string& name, const DeviceOptions& options = {});
  /// The same for a literal.
  Device(const char* name) : Device(std::string(name)) {}
  /// Works in the caller's in-order queue, and so in its context and on its device.
  static Device from_queue(_cl_command_queue* queue, const DeviceOptions& options = {});

  /// Whether it is the CPU, and not an OpenCL device.
  bool is_cpu() const { return state_ == nullptr; }
  /// As in `devices()`.
  std::string name() const;
  /// What the driver calls it. Empty for the CPU.
  std::string description() const;
  /// Those that it was opened with.
  DeviceOptions options() const;
  /// For the caller's own commands. Null for the CPU.
  _cl_command_queue* queue() const;
  /// Returns when all that is in the queue has run.
  void wait() const;

  /// Whether they are the same device with the same queue, and so can share tensors.
  bool operator==(const Device&) const = default;

  class State;
  /// For Swath's own use.
  const std::shared_ptr<State>& state() const { return state_; }

 private:
  std::shared_ptr<State> state_;
};

/// Elements in an OpenCL buffer. Copies share it.
class SWATH_API DeviceTensor {
 public:
  /// Dense and uninitialised.
  DeviceTensor(const Device& device, const TensorInfo& info);
  /// In the caller's buffer, which is retained, starting `offset` elements in. Strides must not be
  /// negative, and empty ones are dense.
  DeviceTensor(const Device& device, _cl_mem* buffer, const TensorInfo& info,
               const Strides& strides = {}, int64_t offset = 0);
  /// A dense copy of the host's elements.
  static DeviceTensor copy_of(const Device& device, const TensorView& view);

  /// Where it is.
  const Device& device() const;
  /// Its type and shape.
  const TensorInfo& info() const;
  /// For the caller's own commands.
  _cl_mem* buffer() const;

  /// Calls `use` with the elements, to read or write, once the queue has run. Where the device
  /// shares the host's memory, nothing is copied.
  void map(const std::function<void(const MutableView&)>& use) const;
  /// Copies the host's elements in. They have the same type and shape, and any strides.
  void write(const TensorView& view) const;
  /// A dense copy on the host, once the queue has run.
  Tensor read() const;

  struct State;
  /// For Swath's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// An operator on an OpenCL device. Integer results and indices are the CPU's.
class SWATH_API DeviceOperator {
 public:
  /// From x to y, and to the indices if its options ask for them.
  DeviceOperator(const Device& device, const Pool& pool);
  /// From x and the indices to y.
  DeviceOperator(const Device& device, const MaxUnpool& unpool);
  /// From x to y.
  DeviceOperator(const Device& device, const Conv& conv);
  /// From nothing to y.
  DeviceOperator(const Device& device, const Arange& range);
  /// From an image to another. A transparent border needs an output to be given.
  DeviceOperator(const Device& device, const Remap& remap);
  /// From a frame, as one tensor or as its planes, to a network's input.
  DeviceOperator(const Device& device, const Preprocess& preprocess);

  /// Puts the work in the queue. Only unpooling waits for it, to check its indices. If `outputs` is
  /// empty they are made and added, so that the next call uses them again.
  void run(const std::vector<DeviceTensor>& inputs, std::vector<DeviceTensor>& outputs) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace swath
