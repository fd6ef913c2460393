#include "os/shared_library.h"

#include <dlfcn.h>

namespace swath::os {

SharedLibrary SharedLibrary::opencl() {
  SharedLibrary library;
  // Android and some boards have only the name without a version.
  for (const char* name : {"libOpenCL.so.1", "libOpenCL.so"}) {
    library.handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library.handle_ != nullptr) {
      library.problem_.clear();
      break;
    }
    if (library.problem_.empty()) library.problem_ = dlerror();
  }
  return library;
}

void* SharedLibrary::function(const char* name) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, name);
}

}  // namespace swath::os
