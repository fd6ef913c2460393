#include "os/shared_library.h"

#include <dlfcn.h>

namespace swath::os {

SharedLibrary SharedLibrary::first_of(std::initializer_list<const char*> names) {
  SharedLibrary library;
  for (const char* name : names) {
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
