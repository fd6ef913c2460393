// Finds the OpenCL devices, and what each can do.
#pragma once

#include <array>
#include <vector>

#include "opencl/runtime/api.h"

namespace swath::opencl {

struct DeviceList {
  // In the order of the platforms. "opencl:N" is the N-th.
  std::vector<cl_device_id> ids;
  // Why there are none.
  std::string problem;
};

DeviceList list_devices();

// For "opencl" or "opencl:N".
cl_device_id find_device(std::string_view name);

struct Limits {
  explicit Limits(cl_device_id device);

  int64_t memory_bytes, buffer_bytes, local_bytes;
  // About how many work items it takes to keep the device busy.
  int64_t busy_items;
  // The most work items in a group, in all and along each axis.
  int64_t group_items;
  std::array<int64_t, 3> group_lengths;
  // How many floats one instruction of a work item takes. On a GPU that is four at most.
  int64_t vector_floats;
  bool has_float16, has_int64, divides_exactly, shares_memory;
};

}  // namespace swath::opencl
