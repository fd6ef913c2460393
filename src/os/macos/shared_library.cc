#include "os/shared_library.h"

namespace swath::os {

SharedLibrary SharedLibrary::opencl() {
  return first_of({"/System/Library/Frameworks/OpenCL.framework/OpenCL"});
}

}  // namespace swath::os
