#include "opencl/runtime/queue.h"

namespace swath {

using opencl::api;
using opencl::driver;
using opencl::Owned;

namespace {

std::string driver_identity(cl_device_id id) {
  std::string identity;
  for (const cl_device_info what :
       {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    identity += opencl::device_text(id, what) + "\n";
  }
  return identity;
}

template <class T>
T queue_info(cl_command_queue queue, cl_command_queue_info what) {
  T value{};
  SWATH_CL(clGetCommandQueueInfo, queue, what, sizeof(T), &value, nullptr);
  return value;
}

template <class T>
T buffer_info(cl_mem memory, cl_mem_info what) {
  T value{};
  SWATH_CL(clGetMemObjectInfo, memory, what, sizeof(T), &value, nullptr);
  return value;
}

}  // namespace

std::shared_ptr<Device::State> Device::State::open(cl_device_id id, const DeviceOptions& options) {
  const auto platform = opencl::device_info<cl_platform_id>(id, CL_DEVICE_PLATFORM);
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int status = CL_SUCCESS;
  Owned<cl_context> context(
      driver().clCreateContext(properties, 1, &id, nullptr, nullptr, &status));
  opencl::check(status, "clCreateContext");
  Owned<cl_command_queue> queue(driver().clCreateCommandQueue(context.get(), id, 0, &status));
  opencl::check(status, "clCreateCommandQueue");
  return std::make_shared<State>(id, std::move(context), std::move(queue), options);
}

std::shared_ptr<Device::State> Device::State::adopt(cl_command_queue queue,
                                                    const DeviceOptions& options) {
  require(api().problem.empty(), "from_queue: ", api().problem);
  require(queue != nullptr, "from_queue: the queue is null");
  const auto properties = queue_info<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES);
  require((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          "from_queue: the queue runs commands out of order; it must run them in order");
  const auto id = queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE);
  const auto context = queue_info<cl_context>(queue, CL_QUEUE_CONTEXT);
  SWATH_CL(clRetainContext, context);
  Owned<cl_context> own_context(context);
  SWATH_CL(clRetainCommandQueue, queue);
  return std::make_shared<State>(id, std::move(own_context), Owned<cl_command_queue>(queue),
                                 options);
}

Device::State::State(cl_device_id id, Owned<cl_context> context, Owned<cl_command_queue> queue,
                     const DeviceOptions& options)
    : id(id),
      context(std::move(context)),
      queue(std::move(queue)),
      options(options),
      limits(id),
      cache(options.cache_folder, driver_identity(id)),
      programs(this->context.get(), id, limits, cache) {}

namespace opencl {

Buffer::Buffer(std::shared_ptr<Queue> queue, int64_t bytes, std::string_view purpose,
               const void* contents)
    : queue_(std::move(queue)), bytes_(bytes) {
  const Limits& limits = queue_->limits;
  require(bytes <= limits.buffer_bytes, "OpenCL: ", purpose, " needs ", bytes,
          " bytes, but the device's largest buffer has ", limits.buffer_bytes);
  // Drivers promise memory that they do not have, and then fail far from the cause.
  const int64_t left = limits.memory_bytes - queue_->bytes_in_use;
  require(bytes <= left, "OpenCL: the device is out of memory: ", purpose, " needs ", bytes,
          " bytes, and ", left, " of its ", limits.memory_bytes, " are left");
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  // Phones map only such memory without copying it.
  if (limits.shares_memory) flags |= CL_MEM_ALLOC_HOST_PTR;
  if (bytes == 0) contents = nullptr;
  if (contents != nullptr) flags |= CL_MEM_COPY_HOST_PTR;
  cl_int status = CL_SUCCESS;
  memory_.reset(driver().clCreateBuffer(queue_->context.get(), flags, std::max<int64_t>(bytes, 1),
                                        const_cast<void*>(contents), &status));
  check(status, "clCreateBuffer");
  queue_->bytes_in_use += counted_bytes_ = bytes;
}

Buffer::Buffer(std::shared_ptr<Queue> queue, cl_mem memory) : queue_(std::move(queue)) {
  require(memory != nullptr, "DeviceTensor: the buffer is null");
  require(buffer_info<cl_mem_object_type>(memory, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER,
          "DeviceTensor: the memory is an image; it must be a buffer");
  require(buffer_info<cl_context>(memory, CL_MEM_CONTEXT) == queue_->context.get(),
          "DeviceTensor: the buffer belongs to another context than the device's");
  bytes_ = static_cast<int64_t>(buffer_info<size_t>(memory, CL_MEM_SIZE));
  SWATH_CL(clRetainMemObject, memory);
  memory_.reset(memory);
}

Buffer::~Buffer() { queue_->bytes_in_use -= counted_bytes_; }

std::byte* Buffer::map(Interval bytes, cl_map_flags access) const {
  cl_int status = CL_SUCCESS;
  void* mapped =
      driver().clEnqueueMapBuffer(queue_->queue.get(), get(), CL_TRUE, access, bytes.begin,
                                  bytes.size(), 0, nullptr, nullptr, &status);
  check(status, "clEnqueueMapBuffer");
  return static_cast<std::byte*>(mapped);
}

void Buffer::unmap(std::byte* mapped) const {
  SWATH_CL(clEnqueueUnmapMemObject, queue_->queue.get(), get(), mapped, 0, nullptr, nullptr);
}

}  // namespace opencl
}  // namespace swath
