// Threads, and the cores that they run on.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <thread>

namespace swath::os {

using Cores = std::set<int>;

// The cores that the calling thread may use, or none if the system does not say. Where OpenMP has
// pinned the thread, they are those that it had before: that pinning is meant for OpenMP's work.
Cores cores_of_caller();

// The same for the main thread, whose cores are the ones that `taskset` sets for a process.
Cores cores_of_process();

// The CPU time that a container or a service manager allows this process, rounded up.
std::optional<int64_t> quota_in_cores();

// False if the process may use none of them, or the system cannot keep a thread to them.
bool confine(std::thread& thread, const Cores& cores);

// `name` is a literal, which debuggers and `top` show.
std::thread start_thread(const char* name, std::function<void()> work);

int64_t process_id();

// Whether the threads that this process started have vanished without returning, so that they must
// not be woken or joined. They have in a forked child, and on Windows while the process exits.
bool threads_are_gone(int64_t process);

}  // namespace swath::os
