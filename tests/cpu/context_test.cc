#include "swath/context.h"

#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "base/check.h"
#include "cpu/cgroup.h"
#include "cpu/environment.h"
#include "support/expect.h"
#include "swath/machine.h"

namespace swath::test {
namespace {

// Sets an environment variable for the length of a scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

Context context_with(const std::string& threads, const std::string& isa) {
  const Variable first("SWATH_THREADS", threads);
  const Variable second("SWATH_ISA", isa);
  return context_from_environment();
}

TEST(Context, TakesItsOptions) {
  const CpuInfo cpu = cpu_info();
  EXPECT_EQ(Context().threads(), cpu.cores);
  EXPECT_EQ(Context().isa(), cpu.tiers.back());
  EXPECT_EQ(Context({.threads = 5}).threads(), 5);
  for (const std::string& tier : cpu.tiers) {
    EXPECT_EQ(Context({.threads = 1, .isa = tier}).isa(), tier);
  }
  EXPECT_TRUE(throws([] { Context({.threads = -1}); }, "threads is -1"));
  EXPECT_TRUE(throws([] { Context({.threads = 1025}); }, "it must be from 1 to 1024"));
  EXPECT_TRUE(throws([] { Context({.isa = "mmx"}); }, "isa is 'mmx'; the choices are"));
}

TEST(Context, ReadsTheEnvironment) {
  const CpuInfo cpu = cpu_info();
  const Context set = context_with("3", cpu.tiers.front());
  EXPECT_EQ(set.threads(), 3);
  EXPECT_EQ(set.isa(), cpu.tiers.front());
  const Context empty = context_with("", "");
  EXPECT_EQ(empty.threads(), cpu.cores);
  EXPECT_EQ(empty.isa(), cpu.tiers.back());
  for (const char* threads : {"two", "2.5", "-1", "99999999999"}) {
    EXPECT_TRUE(throws([&] { context_with(threads, ""); }, "SWATH_THREADS")) << threads;
  }
  EXPECT_TRUE(throws([] { context_with("", "mmx"); }, "SWATH_ISA"));
}

TEST(Context, CountsOnlyTheCoresInItsAffinityMask) {
  std::thread([] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(Context().threads(), 1);
  }).join();
}

// The quota of a machine where the process is in `groups` and /sys/fs/cgroup has `files`.
std::optional<int64_t> quota_with(const std::string& groups,
                                  const std::map<std::string, std::string>& files) {
  std::string root = testing::TempDir() + "swath_cgroup_XXXXXX";
  require(mkdtemp(root.data()) != nullptr, "could not make ", root);
  const auto write = [](const std::filesystem::path& path, const std::string& contents) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << contents << "\n";
  };
  write(root + "/proc/self/cgroup", groups);
  for (const auto& [name, contents] : files) write(text(root, "/sys/fs/cgroup/", name), contents);
  const std::optional<int64_t> cores = cgroup_cores(root);
  std::filesystem::remove_all(root);
  return cores;
}

TEST(Cgroup, Version2TakesTheSmallestQuotaAbove) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "1000 100000"}}), 1);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/a/b:1/c", {{"a/cpu.max", "800000 100000"},
                                       {"a/b:1/cpu.max", "150000 50000"},
                                       {"a/b:1/c/cpu.max", "max 100000"},
                                       {"other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Cgroup, Version1IsFoundWhereAContainerMountsIt) {
  const std::string groups = "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n0::/";
  const auto files = [](const char* quota) {
    return std::map<std::string, std::string>{{"cpu,cpuacct/cpu.cfs_quota_us", quota},
                                              {"cpu,cpuacct/cpu.cfs_period_us", "100000"}};
  };
  EXPECT_EQ(quota_with(groups, files("400000")), 4);
  EXPECT_EQ(quota_with(groups, files("-1")), std::nullopt);
  EXPECT_EQ(quota_with("", {}), std::nullopt);
}

}  // namespace
}  // namespace swath::test
