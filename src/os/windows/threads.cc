#include "os/threads.h"

#include <atomic>
#include <bit>
#include <vector>

#include "os/path.h"
#include "os/windows/topology.h"

namespace swath::os {
namespace {

HANDLE handle_of(std::thread& thread) {
#if defined(__WINPTHREADS_VERSION) && !defined(_LIBCPP_VERSION)
  return pthread_gethandle(thread.native_handle());
#else
  return reinterpret_cast<HANDLE>(thread.native_handle());
#endif
}

// A mask covers one group. One that has all of its group is taken to allow the other groups too,
// since that is how a thread starts out.
Cores cores_allowed_by(const GROUP_AFFINITY& affinity) {
  if (std::popcount(affinity.Mask) < static_cast<int>(GetActiveProcessorCount(affinity.Group))) {
    return cores_in(affinity);
  }
  Cores all;
  for_each_entry(RelationProcessorCore, [&](const TopologyEntry& entry) {
    all.merge(cores_in(entry.Processor.GroupMask[0]));
  });
  return all;
}

}  // namespace

Cores cores_of_caller() {
  GROUP_AFFINITY affinity{};
  if (!GetThreadGroupAffinity(GetCurrentThread(), &affinity)) return {};
  return cores_allowed_by(affinity);
}

Cores cores_of_process() {
  GROUP_AFFINITY affinity{};
  DWORD_PTR of_system = 0;
  if (!GetThreadGroupAffinity(GetCurrentThread(), &affinity) ||
      !GetProcessAffinityMask(GetCurrentProcess(), &affinity.Mask, &of_system)) {
    return {};
  }
  // A process with threads in several groups has no mask.
  if (affinity.Mask == 0) affinity.Mask = ~KAFFINITY{0};
  return cores_allowed_by(affinity);
}

// Containers set a hard cap on their job, in hundredths of a percent of the whole machine.
std::optional<int64_t> quota_in_cores() {
  constexpr DWORD kEnabledHardCap =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION control{};
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &control,
                                 sizeof control, nullptr) ||
      (control.ControlFlags & kEnabledHardCap) != kEnabledHardCap || control.CpuRate == 0) {
    return std::nullopt;
  }
  return (int64_t{control.CpuRate} * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) - 1) / 10000 + 1;
}

// A thread can be kept to one group only. So threads take turns, and each group gets a share of
// them that matches its share of the cores.
bool confine(std::thread& thread, const Cores& cores) {
  std::vector<int> usable;
  for (const int core : cores_of_process()) {
    if (cores.contains(core)) usable.push_back(core);
  }
  if (usable.empty()) return false;
  static std::atomic<size_t> turn = 0;
  GROUP_AFFINITY affinity{};
  affinity.Group = static_cast<WORD>(usable[turn++ % usable.size()] / kGroupSize);
  for (const int core : usable) {
    if (core / kGroupSize == affinity.Group) affinity.Mask |= KAFFINITY{1} << core % kGroupSize;
  }
  return SetThreadGroupAffinity(handle_of(thread), &affinity, nullptr) != 0;
}

std::thread start_thread(const char* name, std::function<void()> work) {
  static const auto describe =
      system_function<HRESULT WINAPI(HANDLE, PCWSTR)>(L"kernelbase", "SetThreadDescription");
  const std::filesystem::path wide_name = to_path(name);
  stay_loaded();
  std::thread thread(std::move(work));
  if (describe != nullptr) describe(handle_of(thread), wide_name.c_str());
  return thread;
}

int64_t process_id() { return GetCurrentProcessId(); }

// A DLL's static objects are destroyed after Windows has ended every other thread.
bool threads_are_gone(int64_t /*process*/) {
  const auto is_exiting = system_function<BOOLEAN NTAPI()>(L"ntdll", "RtlDllShutdownInProgress");
  return is_exiting != nullptr && is_exiting() != 0;
}

}  // namespace swath::os
