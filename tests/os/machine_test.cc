#include <algorithm>
#include <atomic>
#include <cstring>

#include "fuzz/small_models.h"
#include "os/pages.h"
#include "os/per_thread.h"
#include "os/shared_library.h"
#include "os/threads.h"
#include "support/expect.h"
#include "support/system.h"
#include "swath/model.h"

namespace swath::test {
namespace {

TEST(Pages, DiscardingABlockSparesItsNeighbours) {
  const int64_t page = page_bytes(), size = 6 * page;
  const std::shared_ptr<std::byte[]> memory = os::map_huge_pages(size);
  ASSERT_NE(memory, nullptr);
  std::memset(memory.get(), 1, size);
  os::discard_pages(memory.get() + page + 1, 4 * page - 2);
  os::discard_pages(memory.get() + 1, 2);
  EXPECT_EQ(std::count(memory.get(), memory.get() + 2 * page, std::byte{1}), 2 * page);
  EXPECT_EQ(std::count(memory.get() + 4 * page, memory.get() + size, std::byte{1}), 2 * page);
}

struct Tally {
  ~Tally() { destroyed += value; }
  int value = 0;
  static inline std::atomic<int> destroyed = 0;
};

TEST(PerThread, EachThreadHasItsOwnUntilItEnds) {
  os::per_thread<Tally>().value = 100;
  Tally::destroyed = 0;
  for (const int value : {1, 10}) {
    os::start_thread("test", [=] {
      EXPECT_EQ(os::per_thread<Tally>().value, 0);
      os::per_thread<Tally>().value = value;
    }).join();
  }
  EXPECT_EQ(Tally::destroyed, 11);
  EXPECT_EQ(os::per_thread<Tally>().value, 100);
}

TEST(Threads, TheSystemListsTheCores) {
  EXPECT_FALSE(os::cores_of_caller().empty());
  EXPECT_EQ(os::cores_of_process(), os::cores_of_caller());
  EXPECT_FALSE(os::threads_are_gone(os::process_id()));
}

// musl gives a thread 128 KiB of stack, and macOS 512. docs/platforms.md promises this depth.
TEST(Threads, AModelNested16DeepFitsADefaultStack) {
  const std::string file = fuzz::model_with_nested_branches(16);
  std::thread([&] {
    const Model model = Model::load(Context({.threads = 1}), std::as_bytes(std::span(file)));
    EXPECT_TRUE(holds(model.run({{"x", Tensor::of<float>({1}, {2})}}).at("y"), {-2}));
  }).join();
}

TEST(Threads, TheDeepestModelLoadsOnADefaultStackAndRunsOrIsRefused) {
  const std::string file = fuzz::model_with_nested_branches(ModelLimits().nesting);
  std::thread([&] {
    const Model model = Model::load(Context({.threads = 1}), std::as_bytes(std::span(file)));
    const auto y = attempt([&] { return model.run({{"x", Tensor::of<float>({1}, {2})}}).at("y"); });
    EXPECT_TRUE(y ? bool{holds(y.value(), {-2})} : y.reason().ends_with("thread's stack"))
        << y.reason();
  }).join();
}

TEST(SharedLibrary, HasOpenClsFunctionsOrSaysWhyNot) {
  const os::SharedLibrary library = os::SharedLibrary::opencl();
  EXPECT_EQ(library.function("clGetPlatformIDs") != nullptr, library.problem().empty());
  EXPECT_EQ(library.function("clNoSuchFunction"), nullptr);
}

}  // namespace
}  // namespace swath::test
