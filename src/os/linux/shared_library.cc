#include "os/shared_library.h"

namespace swath::os {

// Android and some boards have only the name without a version.
SharedLibrary SharedLibrary::opencl() { return first_of({"libOpenCL.so.1", "libOpenCL.so"}); }

}  // namespace swath::os
