#include "support/cases.h"

#include <cmath>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <set>

#include "base/dtypes.h"
#include "cpu/context_state.h"
#include "cpu/thread_pool.h"
#include "ops/movement/copy.h"
#include "support/cpu_model.h"
#include "support/guarded.h"
#include "swath/machine.h"

namespace swath::test {
namespace {

// Each modelled instruction takes microseconds.
constexpr int kMostModelledCases = 32;

class Coverage final : public SelectionObserver {
 public:
  // Remembers pointers, which allocates only for a kernel's first selection.
  void selected(const char* family, const char* kernel, Isa isa) override {
    const std::lock_guard lock(mutex_);
    seen_.insert({family, kernel, isa});
  }

  bool saw(const TableRow& row) const {
    return std::any_of(seen_.begin(), seen_.end(), [&](const auto& seen) {
      const auto& [family, kernel, isa] = seen;
      return row.family == family && row.kernel == kernel && row.tier == to_string(isa);
    });
  }

 private:
  std::mutex mutex_;
  std::set<std::tuple<const char*, const char*, Isa>> seen_;
};

// The CPU's tiers, or those of them that SWATH_TEST_TIERS lists with commas, for emulated CPUs.
std::vector<std::string> tiers_to_test() {
  std::vector<std::string> tiers = cpu_info().tiers;
  if (const char* listed = std::getenv("SWATH_TEST_TIERS")) {
    std::erase_if(tiers, [&](const std::string& tier) {
      return text(",", listed, ",").find(text(",", tier, ",")) == std::string::npos;
    });
    require(std::ssize(tiers) == 1 + std::ranges::count(std::string_view(listed), ','),
            "this CPU lacks some of SWATH_TEST_TIERS, which is ", listed);
  }
  return tiers;
}

std::string how_to_repeat(const std::string& name) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return text(std::getenv("SWATH_TEST_SMALL") != nullptr ? "SWATH_TEST_SMALL=1 " : "",
              "SWATH_CASE=", name, " swath_tests --gtest_filter=", test.test_suite_name(), ".",
              test.name());
}

Strides scattered_strides(Random& random, const Shape& shape) {
  Dims order = row_major_order(shape.rank());
  if (random.chance(0.5)) {
    for (int i = 1; i < order.rank(); ++i)
      std::swap(order[i], order[static_cast<int>(random.between(0, i))]);
  }
  Strides strides = shape;
  int64_t stride = random.chance(0.2) ? 2 : 1;
  for (int i = order.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    strides[axis] = random.chance(0.15) ? -stride : stride;
    stride = stride * std::max<int64_t>(shape[axis], 1) + random.pick({0, 0, 1, 3});
  }
  return strides;
}

Tensor guarded_copy(Random& random, const TensorView& values, const Strides& strides) {
  const Tensor copy =
      guarded_tensor(values.info(), strides, random.chance(0.25) ? Guard::kBefore : Guard::kAfter);
  ops::copy_here(default_context(), values, copy);
  return copy;
}

// Puts a case on 3, 2 or 7 threads in turn, and now and then on 64. All tests share the pools,
// which are slow to start.
Context on_many_threads(const Context& context, int seed) {
  static const std::shared_ptr<Scheduler> pools[] = {
      std::make_shared<ThreadPool>(3), std::make_shared<ThreadPool>(2),
      std::make_shared<ThreadPool>(7), std::make_shared<ThreadPool>(64)};
  const auto& pool = pools[seed % 16 == 3 ? 3 : seed % 3];
  context.state().scheduler = pool;
  context.state().threads = pool->threads();
  return context;
}

}  // namespace

// SplitMix64.
uint64_t Random::next() {
  uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

int64_t Random::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(next() % static_cast<uint64_t>(high - low + 1));
}

