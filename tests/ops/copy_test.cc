#include "ops/movement/copy.h"

#include <cmath>
#include <numeric>

#include "kernels/copy/copy.h"
#include "support/tables.h"

namespace swath::test {
namespace {

TEST(Copy, MatchesReference) {
  using enum DType;
  static constexpr std::pair<DType, DType> kTypes[] = {
      {kFloat32, kFloat32}, {kUInt8, kUInt8},      {kInt16, kInt16},
      {kInt64, kInt64},     {kInt32, kInt32},      {kFloat16, kFloat32},
      {kFloat32, kFloat16}, {kBFloat16, kFloat32}, {kFloat32, kBFloat16}};
  for_each_case(400, rows_of<kernels::CopyFamily>(), [](Case& c) {
    const auto [from, to] = kTypes[c.seed % std::size(kTypes)];
    const Shape shape{c.size(1, 3), c.chance(0.2) ? 3 : c.size(1, 70),
                      c.chance(0.3) ? c.between(2, 3) : c.size(0, 70)};
    Tensor x = c.tensor({from, c.chance(0.5) ? shape : permuted(shape, {0, 2, 1})}, -100, 100);
    if (x.shape() != shape) x = transposed(x, {0, 2, 1});
    const reference::Array expected(x);
    if (c.chance(0.3)) x = c.scattered(x);
    c.describe(x.info(), " strides ", x.strides());

    const Tensor y = c.run(
        {to, shape}, [&](const Context& on, const MutableView& out) { ops::copy(on, x, out); });
    EXPECT_TRUE(same_bits(y, expected.to_tensor(to)));
  });
}

TEST(Copy, TransposesBytes) {
  for_each_case(24, [](Case& c) {
    const Shape planes{c.between(1, 3), c.seed % 3 == 0 ? c.between(15, 80) : c.between(2, 3),
                       c.between(15, 150)};
    const Tensor x = transposed(c.tensor({DType::kUInt8, planes}, 0, 255), {0, 2, 1});
    const Tensor y =
        c.run(x.info(), [&](const Context& on, const MutableView& out) { ops::copy(on, x, out); });
    EXPECT_TRUE(same_bits(y, reference::Array(x).to_tensor(DType::kUInt8)));
  });
}

TEST(Copy, PermutesShortAxesBesideALongOne) {
  for_each_case(60, [](Case& c) {
    Shape shape{c.between(1, 4), c.between(1, 4), c.between(1, 4), c.between(1, 4)};
    shape = with_axis(shape, static_cast<int>(c.between(0, 4)), c.between(16, 20));
    Dims order = row_major_order(5);
    for (int i = 1; i < 5; ++i) std::swap(order[i], order[static_cast<int>(c.between(0, i))]);
    const DType dtype = c.pick({DType::kFloat32, DType::kUInt8});
    const Tensor x = transposed(c.tensor({dtype, shape}, 0, 255), order);
    const Tensor y =
        c.run(x.info(), [&](const Context& on, const MutableView& out) { ops::copy(on, x, out); });
    EXPECT_TRUE(matches(y, reference::Array(x)));
  });
}

TEST(Copy, Broadcasts) {
  const Tensor y(f32({2, 3}));
  ops::copy(default_context(), Tensor::of<float>({2, 1}, {1, 2}), y);
  EXPECT_TRUE(holds(y, {1, 1, 1, 2, 2, 2}));
}

// Every 16-bit value, every tie between two of them, and the floats on either side of each tie.
template <class Half>
void check_every_conversion(const Context& context) {
  constexpr int kCount = 1 << 16;
  const Tensor halves({dtype_of<Half>(), {kCount}});
  std::iota(static_cast<uint16_t*>(halves.data()), static_cast<uint16_t*>(halves.data()) + kCount,
            0);
  const Tensor wide(f32({kCount}));
  ops::copy(context, halves, wide);
  EXPECT_TRUE(matches(wide, reference::Array(halves)));

  std::vector<float> floats{1e30F, -1e30F, 65519.996F, 65520.0F};
  const float* values = wide.data<float>();
  for (int i = 0; i + 1 < kCount; ++i) {
    const float tie = values[i] / 2 + values[i + 1] / 2;
    floats.insert(floats.end(),
                  {values[i], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  const TensorView source(floats.data(), {static_cast<int64_t>(floats.size())});
  const Tensor narrow({dtype_of<Half>(), source.shape()});
  ops::copy(context, source, narrow);
  const reference::Array expected(reference::Array(source).to_tensor(dtype_of<Half>()));
  EXPECT_TRUE(same_bits(reference::Array(narrow).to_tensor(dtype_of<Half>()),
                        expected.to_tensor(dtype_of<Half>())));
}

TEST(Copy, ConvertsEveryHalfLikeTheScalarTypes) {
  for_each_tier([](const Context& context) { check_every_conversion<Float16>(context); });
  for_each_tier([](const Context& context) { check_every_conversion<BFloat16>(context); });
}

}  // namespace
}  // namespace swath::test
