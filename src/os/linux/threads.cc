#include "os/threads.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "os/linux/cgroup.h"
#include "os/linux/openmp.h"

namespace swath::os {
namespace {

Cores cores_of_thread(pid_t thread) {
  cpu_set_t mask;
  if (sched_getaffinity(thread, sizeof mask, &mask) != 0) return {};
  Cores cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.insert(core);
  }
  return before_openmp_pinned(cores);
}

}  // namespace

Cores cores_of_caller() { return cores_of_thread(0); }

Cores cores_of_process() { return cores_of_thread(getpid()); }

std::optional<int64_t> quota_in_cores() { return cgroup_cores(); }

bool confine(std::thread& thread, const Cores& cores) {
  cpu_set_t mask{};
  for (const int core : cores) {
    if (core >= 0 && core < CPU_SETSIZE) CPU_SET(core, &mask);
  }
  return pthread_setaffinity_np(thread.native_handle(), sizeof mask, &mask) == 0;
}

std::thread start_thread(const char* name, std::function<void()> work) {
  std::thread thread(std::move(work));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

}  // namespace swath::os
