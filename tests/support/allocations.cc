// Replaces the global allocation functions, to count calls.
#include <atomic>
#include <cstdlib>
#include <new>

#include "cpu/costs.h"
#include "support/expect.h"

namespace {

std::atomic<int64_t> allocations{0};

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  return std::malloc(std::max<size_t>(bytes, 1));
}

void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

// Where these are inlined, GCC warns that `free` gets what `new` returned.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

int64_t swath::test::count_allocations(FunctionRef<void()> action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

void swath::test::expect_only_runs(FunctionRef<void()> run) {
  run();
  const int64_t calls = cost_model_calls();
  EXPECT_EQ(count_allocations(run), 0);
  EXPECT_EQ(cost_model_calls(), calls);
}
