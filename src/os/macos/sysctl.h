// What macOS says about the machine, under the names that `sysctl hw` lists.
#pragma once

#include <cstdint>
#include <string>

namespace swath::os {

// Zero if the system does not know the name.
int64_t sysctl_number(const std::string& name);

// A property of a core's "performance level", such as ".l2cachesize". Level 0 has the fastest
// cores. macOS gives its cores no numbers that a program could use, so they are counted from there.
std::string sysctl_name_for_core(int core, const char* property);

// Empty if the system does not know the name.
std::string sysctl_text(const std::string& name);

}  // namespace swath::os
