#include "cpu/cgroup.h"

#include <fstream>

#include "base/arithmetic.h"

namespace swath {
namespace {

// No quota is "max" in version 2 and -1 in version 1.
std::optional<int64_t> quota_of(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(folder + "/cpu.max") >> quota >> period;
  std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
  std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return ceil_div(quota, period);
}

}  // namespace

std::optional<int64_t> cgroup_cores(const std::string& root) {
  std::optional<int64_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Lines read "4:cpu,cpuacct:/path", or "0::/path" in version 2.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && text(",", controllers, ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A container may have only its own group mounted, at the top, so missing folders are usual.
    for (path += '/'; path.starts_with('/');) {
      path.erase(path.rfind('/'));
      const auto cores = quota_of(text(root, "/sys/fs/cgroup/", controllers, path));
      if (cores && (!least || *cores < *least)) least = cores;
    }
  }
  return least;
}

}  // namespace swath
