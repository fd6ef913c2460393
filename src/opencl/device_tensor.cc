#include <limits>

#include "base/views.h"
#include "opencl/tensor_state.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

constexpr std::string_view kOp = "DeviceTensor";

const std::shared_ptr<opencl::Queue>& queue_of(const Device& device) {
  require(!device.is_cpu(), kOp, ": the device is the CPU, whose tensors are plain ones");
  return device.state();
}

void map_elements(const DeviceTensor::State& tensor, cl_map_flags access,
                  FunctionRef<void(const MutableView&)> use) {
  if (tensor.info.elements() == 0) return use(Tensor(tensor.info));
  std::byte* const mapped = tensor.buffer.map(tensor.bytes(), access);
  try {
    use(MutableView(mapped, tensor.info, tensor.strides));
  } catch (...) {
    tensor.buffer.unmap(mapped);
    throw;
  }
  tensor.buffer.unmap(mapped);
}

}  // namespace

Interval DeviceTensor::State::bytes() const {
  return {offset, checked_add(offset, byte_span(view(0)).end)};
}

void DeviceTensor::State::require_on(const Device& wanted, std::string_view subject) const {
  if (device == wanted) return;
  fail(subject, " is on ", device.name(), " with another queue than that of ", wanted.name(),
       "; make both from one Device");
}

DeviceTensor::DeviceTensor(const Device& device, const TensorInfo& info)
    : state_(new State{device, info, (info.elements(), dense_strides(info.shape)), 0,
                       opencl::Buffer(queue_of(device), info.bytes(), text("the tensor ", info))}) {
}

DeviceTensor::DeviceTensor(const Device& device, cl_mem buffer, const TensorInfo& info,
                           const Strides& strides, int64_t offset) {
  require_addressable(info.shape);
  const Strides steps = strides.rank() == 0 ? dense_strides(info.shape) : strides;
  require(steps.rank() == info.shape.rank() && offset >= 0 &&
              std::ranges::all_of(steps, [](int64_t step) { return step >= 0; }),
          kOp, ": the strides are ", steps, " and the offset is ", offset, "; ", info,
          " needs a stride for each axis, and none may be negative");
  state_.reset(new State{device, info, steps, checked_mul(offset, size_of(info.dtype)),
                         opencl::Buffer(queue_of(device), buffer)});
  const int64_t end = state_->bytes().end;
  require(end <= state_->buffer.bytes(), kOp, ": ", info, " ends at byte ", end,
          ", but the buffer has ", state_->buffer.bytes());
  require(end <= std::numeric_limits<int32_t>::max(), kOp, ": ", info, " ends at byte ", end,
          ", but kernels reach only the first 2 GiB of a buffer");
}

DeviceTensor DeviceTensor::copy_of(const Device& device, const TensorView& view) {
  DeviceTensor tensor(device, view.info());
  tensor.write(view);
  return tensor;
}

const Device& DeviceTensor::device() const { return state_->device; }
const TensorInfo& DeviceTensor::info() const { return state_->info; }
cl_mem DeviceTensor::buffer() const { return state_->buffer.get(); }

void DeviceTensor::map(const std::function<void(const MutableView&)>& use) const {
  map_elements(*state_, CL_MAP_READ | CL_MAP_WRITE, use);
}

void DeviceTensor::write(const TensorView& view) const {
  require(view.info() == info(), kOp, ": cannot write ", view.info(), " into ", info());
  require_output(kOp, state_->view(0), info());
  static const Context& context = *new Context({.threads = 1});
  // The gaps of a strided tensor must keep what they hold.
  map_elements(*state_, state_->view(0).is_dense() ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE,
               [&](const MutableView& own) { ops::copy(context, view, own); });
}

Tensor DeviceTensor::read() const {
  Tensor copy;
  map_elements(*state_, CL_MAP_READ, [&](const MutableView& own) { copy = Tensor::copy_of(own); });
  return copy;
}

}  // namespace swath
