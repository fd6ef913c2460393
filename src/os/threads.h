// Which cores threads run on.
#pragma once

#include <cstdint>
#include <set>
#include <thread>

namespace swath::os {

using Cores = std::set<int>;

// The cores that the calling thread may use, or none if the system does not say. Where OpenMP has
// pinned the thread, they are those that it had before: that pinning is meant for OpenMP's work.
Cores cores_of_caller();

// The same for the main thread, whose cores are the ones that `taskset` sets for a process.
Cores cores_of_process();

// False if the process may use none of them.
bool confine(std::thread& thread, const Cores& cores);

// The name that debuggers and `top` show.
void set_name(std::thread& thread, const char* name);

int64_t process_id();

}  // namespace swath::os
