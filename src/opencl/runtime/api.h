// The OpenCL 1.2 functions that Swath calls. They are found at run time, so that the library starts
// on a machine that has no OpenCL.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "base/check.h"
#include "os/threads.h"

#define SWATH_OPENCL_FUNCTIONS(F) \
  F(clBuildProgram)               \
  F(clCreateBuffer)               \
  F(clCreateCommandQueue)         \
  F(clCreateContext)              \
  F(clCreateKernel)               \
  F(clCreateProgramWithBinary)    \
  F(clCreateProgramWithSource)    \
  F(clEnqueueMapBuffer)           \
  F(clEnqueueNDRangeKernel)       \
  F(clEnqueueReadBuffer)          \
  F(clEnqueueUnmapMemObject)      \
  F(clEnqueueWriteBuffer)         \
  F(clFinish)                     \
  F(clFlush)                      \
  F(clGetCommandQueueInfo)        \
  F(clGetDeviceIDs)               \
  F(clGetDeviceInfo)              \
  F(clGetKernelWorkGroupInfo)     \
  F(clGetMemObjectInfo)           \
  F(clGetPlatformIDs)             \
  F(clGetProgramBuildInfo)        \
  F(clGetProgramInfo)             \
  F(clReleaseCommandQueue)        \
  F(clReleaseContext)             \
  F(clReleaseKernel)              \
  F(clReleaseMemObject)           \
  F(clReleaseProgram)             \
  F(clRetainCommandQueue)         \
  F(clRetainContext)              \
  F(clRetainMemObject)            \
  F(clSetKernelArg)

// Calls a function that returns a status, and throws unless that is success.
#define SWATH_CL(function, ...) \
  ::swath::opencl::check(::swath::opencl::driver().function(__VA_ARGS__), #function)

namespace swath::opencl {

struct Api {
#define SWATH_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  SWATH_OPENCL_FUNCTIONS(SWATH_DECLARE)
#undef SWATH_DECLARE

  // Why the functions are null, if they are.
  std::string problem;
  // The process that loaded them. A forked child lacks the driver's threads, and would hang.
  int64_t process = os::process_id();
};

// Tests replace its functions, to count calls and to make them fail.
Api& api();
inline bool driver_is_gone() { return os::threads_are_gone(api().process); }
// Returns `api()`, or throws if the driver is gone.
const Api& driver();

void check(cl_int status, const char* function);

// A destructor could do nothing about a failure, so these ignore their status.
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    if (!driver_is_gone()) release(handle);
  }

  static void release(cl_command_queue queue) { api().clReleaseCommandQueue(queue); }
  static void release(cl_context context) { api().clReleaseContext(context); }
  static void release(cl_kernel kernel) { api().clReleaseKernel(kernel); }
  static void release(cl_mem memory) { api().clReleaseMemObject(memory); }
  static void release(cl_program program) { api().clReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

template <class T>
T device_info(cl_device_id device, cl_device_info what) {
  T value{};
  SWATH_CL(clGetDeviceInfo, device, what, sizeof(T), &value, nullptr);
  return value;
}

std::string device_text(cl_device_id device, cl_device_info what);

}  // namespace swath::opencl
