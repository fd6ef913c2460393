#include <gtest/gtest-spi.h>

#include "kernels/peak/peak.h"
#include "support/tables.h"
#include "swath/machine.h"
#include "swath/pooling.h"

namespace swath::test {
namespace {

// This test and the next make sure that no row of any table goes without a reference.
TEST(Selection, EveryFamilyIsListedAndHeldToATest) {
  std::set<std::string> listed;
  for (const KernelTable& table : kernel_tables(default_context())) {
    EXPECT_TRUE(listed.insert(table.family).second) << table.family << " is listed twice";
    EXPECT_TRUE(families_held_to_a_test().contains(table.family))
        << "no test gives for_each_case the rows_of " << table.family;
  }
  for (const std::string& family : families_held_to_a_test()) {
    EXPECT_TRUE(listed.contains(family)) << "src/kernels/catalog.cc lacks " << family;
  }
}

TEST(Selection, ARowThatNoCaseReachesFailsItsTest) {
  const std::vector<TableRow> rows{{"peak", "f32", cpu_info().tiers.back()}};
  EXPECT_NONFATAL_FAILURE(for_each_case(1, rows, [](Case&) {}), "no case reached peak.f32.");
}

TEST(Selection, TablesRunFromTheHighestTierDownAndHonourTheCap) {
  const std::string lowest = cpu_info().tiers.front();
  for (const KernelTable& table : kernel_tables(Context({.threads = 1, .isa = lowest}))) {
    std::set<std::string> names;
    int previous = kIsaCount;
    for (const KernelInfo& kernel : table.kernels) {
      const std::string name = text(table.family, ".", kernel.name, ".", kernel.tier);
      EXPECT_TRUE(names.insert(name).second) << name << " is listed twice";
      EXPECT_EQ(kernel.usable, kernel.tier == lowest) << name;
      const auto tier = static_cast<int>(parse<Isa>(kernel.tier));
      EXPECT_LE(tier, std::exchange(previous, tier)) << name;
    }
  }
}

TEST(Selection, ExplainNamesTheKernelAndThosePassedOver) {
  const std::string lowest = cpu_info().tiers.front();
  const Pool pool(Context({.threads = 1, .isa = lowest}), PoolKind::kAvg, {.kernel = 2});
  const std::string lines = pool.explain(f32({1, 1, 64}));
  EXPECT_TRUE(lines.starts_with(text("pool.sum_f32.", lowest, "\n"))) << lines;
  EXPECT_NE(lines.find(text("not max_f32.", lowest, ": needs its reduction\n")), lines.npos);
  for (const TableRow& row : rows_of<kernels::PeakFamily>()) {
    const bool barred = lines.find(text("not *.", row.tier, ": ")) != lines.npos;
    EXPECT_EQ(barred, row.tier != lowest) << lines;
  }
}

TEST(Peak, DoesTheMultiplyAddsThatItReports) {
  for_each_case(4, rows_of<kernels::PeakFamily>(), [](Case& c) {
    const auto kernel = kernels::select<kernels::PeakFamily>(c.context, {}).function();
    const double per_step = kernel(1, 1);
    const auto steps = static_cast<int>(c.between(2, 1000));
    EXPECT_GE(per_step, 4 * 12);  // the narrowest tier's lanes and chains
    EXPECT_EQ(kernel(0, 1), 0);
    EXPECT_EQ(kernel(steps, 1), steps * per_step);
  });
}

TEST(Peak, MeasuresTheMachine) {
  const Context context({.threads = 2});
  const MachineLimits limits = measure_limits(context, 1 << 16);
  EXPECT_GT(limits.gflops, 0);
  EXPECT_GT(limits.gigabytes_per_second, 0);
  EXPECT_TRUE(throws([&] { measure_limits(context, 0); }, "working_set is 0"));
}

}  // namespace
}  // namespace swath::test
