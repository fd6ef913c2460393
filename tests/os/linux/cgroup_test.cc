#include "os/linux/cgroup.h"

#include <map>

#include "base/check.h"
#include "support/expect.h"
#include "support/temporary_folder.h"

namespace swath::test {
namespace {

using Files = std::map<std::string, std::string>;

// The quota of a machine where the process is in `groups`, and sees these mounts and files.
std::optional<int64_t> quota_with(const std::string& groups, const std::string& mounts,
                                  const Files& files) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", groups + "\n");
  root.write("proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts + "\n");
  for (const auto& [name, contents] : files) root.write(name, contents + "\n");
  return os::cgroup_cores(root.path());
}

Files version_1_files(const std::string& folder, const char* quota) {
  return {{folder + "/cpu.cfs_quota_us", quota}, {folder + "/cpu.cfs_period_us", "100000"}};
}

TEST(Cgroup, Version2TakesTheSmallestQuotaAbove) {
  const std::string mount = "30 20 0:26 / /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw";
  EXPECT_EQ(quota_with("0::/", mount, {{"/cg/cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/", mount, {{"/cg/cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(quota_with("0::/", mount, {{"/cg/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/a/b:1/c", mount,
                       {{"/cg/a/cpu.max", "800000 100000"},
                        {"/cg/a/b:1/cpu.max", "150000 50000"},
                        {"/cg/a/b:1/c/cpu.max", "max 100000"},
                        {"/cg/other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Cgroup, Version1IsFoundWhereverItIsMounted) {
  const std::string groups = "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n0::/";
  for (const char* folder : {"/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup/cpuacct,cpu", "/cg"}) {
    for (const char* options : {"rw,cpu,cpuacct", "rw,cpuacct,cpu"}) {
      const auto mount = [&](const char* group) {
        return text("31 20 0:27 ", group, " ", folder, " rw - cgroup cgroup ", options);
      };
      const auto files = [&](const char* within, const char* quota) {
        return version_1_files(text(folder, within), quota);
      };
      EXPECT_EQ(quota_with(groups, mount("/docker/1f"), files("", "400000")), 4);
      EXPECT_EQ(quota_with(groups, mount("/docker"), files("/1f", "300000")), 3);
      EXPECT_EQ(quota_with(groups, mount("/"), files("/docker", "200000")), 2);
      EXPECT_EQ(quota_with(groups, mount("/docker/1f"), files("", "-1")), std::nullopt);
      EXPECT_EQ(quota_with(groups, mount("/docker/1"), files("", "400000")), std::nullopt);
    }
  }
}

TEST(Cgroup, ReadsEscapedPathsAndPassesOverOtherControllers) {
  const Files files = version_1_files("/my groups", "200000");
  const std::string mount = "31 20 0:27 / /my\\040groups rw - cgroup none rw,";
  EXPECT_EQ(quota_with("4:cpu:/", mount + "cpu", files), 2);
  EXPECT_EQ(quota_with("4:cpu:/", mount + "cpuset", files), std::nullopt);
  EXPECT_EQ(quota_with("", "", {}), std::nullopt);
}

}  // namespace
}  // namespace swath::test
