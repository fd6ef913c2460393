#include <pthread.h>

#include "fuzz/small_models.h"
#include "support/expect.h"
#include "swath/model.h"

namespace swath::test {
namespace {

void on_a_stack_of(size_t bytes, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, bytes), 0);
  const auto start = [](void* own) -> void* {
    (*static_cast<std::function<void()>*>(own))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Stack, SubgraphsThatWouldOverflowItAreRefused) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer makes every stack larger than was asked";
#endif
  const std::string file = fuzz::model_with_nested_branches(90);
  const Model model = Model::load(Context({.threads = 1}), std::as_bytes(std::span(file)),
                                  {.limits = {.nesting = 99}});
  const auto run = [&] { return model.run({{"x", Tensor::of<float>({1}, {2})}}).at("y"); };
  on_a_stack_of(192 << 10,
                [&] { EXPECT_TRUE(throws([&] { run(); }, "too deep for this thread's stack")); });
  on_a_stack_of(4 << 20, [&] { EXPECT_TRUE(holds(run(), {-2})); });
}

}  // namespace
}  // namespace swath::test
