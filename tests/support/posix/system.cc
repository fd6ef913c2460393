#include "support/system.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <mach/mach.h>
#endif

#include <cstdlib>
#include <ctime>

#include "base/check.h"

namespace swath::test {

bool set_variable(const char* name, const char* value) {
  return (value != nullptr ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

std::shared_ptr<std::byte> map_between_guards(int64_t bytes) {
  const int64_t mapped = bytes + 2 * page_bytes();
  void* mapping = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapping != MAP_FAILED, "could not map ", mapped, " bytes");
  std::byte* inside = static_cast<std::byte*>(mapping) + page_bytes();
  mprotect(inside, bytes, PROT_READ | PROT_WRITE);
  return {inside, [=](std::byte*) { munmap(mapping, mapped); }};
}

#if defined(__APPLE__)
CpuClock clock_of_this_thread() {
  return [thread = pthread_mach_thread_np(pthread_self())] {
    thread_extended_info_data_t info{};
    mach_msg_type_number_t count = THREAD_EXTENDED_INFO_COUNT;
    require(thread_info(thread, THREAD_EXTENDED_INFO, reinterpret_cast<thread_info_t>(&info),
                        &count) == KERN_SUCCESS,
            "could not read a thread's clock");
    return std::chrono::nanoseconds(info.pth_user_time + info.pth_system_time);
  };
}
#else
CpuClock clock_of_this_thread() {
  clockid_t clock{};
  require(pthread_getcpuclockid(pthread_self(), &clock) == 0, "this thread has no clock");
  return [clock] {
    timespec time{};
    require(clock_gettime(clock, &time) == 0, "could not read a thread's clock");
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
}

std::set<int> affinity_of_this_thread() {
  cpu_set_t mask{};
  require(sched_getaffinity(0, sizeof mask, &mask) == 0, "could not read this thread's cores");
  std::set<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.insert(core);
  }
  return cores;
}

void pin_this_thread() {
  const int core = sched_getcpu();
  cpu_set_t mask{};
  CPU_SET(core, &mask);
  require(sched_setaffinity(0, sizeof mask, &mask) == 0, "could not pin this thread");
}
#endif

}  // namespace swath::test
