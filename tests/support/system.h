// What the tests need of the operating system. None of it goes through src/os/, which it checks.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>

namespace swath::test {

// Sets an environment variable, or removes it if `value` is null. False if that fails.
bool set_variable(const char* name, const char* value);

int64_t page_bytes();

// Whole pages, between two that cannot be read or written.
std::shared_ptr<std::byte> map_between_guards(int64_t bytes);

// Gives the time that one thread has spent on a core. Any thread may call it.
using CpuClock = std::function<std::chrono::nanoseconds()>;
CpuClock clock_of_this_thread();

#if !defined(__APPLE__)
#define SWATH_HAS_AFFINITY
std::set<int> affinity_of_this_thread();

// To the core that it is on.
void pin_this_thread();
#endif

}  // namespace swath::test