double Random::real(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

int64_t Random::size(int64_t low, int64_t high) {
  static const bool small = std::getenv("SWATH_TEST_SMALL") != nullptr;
  return between(low, small ? std::min(high, low + 8 + (high - low) / 3) : high);
}

Tensor Random::tensor(const TensorInfo& info, double low, double high) {
  Tensor result = guarded_tensor(info, dense_strides(info.shape));
  visit_dtype(info.dtype, [&]<class T>(T) {
    std::generate_n(result.data<T>(), info.elements(), [&] {
      if constexpr (std::is_integral_v<T>) {
        constexpr double kExact = 0x1p53;
        const auto least = std::max<double>({low, std::numeric_limits<T>::min(), -kExact});
        const auto most =
            std::min<double>({high, static_cast<double>(std::numeric_limits<T>::max()), kExact});
        return static_cast<T>(between(static_cast<int64_t>(least), static_cast<int64_t>(most)));
      } else {
        return static_cast<T>(real(low, high));
      }
    });
  });
  return result;
}

Tensor Random::scattered(const TensorView& values) {
  return guarded_copy(*this, values, scattered_strides(*this, values.shape()));
}

Tensor Random::sometimes_scattered(const TensorView& values) {
  return chance(1.0 / 3) ? scattered(values)
                         : guarded_copy(*this, values, dense_strides(values.shape()));
}

Tensor Case::run(const TensorInfo& output,
                 FunctionRef<void(const Context&, const MutableView&)> compute) {
  const Strides strides =
      chance(0.25) ? scattered_strides(*this, output.shape) : dense_strides(output.shape);
  describe("-> ", output, " strides ", strides);
  Tensor alone = guarded_tensor(output, strides, Guard::kAfter);
  const Tensor together = guarded_tensor(output, strides, Guard::kBefore);
  compute(context, alone);
  compute(threaded, together);
  EXPECT_TRUE(gaps_are_untouched(alone));
  EXPECT_TRUE(gaps_are_untouched(together));
  EXPECT_TRUE(same_bits(together, alone)) << "between " << threaded.threads() << " threads and one";
  return alone;
}

void for_each_case(int count, const std::vector<TableRow>& rows, FunctionRef<void(Case&)> body,
                   Emulation emulation) {
  const char* only = std::getenv("SWATH_CASE");
  std::vector<std::string> tiers = tiers_to_test();
  const size_t real_tiers = tiers.size();
  for (const std::string& tier : modelled_tiers()) {
    if ((emulation == Emulation::kBFloat16 && tier != "avx_vnni") ||
        std::ranges::count(rows, tier, &TableRow::tier) > 0) {
      tiers.push_back(tier);
    }
  }
  Coverage coverage;
  for (const std::string& tier : tiers) {
    const Context one_thread = context_on_tier(tier), threaded = context_on_tier(tier);
    const bool is_modelled = &tier >= tiers.data() + real_tiers;
    one_thread.state().observer = &coverage;
    for (int seed = 0; seed < (is_modelled ? std::min(count, kMostModelledCases) : count); ++seed) {
      const std::string name = text(tier, ":", seed);
      if (only != nullptr && name != only) continue;
      Case current(seed, one_thread, on_many_threads(threaded, seed));
      try {
        body(current);
      } catch (const Error& error) {
        ADD_FAILURE() << "unexpected error: " << error.what();
      }
      ASSERT_FALSE(testing::Test::HasFailure())
          << "case: " << current.description << "\nrun it alone: " << how_to_repeat(name);
    }
  }
  if (only != nullptr) return;
  for (const TableRow& row : rows) {
    const bool runnable = std::find(tiers.begin(), tiers.end(), row.tier) != tiers.end();
    EXPECT_TRUE(!runnable || coverage.saw(row))
        << "no case reached " << row.family << "." << row.kernel << "." << row.tier;
  }
}

void for_each_tier(FunctionRef<void(const Context&)> body) {
  for (const std::string& tier : tiers_to_test()) {
    SCOPED_TRACE(tier);
    body(Context({.threads = 1, .isa = tier}));
  }
}

}  // namespace swath::test
