#include "cpu/cores.h"

#include "cpu/context_state.h"
#include "cpu/parallel.h"
#include "ops/gemm/split.h"
#include "support/expect.h"

namespace swath::test {
namespace {

TEST(Cores, LittleOnesGetThreadsOnlyWhenTheOthersAreTooFew) {
  const os::CoreSpeeds phone{{0, 0.25}, {1, 0.25}, {2, 0.25}, {3, 0.25},
                             {4, 0.75}, {5, 0.75}, {6, 0.75}, {7, 1}};
  const os::Cores all{0, 1, 2, 3, 4, 5, 6, 7}, big{4, 5, 6, 7};
  EXPECT_EQ(fastest_core(phone), 7);
  EXPECT_EQ(cores_worth_a_thread(all, phone), big);
  EXPECT_EQ(cores_for_threads(4, all, phone), big);
  EXPECT_EQ(cores_for_threads(5, all, phone), all);
  EXPECT_DOUBLE_EQ(slowdown_of(big, phone), 4.0 / 3);
  EXPECT_EQ(slowdown_of(all, phone), 4);
  // A process that has only little cores uses them all.
  EXPECT_EQ(cores_worth_a_thread({0, 1}, phone), (os::Cores{0, 1}));
  EXPECT_EQ(slowdown_of({0, 1}, phone), 1);
}

TEST(Cores, AreEqualUnlessTheSystemSaysOtherwise) {
  EXPECT_EQ(fastest_core({}), 0);
  EXPECT_EQ(cores_worth_a_thread({3, 9}, {}), (os::Cores{3, 9}));
}

// When the last task ends, as a multiple of the least possible time, if each of four fast cores and
// two slow ones takes another task whenever it is free.
double lateness(int64_t tasks, double slowdown) {
  std::array<double, 6> free_at{};
  for (int64_t task = 0; task < tasks; ++task) {
    auto* next = std::ranges::min_element(free_at);
    *next += next < free_at.begin() + 2 ? slowdown : 1;
  }
  return std::ranges::max(free_at) / (static_cast<double>(tasks) / (4 + 2 / slowdown));
}

TEST(Cores, WorkIsCutFinelyEnoughForASlowOne) {
  const Context context({.threads = 6});
  for (const double slowdown : {1.5, 2.0, 2.5, 3.0, 3.7}) {
    context.state().slowdown = slowdown;
    const ops::Split split = ops::choose_split(context, {.row_steps = 960, .cycles = 1e7});
    EXPECT_LT(lateness(task_count(context, 1e7), slowdown), 1.2) << slowdown;
    EXPECT_LT(lateness(split.row_parts, slowdown), 1.2) << slowdown;
  }
  // The cut for equal cores would not do.
  context.state().slowdown = 1;
  EXPECT_GT(lateness(task_count(context, 1e7), 3.7), 1.3);
}

}  // namespace
}  // namespace swath::test
