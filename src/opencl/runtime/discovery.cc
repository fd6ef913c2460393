#include "opencl/runtime/discovery.h"

#include <algorithm>
#include <limits>
#include <mutex>

namespace swath::opencl {
namespace {

// What a loader returns when it has no driver: CL_PLATFORM_NOT_FOUND_KHR.
constexpr cl_int kNoPlatform = -1001;

// Kernels count elements in 32 bits.
constexpr cl_ulong kLargestBuffer = std::numeric_limits<int32_t>::max();

// A GPU hides the wait for memory by switching between items. This many fit in a unit of Mali's or
// NVIDIA's when each has 64 registers or more.
constexpr int64_t kItemsPerGpuUnit = 512;

bool has_extension(cl_device_id device, std::string_view name) {
  return text(" ", device_text(device, CL_DEVICE_EXTENSIONS), " ").find(text(" ", name, " ")) !=
         std::string::npos;
}

bool is_gpu(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

void add_devices(cl_platform_id platform, std::vector<cl_device_id>& all) {
  cl_uint count = 0;
  const cl_int status = driver().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return;
  check(status, "clGetDeviceIDs");
  std::vector<cl_device_id> ids(count);
  SWATH_CL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr);
  all.insert(all.end(), ids.begin(), ids.end());
}

}  // namespace

DeviceList list_devices() {
  if (!api().problem.empty()) return {{}, api().problem};
  if (const auto usable = attempt([] { return &driver(); }); !usable) return {{}, usable.reason()};
  // Some drivers set themselves up in their first call, without a lock.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  cl_uint count = 0;
  const cl_int status = driver().clGetPlatformIDs(0, nullptr, &count);
  if (status != kNoPlatform) check(status, "clGetPlatformIDs");
  if (status == kNoPlatform || count == 0) return {{}, "no OpenCL driver is installed"};
  std::vector<cl_platform_id> platforms(count);
  SWATH_CL(clGetPlatformIDs, count, platforms.data(), nullptr);

  DeviceList list{{}, "the OpenCL drivers have found no device"};
  for (cl_platform_id platform : platforms) {
    // One broken driver must not hide the others.
    const auto listed = attempt([&] { return add_devices(platform, list.ids), true; });
    if (!listed) list.problem = listed.reason();
  }
  return list;
}

cl_device_id find_device(std::string_view name) {
  require(name == "opencl" || name.starts_with("opencl:"), "device is '", name,
          "'; the choices are cpu, opencl, and opencl:0 and so on");
  const auto [ids, problem] = list_devices();
  require(!ids.empty(), "device is '", name, "', but ", problem);
  if (name == "opencl") {
    const auto gpu = std::ranges::find_if(ids, is_gpu);
    return gpu != ids.end() ? *gpu : ids.front();
  }
  std::string choices;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (name == text("opencl:", i)) return ids[i];
    choices += text(", opencl:", i, " (", device_text(ids[i], CL_DEVICE_NAME), ")");
  }
  fail("device is '", name, "'; this machine has cpu", choices);
}

Limits::Limits(cl_device_id device)
    : memory_bytes(static_cast<int64_t>(device_info<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE))),
      buffer_bytes(static_cast<int64_t>(
          std::min(device_info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), kLargestBuffer))),
      local_bytes(static_cast<int64_t>(device_info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE))),
      busy_items(device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS) *
                 (is_gpu(device) ? kItemsPerGpuUnit : 1)),
      group_items(static_cast<int64_t>(device_info<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE))),
      group_lengths{1, 1, 1},
      vector_floats(device_info<cl_uint>(device, CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT)),
      has_float16(has_extension(device, "cl_khr_fp16")),
      has_int64(device_text(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
                has_extension(device, "cles_khr_int64")),
      divides_exactly((device_info<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      shares_memory(device_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0) {
  std::vector<size_t> lengths(device_info<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  SWATH_CL(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, lengths.size() * sizeof(size_t),
           lengths.data(), nullptr);
  std::copy_n(lengths.begin(), std::min<size_t>(lengths.size(), 3), group_lengths.begin());
}

}  // namespace swath::opencl
