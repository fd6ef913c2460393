#include <tuple>

#include "opencl/runtime/queue.h"

namespace swath {

std::vector<std::string> devices() {
  std::vector<std::string> names{"cpu"};
  const size_t count = opencl::list_devices().ids.size();
  for (size_t i = 0; i < count; ++i) names.push_back(text("opencl:", i));
  return names;
}

Device::Device(const std::string& name, const DeviceOptions& options) {
  if (name == "cpu") return;
  cl_device_id id = opencl::find_device(name);
  // They stay open, so that a process compiles each program once and its models can share tensors.
  // Nor are they closed as it ends, when the driver may be gone.
  static std::mutex mutex;
  static auto& opened =
      *new std::map<std::tuple<cl_device_id, std::string, bool>, std::shared_ptr<State>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<State>& state = opened[{id, options.cache_folder, options.tune}];
  if (!state) state = State::open(id, options);
  state_ = state;
}

Device Device::from_queue(cl_command_queue queue, const DeviceOptions& options) {
  Device device;
  device.state_ = State::adopt(queue, options);
  return device;
}

std::string Device::name() const {
  if (is_cpu()) return "cpu";
  const std::vector<cl_device_id> ids = opencl::list_devices().ids;
  const auto found = std::ranges::find(ids, state_->id);
  // A caller's queue may be on a part of a device, which has no number.
  return found == ids.end() ? "opencl" : text("opencl:", found - ids.begin());
}

std::string Device::description() const {
  return is_cpu() ? "" : opencl::device_text(state_->id, CL_DEVICE_NAME);
}

DeviceOptions Device::options() const { return is_cpu() ? DeviceOptions() : state_->options; }

cl_command_queue Device::queue() const { return is_cpu() ? nullptr : state_->queue.get(); }

void Device::wait() const {
  if (!is_cpu()) SWATH_CL(clFinish, queue());
}

}  // namespace swath
