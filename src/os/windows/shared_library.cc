#include "os/shared_library.h"

#include "os/path.h"
#include "os/windows/api.h"

namespace swath::os {

SharedLibrary SharedLibrary::opencl() { return first_of({"OpenCL.dll"}); }

SharedLibrary SharedLibrary::first_of(std::initializer_list<const char*> names) {
  SharedLibrary library;
  for (const char* name : names) {
    // Beside the program and in the system's folder, but never in the current one.
    library.handle_ =
        LoadLibraryExW(to_path(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (library.handle_ != nullptr) {
      library.problem_.clear();
      break;
    }
    if (library.problem_.empty()) library.problem_ = name + (": " + last_error());
  }
  return library;
}

void* SharedLibrary::function(const char* name) const {
  if (handle_ == nullptr) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace swath::os
