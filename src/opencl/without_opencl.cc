// With CMake's SWATH_OPENCL off, this takes the place of the rest of the folder. Programs still
// link, and learn the reason when they ask for a device.
#include "base/check.h"
#include "graph/device/backend.h"

namespace swath {
namespace {

[[noreturn]] void refuse_device() {
  fail("this build of Swath leaves out the OpenCL back end (SWATH_OPENCL)");
}

}  // namespace

std::vector<std::string> devices() { return {"cpu"}; }

Device::Device(const std::string& name, const DeviceOptions&) {
  if (name.starts_with("opencl")) refuse_device();
  require(name == "cpu", "device is '", name, "'; this build has only cpu");
}
Device Device::from_queue(_cl_command_queue*, const DeviceOptions&) { refuse_device(); }
std::string Device::name() const { return "cpu"; }
std::string Device::description() const { return {}; }
DeviceOptions Device::options() const { return {}; }
_cl_command_queue* Device::queue() const { return nullptr; }
void Device::wait() const {}

DeviceTensor::DeviceTensor(const Device&, const TensorInfo&) { refuse_device(); }
DeviceTensor::DeviceTensor(const Device&, _cl_mem*, const TensorInfo&, const Strides&, int64_t) {
  refuse_device();
}
DeviceTensor DeviceTensor::copy_of(const Device&, const TensorView&) { refuse_device(); }
const Device& DeviceTensor::device() const { refuse_device(); }
const TensorInfo& DeviceTensor::info() const { refuse_device(); }
_cl_mem* DeviceTensor::buffer() const { refuse_device(); }
void DeviceTensor::map(const std::function<void(const MutableView&)>&) const { refuse_device(); }
void DeviceTensor::write(const TensorView&) const { refuse_device(); }
Tensor DeviceTensor::read() const { refuse_device(); }

DeviceOperator::DeviceOperator(const Device&, const Pool&) { refuse_device(); }
DeviceOperator::DeviceOperator(const Device&, const MaxUnpool&) { refuse_device(); }
DeviceOperator::DeviceOperator(const Device&, const Conv&) { refuse_device(); }
DeviceOperator::DeviceOperator(const Device&, const Arange&) { refuse_device(); }
DeviceOperator::DeviceOperator(const Device&, const Remap&) { refuse_device(); }
DeviceOperator::DeviceOperator(const Device&, const Preprocess&) { refuse_device(); }
void DeviceOperator::run(const std::vector<DeviceTensor>&, std::vector<DeviceTensor>&) const {
  refuse_device();
}

std::shared_ptr<const graph::Backend> graph::backend_of(const ModelOptions&) { return nullptr; }
bool graph::computes_in_float16(const Device&) { return false; }
void graph::require_dense_on(const Device&, std::string_view, const DeviceTensor&) {
  refuse_device();
}

}  // namespace swath
