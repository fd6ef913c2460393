#include "opencl/runtime/api.h"

#include "os/shared_library.h"

namespace swath::opencl {
namespace {

Api load_api() {
  const os::SharedLibrary library = os::SharedLibrary::opencl();
  if (!library.problem().empty()) {
    return {.problem = "no OpenCL loader is installed: " + library.problem()};
  }
  Api found;
  const char* missing = nullptr;
  const auto find = [&](const char* name) {
    void* function = library.function(name);
    if (function == nullptr) missing = name;
    return function;
  };
#define SWATH_FIND(name) found.name = reinterpret_cast<decltype(found.name)>(find(#name));
  SWATH_OPENCL_FUNCTIONS(SWATH_FIND)
#undef SWATH_FIND
  if (missing != nullptr) return {.problem = text("the OpenCL loader lacks ", missing)};
  return found;
}

const char* meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of memory or of other resources";
    case CL_OUT_OF_HOST_MEMORY:
      return "the driver is out of host memory";
    case CL_MAP_FAILURE:
      return "the buffer cannot be mapped";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return "an earlier command has failed";
    case CL_INVALID_COMMAND_QUEUE:
      return "the command queue is not valid";
    case CL_INVALID_MEM_OBJECT:
      return "the buffer is not valid";
    case CL_INVALID_OPERATION:
      return "the buffer or the device does not allow that";
    case CL_INVALID_BUFFER_SIZE:
      return "the device has no buffer of that size";
    default:
      return "the driver refused the call";
  }
}

}  // namespace

Api& api() {
  // It is never destroyed, since objects may be released as the program ends.
  static Api& loaded = *new Api(load_api());
  return loaded;
}

const Api& driver() {
  require(!driver_is_gone(),
          "OpenCL: this process was forked from one that had used OpenCL, and "
          "lacks the driver's threads; start it afresh, or fork earlier");
  return api();
}

void check(cl_int status, const char* function) {
  if (status == CL_SUCCESS) return;
  fail("OpenCL: ", meaning_of(status), " (", function, " returned ", status, ")");
}

std::string device_text(cl_device_id device, cl_device_info what) {
  size_t size = 0;
  SWATH_CL(clGetDeviceInfo, device, what, 0, nullptr, &size);
  std::string value(size, '\0');
  SWATH_CL(clGetDeviceInfo, device, what, size, value.data(), nullptr);
  return value.substr(0, value.find('\0'));
}

}  // namespace swath::opencl
