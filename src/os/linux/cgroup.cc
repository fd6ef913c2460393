#include "os/linux/cgroup.h"

#include <fstream>
#include <sstream>
#include <vector>

namespace swath::os {
namespace {

// No quota is "max" in version 2 and -1 in version 1.
std::optional<int64_t> quota_of(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(folder + "/cpu.max") >> quota >> period;
  std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
  std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota - 1) / period + 1;
}

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

// A path in mountinfo has octal escapes, such as \040 for a space.
std::string unescaped(std::string path) {
  for (size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] != '\\') continue;
    const int code = (path[at + 1] - '0') * 64 + (path[at + 2] - '0') * 8 + (path[at + 3] - '0');
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

struct Mount {
  bool is_version_2;
  std::string group;   // the control group at its top
  std::string folder;  // where it is mounted
};

// Lines read "36 25 0:30 /group /folder rw shared:9 - cgroup cgroup rw,cpuacct,cpu".
std::vector<Mount> mounts_with_quotas(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream table(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::string skipped, group, folder, type, options;
    fields >> skipped >> skipped >> skipped >> group >> folder;
    while (skipped != "-" && fields) fields >> skipped;
    fields >> type >> skipped >> options;
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(options))) {
      mounts.push_back({type == "cgroup2", unescaped(group), root + unescaped(folder)});
    }
  }
  return mounts;
}

// Where `group` is within the mount, as "" or "/a/b". A container may have only its own mounted.
std::optional<std::string> path_within(const Mount& mount, const std::string& group) {
  // In a namespace of its own, a process sees its group as "/", whatever the mount calls it.
  if (group == "/") return "";
  if (mount.group == "/") return group;
  if (!(group + "/").starts_with(mount.group + "/")) return std::nullopt;
  return group.substr(mount.group.size());
}

}  // namespace

std::optional<int64_t> cgroup_cores(const std::string& root) {
  const std::vector<Mount> mounts = mounts_with_quotas(root);
  std::optional<int64_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Lines read "4:cpu,cpuacct:/group", or "0::/group" in version 2.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    for (const Mount& mount : mounts) {
      if (mount.is_version_2 ? !controllers.empty() : !lists_cpu(controllers)) continue;
      const std::optional<std::string> within = path_within(mount, group);
      if (!within) continue;
      for (std::string path = *within + "/"; path.starts_with('/');) {
        path.erase(path.rfind('/'));
        const auto cores = quota_of(mount.folder + path);
        if (cores && (!least || *cores < *least)) least = cores;
      }
    }
  }
  return least;
}

}  // namespace swath::os
