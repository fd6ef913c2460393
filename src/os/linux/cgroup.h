// The CPU time that a container or a service manager allows this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace swath::os {

// The smallest quota of the process's control groups and those above them, in cores, rounded up.
// Both versions of control groups count. `root` is where /proc and /sys are.
std::optional<int64_t> cgroup_cores(const std::string& root = "");

}  // namespace swath::os
