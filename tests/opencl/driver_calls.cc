#include "opencl/driver_calls.h"

#include <tuple>

namespace swath::test {
namespace {

DriverCalls* watcher = nullptr;
opencl::Api real_api;

template <auto kFunction, class Return, class... Arguments>
void wrap(const char* name, Return (*&function)(Arguments...)) {
  static const char* const own_name = name;
  function = [](Arguments... arguments) -> Return {
    const cl_int status = watcher->note(own_name);
    const std::tuple all(arguments...);
    if constexpr (sizeof...(Arguments) == 9 && std::is_same_v<Return, cl_int>) {
      if (std::string_view(own_name).ends_with("Buffer"))
        watcher->blocking_copies += std::get<2>(all) != 0;
    }
    if (status == CL_SUCCESS) return (real_api.*kFunction)(arguments...);
    if constexpr (std::is_same_v<Return, cl_int>) {
      return status;
    } else {
      *std::get<sizeof...(Arguments) - 1>(all) = status;
      return nullptr;
    }
  };
}

}  // namespace

DriverCalls::DriverCalls() {
  watcher = this;
  opencl::Api& api = opencl::api();
  real_api = api;
#define SWATH_WRAP(name) wrap<&opencl::Api::name>(#name, api.name);
  SWATH_OPENCL_FUNCTIONS(SWATH_WRAP)
#undef SWATH_WRAP
  static const auto counted = api.clCreateProgramWithSource;
  api.clCreateProgramWithSource = [](cl_context context, cl_uint, const char** source,
                                     const size_t*, cl_int* status) {
    const char* both[] = {watcher->preamble.c_str(), *source};
    return counted(context, 2, both, nullptr, status);
  };
}

DriverCalls::~DriverCalls() {
  opencl::api() = real_api;
  watcher = nullptr;
}

int DriverCalls::count(std::string_view prefix) const {
  int total = 0;
  for (const auto& [name, calls] : counts) total += name.starts_with(prefix) ? calls : 0;
  return total;
}

void DriverCalls::fail(std::string function, cl_int status, int skipped) {
  failing_ = std::move(function);
  status_ = status;
  skipped_ = skipped;
}

cl_int DriverCalls::note(const char* function) {
  ++counts[function];
  return function == failing_ && skipped_-- == 0 ? status_ : CL_SUCCESS;
}

}  // namespace swath::test
