// One open OpenCL device, and the buffers in its memory.
#pragma once

#include <atomic>

#include "base/arithmetic.h"
#include "opencl/runtime/programs.h"
#include "swath/device.h"

namespace swath {

// A class that is nested in an exported one would be exported too.
class [[gnu::visibility("hidden")]] Device::State {
 public:
  // Makes a context and a queue.
  static std::shared_ptr<State> open(cl_device_id id, const DeviceOptions& options);
  static std::shared_ptr<State> adopt(cl_command_queue queue, const DeviceOptions& options);

  State(cl_device_id id, opencl::Owned<cl_context> context, opencl::Owned<cl_command_queue> queue,
        const DeviceOptions& options);

  cl_device_id id;
  opencl::Owned<cl_context> context;
  opencl::Owned<cl_command_queue> queue;
  DeviceOptions options;
  opencl::Limits limits;
  opencl::DiskCache cache;
  opencl::Programs programs;
  // The size of all the buffers that Swath has made here.
  std::atomic<int64_t> bytes_in_use = 0;
  // Threads share kernels, so this is held from setting one's arguments until it is in the queue.
  std::mutex launch_mutex;
  // The work groups that timing has chosen: see work_groups.h.
  std::mutex tunings_mutex;
  std::map<std::string, std::string> tunings;
};

namespace opencl {

using Queue = Device::State;

class Buffer {
 public:
  // `purpose` is for the error, as in "a tensor".
  Buffer(std::shared_ptr<Queue> queue, int64_t bytes, std::string_view purpose,
         const void* contents = nullptr);
  // Retains a caller's.
  Buffer(std::shared_ptr<Queue> queue, cl_mem memory);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  cl_mem get() const { return memory_.get(); }
  int64_t bytes() const { return bytes_; }

  // Waits for the queue.
  std::byte* map(Interval bytes, cl_map_flags access) const;
  void unmap(std::byte* mapped) const;

 private:
  std::shared_ptr<Queue> queue_;
  Owned<cl_mem> memory_;
  int64_t bytes_ = 0, counted_bytes_ = 0;
};

}  // namespace opencl
}  // namespace swath
