#include "support/system.h"

#include <cstdlib>

#include "base/check.h"
#include "os/windows/api.h"

namespace swath::test {

// Windows has no empty variables: setting one removes it.
bool set_variable(const char* name, const char* value) {
  return _putenv_s(name, value != nullptr ? value : "") == 0;
}

int64_t page_bytes() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::shared_ptr<std::byte> map_between_guards(int64_t bytes) {
  static const int64_t page = page_bytes();
  void* mapping = VirtualAlloc(nullptr, bytes + 2 * page, MEM_RESERVE, PAGE_NOACCESS);
  require(mapping != nullptr, "could not map ", bytes, " bytes");
  std::byte* inside = static_cast<std::byte*>(mapping) + page;
  if (bytes > 0) VirtualAlloc(inside, bytes, MEM_COMMIT, PAGE_READWRITE);
  return {inside, [=](std::byte*) { VirtualFree(mapping, 0, MEM_RELEASE); }};
}

CpuClock clock_of_this_thread() {
  const std::shared_ptr<void> thread(
      OpenThread(THREAD_QUERY_INFORMATION, FALSE, GetCurrentThreadId()), CloseHandle);
  return [thread] {
    FILETIME start, end, kernel, user;
    require(GetThreadTimes(thread.get(), &start, &end, &kernel, &user) != 0,
            "could not read a thread's clock");
    const auto ticks = [](FILETIME time) {
      return int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
    };
    return std::chrono::nanoseconds(100 * (ticks(kernel) + ticks(user)));
  };
}

std::set<int> affinity_of_this_thread() {
  GROUP_AFFINITY affinity{};
  require(GetThreadGroupAffinity(GetCurrentThread(), &affinity) != 0,
          "could not read this thread's cores");
  std::set<int> cores;
  for (int place = 0; place < 64; ++place) {
    if (affinity.Mask >> place & 1) cores.insert(64 * affinity.Group + place);
  }
  return cores;
}

void pin_this_thread() {
  require(
      SetThreadAffinityMask(GetCurrentThread(), DWORD_PTR{1} << GetCurrentProcessorNumber()) != 0,
      "could not pin this thread");
}

}  // namespace swath::test
