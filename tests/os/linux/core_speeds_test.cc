#include "os/linux/core_speeds.h"

#include "base/check.h"
#include "cpu/cores.h"
#include "support/expect.h"
#include "support/temporary_folder.h"

namespace swath::test {
namespace {

// Of a machine whose cores have these ratings in `file`, and which lists these efficiency cores.
os::CoreSpeeds speeds_with(const char* file, const std::vector<int>& ratings,
                           const char* efficiency_cores = nullptr) {
  const TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& contents) {
    root.write("sys/devices/" + name, contents + "\n");
  };
  write("system/cpu/online", text("0-", ratings.size() - 1));
  if (efficiency_cores != nullptr) write("cpu_atom/cpus", efficiency_cores);
  for (size_t i = 0; i < ratings.size(); ++i) {
    write(text("system/cpu/cpu", i, "/", file), text(ratings[i]));
  }
  return os::core_speeds_in(root.path());
}

constexpr const char* kClockFile = "cpufreq/cpuinfo_max_freq";

TEST(CoreSpeeds, FollowArmsCapacities) {
  EXPECT_EQ(speeds_with("cpu_capacity", {256, 768, 1024}),
            (os::CoreSpeeds{{0, 0.25}, {1, 0.75}, {2, 1}}));
}

TEST(CoreSpeeds, IntelsEfficiencyCoresWorkButItsLowPowerOnesDoNot) {
  const auto laptop = speeds_with(kClockFile, {4800, 4800, 3800, 3800, 3800, 2500}, "2-4,5");
  EXPECT_EQ(cores_worth_a_thread({0, 1, 2, 3, 4, 5}, laptop), (os::Cores{0, 1, 2, 3, 4}));
  EXPECT_NEAR(slowdown_of({0, 2}, laptop), 1.8, 0.01);
  const auto without_clocks = speeds_with("other", {1, 1, 1}, "2");
  EXPECT_EQ(without_clocks, (os::CoreSpeeds{{0, 1}, {1, 1}, {2, 0.7}}));
}

TEST(CoreSpeeds, AreEqualUnlessTheSystemSaysOtherwise) {
  EXPECT_TRUE(speeds_with("cpu_capacity", {1024, 1024}).empty());
  EXPECT_TRUE(speeds_with("cpu_capacity", {1024, 0}).empty());
  EXPECT_TRUE(speeds_with(kClockFile, {4800, 4600}).empty());
}

}  // namespace
}  // namespace swath::test
