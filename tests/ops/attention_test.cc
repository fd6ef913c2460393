// Attention for the few queries of a decoder, and the keys that it leaves out.
#include "kernels/attention/attention.h"

#include <cmath>

#include "reference/products.h"
#include "support/tables.h"
#include "swath/matmul.h"

namespace swath::test {
namespace {

using reference::Array;

TEST(Attention, FewQueriesMatchReference) {
  for_each_case(16, rows_of<kernels::AttentionFamily>(), [](Case& c) {
    const DType dtype = c.seed % 2 == 0 ? DType::kFloat32 : DType::kFloat16;
    const auto [heads, sharing, queries, keys, depth, value_depth] =
        std::array{c.between(1, 2), c.between(1, 5),
                   c.between(1, 3), c.seed % 8 < 2 ? c.between(512, 800) : c.size(1, 150),
                   c.size(1, 70),   c.size(1, 90)};
    const Tensor q = c.tensor({dtype, {1, heads * sharing, queries, depth}});
    const Tensor k = c.sometimes_scattered(c.tensor({dtype, {1, heads, keys, depth}}, -3, 3));
    const Tensor v = c.sometimes_scattered(c.tensor({dtype, {1, heads, keys, value_depth}}));
    const Tensor mask = c.tensor(f32({queries, keys}), -4, 4);
    const AttentionOptions options{.softcap = c.pick({0.0F, 0.0F, 2.0F})};
    const auto make = [&](const Context& on) { return Attention(on, options); };
    EXPECT_TRUE(matches(c.run_operator(make, q, k, v, mask),
                        reference::attention(Array(q), Array(k), Array(v), Array(mask), options)));
  });
}

// Each query sees a stretch of the keys, which may be empty.
TEST(Attention, HiddenKeysMatchReference) {
  for_each_case(12, [](Case& c) {
    const int64_t queries = c.seed % 2 == 0 ? c.between(1, 7) : c.between(8, 60);
    const int64_t keys = c.between(70, 200), width = c.between(1, 50), start = c.between(0, 69);
    const Tensor q = c.tensor(f32({1, 2, queries, 8}));
    const Tensor k = c.tensor(f32({1, 1, keys, 8})), v = c.tensor(f32({1, 1, keys, 5}));
    const Tensor mask = c.tensor(f32({queries, keys}));
    for (int64_t i = 0; i < queries * keys; ++i) {
      const int64_t offset = i % keys - start - 2 * (i / keys);
      if (offset < 0 || offset >= width) mask.data<float>()[i] = -INFINITY;
    }
    const AttentionOptions options{.causal = c.seed % 3 == 0};
    const auto make = [&](const Context& on) { return Attention(on, options); };
    EXPECT_TRUE(matches(c.run_operator(make, q, k, v, mask),
                        reference::attention(Array(q), Array(k), Array(v), Array(mask), options)));
  });
}

// The lowest float hides a key only beside one that is not hidden so.
TEST(Attention, KeysThatAreAllMaskedAlikeCountAlike) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const Tensor v = Tensor::of<float>({3, 1}, {1, 2, 6});
  for_each_tier([&](const Context& context) {
    for (const int64_t queries : {2, 9}) {
      const auto second_result = [&](std::initializer_list<float> mask, bool causal) {
        return attention(context, zeros(f32({queries, 1})), zeros(f32({3, 1})), v,
                         Tensor::of<float>({3}, mask), {.causal = causal})
            .data<float>()[1];
      };
      EXPECT_NEAR(second_result({kLowest, kLowest, kLowest}, false), 3, 1e-5);
      EXPECT_NEAR(second_result({kLowest, kLowest, 0}, true), 1.5, 1e-5);
      EXPECT_NEAR(second_result({kLowest, kLowest, 0}, false), 6, 1e-5);
    }
  });
}

}  // namespace
}  // namespace swath::test
