#include "os/stack.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace swath::os {
namespace {

// Zero for the main thread, whose stack grows on demand.
uintptr_t lowest_of_stack() {
  pthread_attr_t attributes;
  if (syscall(SYS_gettid) == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0)
    return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

}  // namespace

bool has_stack_for(int64_t bytes) {
  thread_local const uintptr_t lowest = lowest_of_stack();
  // A coroutine's own stack may lie below, and the difference then wraps to a large one.
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - lowest >=
         static_cast<uint64_t>(bytes);
}

}  // namespace swath::os
