#include "base/views.h"

#include <numeric>

#include "base/strided_loop.h"
#include "support/cases.h"

namespace swath::test {
namespace {

Tensor counting(const Shape& shape) {
  Tensor x(f32(shape));
  std::iota(x.data<float>(), x.data<float>() + x.elements(), 0.0F);
  return x;
}

Tensor random_crop(Random& random, Tensor view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t first = random.between(0, view.shape()[axis] - 1);
    const int64_t last = random.between(0, view.shape()[axis] - 1);
    const int64_t step = random.pick({1, 1, 2}) * (last < first ? -1 : 1);
    if (random.chance(0.6)) view = sliced(view, axis, first, (last - first) / step + 1, step);
  }
  return random.chance(0.3) ? transposed(view, {2, 0, 1}) : view;
}

TEST(Views, ShowTheSameMemory) {
  const Tensor x = counting({2, 3});
  EXPECT_TRUE(holds(transposed(x, {1, 0}), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(sliced(x, 1, 2, 2, -2), {2, 0, 5, 3}));
  EXPECT_TRUE(holds(selected(x, 1, 1), {1, 4}));
  EXPECT_TRUE(holds(broadcast_to(sliced(x, 1, 0, 1), {1, 2, 2}), {0, 0, 3, 3}));
  EXPECT_EQ(unsqueezed(x, 1).shape(), (Shape{2, 1, 3}));
}

TEST(Views, OrdersAndStridesAgree) {
  const Dims order = channels_last_order(4);
  EXPECT_EQ(order, (Dims{0, 2, 3, 1}));
  EXPECT_EQ(permuted(order, inverse_order(order)), row_major_order(4));
  const Shape shape{2, 3, 4, 5};
  const Strides strides = dense_strides(shape, order);
  EXPECT_EQ(strides, (Strides{60, 1, 15, 3}));
  EXPECT_EQ(memory_order(reframed(counting(shape), shape, strides)), order);
}

TEST(Views, BroadcastAsNumPyDoes) {
  EXPECT_EQ(broadcast_shapes("add", {4, 1, 0}, {3, 1}), (Shape{4, 3, 0}));
  EXPECT_TRUE(throws([] { broadcast_shapes("add", {2}, {0}); }, "add: the shapes [2] and [0]"));
}

TEST(Views, ReshapingKeepsTheOrderOfElementsOrDeclines) {
  Random random(1);
  int declined = 0;
  for (int i = 0; i < 300; ++i) {
    const Tensor view = random_crop(random, counting({4, 2, 6}));
    const int64_t rows = std::gcd(view.elements(), random.pick<int64_t>({1, 2, 3, 4, 8}));
    const Shape shape{rows, 1, view.elements() / rows};
    if (const std::optional<Strides> strides = strides_for_reshape(view, shape)) {
      ASSERT_TRUE(holds(reframed(view, shape, *strides), reference::Array(view).values));
    } else {
      ++declined;
    }
  }
  EXPECT_GT(declined, 0);
  EXPECT_EQ(strides_for_reshape(sliced(counting({4, 2, 6}), 2, 0, 3), {8, 3}), (Strides{6, 1}));
}

TEST(Views, ThatShareAnElementAlwaysOverlap) {
  Random random(2);
  const Tensor whole = counting({3, 4, 5});
  for (int i = 0; i < 1000; ++i) {
    const Tensor a = random_crop(random, whole);
    const Tensor b = random_crop(random, whole);
    const std::vector<double> in_a = reference::Array(a).values;
    const std::vector<double> in_b = reference::Array(b).values;
    const bool share = std::ranges::find_first_of(in_a, in_b) != in_a.end();
    ASSERT_TRUE(!share || may_overlap(a, b)) << i;
  }
}

TEST(Views, ChannelSlicesAreApart) {
  const Tensor nchw = counting({2, 6, 3, 3});
  for (const Tensor& x : {nchw, transposed(counting({2, 3, 3, 6}), {0, 3, 1, 2})}) {
    EXPECT_FALSE(may_overlap(sliced(x, 1, 0, 2), sliced(x, 1, 2, 4)));
    EXPECT_FALSE(may_overlap(sliced(x, 1, 4, 2), sliced(x, 1, 1, 3)));
    EXPECT_TRUE(may_overlap(sliced(x, 1, 0, 3), sliced(x, 1, 2, 4)));
    EXPECT_FALSE(may_overlap(sliced(x, 1, 0, 0), x));
  }
}

TEST(StridedLoop, PairsEachElementOnceHoweverItIsCut) {
  Random random(3);
  for (int i = 0; i < 100; ++i) {
    const Tensor from = random_crop(random, counting({3, 4, 5}));
    const Tensor to = random.scattered(zeros(from.info()));
    const StridedLoop loop({&to, &from});
    const int64_t cut = random.between(0, loop.elements());
    for (const Interval range : {Interval{0, cut}, Interval{cut, loop.elements()}}) {
      loop.for_each_run(range, [&](const StridedLoop::Pointers& at, int64_t count) {
        for (int64_t k = 0; k < count; ++k) {
          *reinterpret_cast<float*>(at[0] + k * loop.byte_stride(0, 0)) +=
              *reinterpret_cast<float*>(at[1] + k * loop.byte_stride(1, 0));
        }
      });
    }
    ASSERT_TRUE(same_bits(to, from));
  }
}

}  // namespace
}  // namespace swath::test
