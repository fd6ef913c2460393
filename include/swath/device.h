/// @file
/// OpenCL devices, tensors that stay on them, and operators that run there.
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

/// Returns "cpu", and then "opencl:0" and so on for each OpenCL device. Without a driver there is
/// only "cpu".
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
  /// Stands for the CPU.
  Device() = default;
  /// Opens a device by name: one of `devices()`, or "opencl" for the first GPU, or else the first
  /// OpenCL device. Throws if there is no such device.
  Device(const std::string& name, const DeviceOptions& options = {});
  /// Opens a device by a name that is a string literal, with the default options.
  Device(const char* name) : Device(std::string(name)) {}
  /// Returns a device that works in the caller's in-order queue, and so in that queue's OpenCL
  /// context and on its device.
  static Device from_queue(_cl_command_queue* queue, const DeviceOptions& options = {});

  /// Returns whether this is the CPU, and not an OpenCL device.
  bool is_cpu() const { return state_ == nullptr; }
  /// Returns the device's name, as `devices()` lists it.
  std::string name() const;
  /// Returns what the driver calls the device, or an empty string for the CPU.
  std::string description() const;
  /// Returns the options that the device was opened with.
  DeviceOptions options() const;
  /// Returns the OpenCL queue, for the caller's own commands, or null for the CPU.
  _cl_command_queue* queue() const;
  /// Returns when everything in the device's queue has run.
  void wait() const;

  /// Returns whether both are the same device with the same queue, and so can share tensors.
  bool operator==(const Device&) const = default;

  class State;
  /// For Swath's own use.
  const std::shared_ptr<State>& state() const { return state_; }

 private:
  std::shared_ptr<State> state_;
};

/// A tensor in an OpenCL buffer. Copies share the buffer.
class SWATH_API DeviceTensor {
 public:
  /// Allocates a dense, uninitialised tensor on `device`.
  DeviceTensor(const Device& device, const TensorInfo& info);
  /// Wraps the caller's buffer, which is retained, starting `offset` elements in. Strides must not
  /// be negative, and empty strides mean dense.
  DeviceTensor(const Device& device, _cl_mem* buffer, const TensorInfo& info,
               const Strides& strides = {}, int64_t offset = 0);
  /// Returns a dense copy, on `device`, of the host's elements.
  static DeviceTensor copy_of(const Device& device, const TensorView& view);

  /// Returns the device that the tensor is on.
  const Device& device() const;
  /// Returns the tensor's type and shape.
  const TensorInfo& info() const;
  /// Returns the OpenCL buffer, for the caller's own commands.
  _cl_mem* buffer() const;

  /// Calls `use` with the elements, to read or write, once the queue has run. Where the device
  /// shares the host's memory, nothing is copied.
  void map(const std::function<void(const MutableView&)>& use) const;
  /// Copies the host's elements in. `view` must have the tensor's type and shape, and may have any
  /// strides.
  void write(const TensorView& view) const;
  /// Waits for the queue, and returns a dense copy on the host.
  Tensor read() const;

  struct State;
  /// For Swath's own use.
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Runs an operator on an OpenCL device. Integer results and indices equal the CPU's.
class SWATH_API DeviceOperator {
 public:
  /// Makes a pooling from `x` to `y`, and to the indices if the pool's options ask for them.
  DeviceOperator(const Device& device, const Pool& pool);
  /// Makes an unpooling from `x` and the indices to `y`.
  DeviceOperator(const Device& device, const MaxUnpool& unpool);
  /// Makes a convolution from `x` to `y`.
  DeviceOperator(const Device& device, const Conv& conv);
  /// Makes a range, which has no inputs and one output.
  DeviceOperator(const Device& device, const Arange& range);
  /// Makes a remap from one image to another. With a transparent border, `run` must be given the
  /// output.
  DeviceOperator(const Device& device, const Remap& remap);
  /// Makes a preprocessing from a frame, as one tensor or as its planes, to a network's input.
  DeviceOperator(const Device& device, const Preprocess& preprocess);

  /// Puts the work in the device's queue. Only unpooling waits for it, to check its indices. If
  /// `outputs` is empty, the outputs are made and added to it, so that the next call uses them
  /// again.
  void run(const std::vector<DeviceTensor>& inputs, std::vector<DeviceTensor>& outputs) const;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

}  // namespace swath
