#include "os/threads.h"

#include <pthread.h>

#include <algorithm>

#include "os/macos/sysctl.h"

namespace swath::os {

// macOS has neither affinity nor quotas: any thread may run on any core.
Cores cores_of_process() {
  Cores cores;
  const int64_t count = sysctl_number("hw.logicalcpu");
  for (int core = 0; core < count; ++core) cores.insert(core);
  return cores;
}

Cores cores_of_caller() { return cores_of_process(); }

std::optional<int64_t> quota_in_cores() { return std::nullopt; }

bool confine(std::thread& /*thread*/, const Cores& cores) {
  return std::ranges::includes(cores, cores_of_process());
}

// A thread can name only itself.
std::thread start_thread(const char* name, std::function<void()> work) {
  return std::thread([name, work = std::move(work)] {
    pthread_setname_np(name);
    work();
  });
}

}  // namespace swath::os
