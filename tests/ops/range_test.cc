#include "kernels/range/range.h"

#include <cmath>

#include "base/dtypes.h"
#include "support/tables.h"
#include "swath/range.h"

namespace swath::test {
namespace {

using enum DType;

Tensor range(Arange::Number start, Arange::Number stop, Arange::Number step, DType dtype) {
  return arange(default_context(), start, stop, step, dtype);
}

TEST(Arange, MatchesReference) {
  for_each_case(96, rows_of<kernels::RangeFamily>(), [](Case& c) {
    const auto dtype = static_cast<DType>(c.seed % 12);
    const int64_t count = size_of(dtype) < 4 ? c.between(0, 100) : c.pick({0, 1, 37, 60001});
    const double sign = c.pick({-1, 1});
    const double step = sign * (is_float(dtype) ? c.real(1e-3, 9) : size_of(dtype) == 1 ? 1 : 7);
    const double start =
        is_float(dtype) ? c.real(-99, 99) : 3 - std::min(step, 0.0) * static_cast<double>(count);
    const double stop = start + (static_cast<double>(count) - 0.5) * step;
    reference::Array expected({count});
    for (int64_t i = 0; i < count; ++i) {
      const auto index = static_cast<double>(i);
      expected[{i}] = dtype == kFloat64 ? std::fma(index, step, start) : start + index * step;
    }
    c.describe(start, " to ", stop, " by ", step);
    const Tensor y =
        c.run_operator([&](const Context& on) { return Arange(on, start, stop, step, dtype); });
    EXPECT_TRUE(same_bits(y, expected.to_tensor(dtype)));
  });
}

TEST(Arange, KnownAnswers) {
  const Tensor tenths = range(0, 1000, 0.1, kFloat32);
  ASSERT_EQ(tenths.shape(), Shape{10000});
  EXPECT_EQ(tenths.data<float>()[9999], 999.9F);
  const int64_t big = int64_t{1} << 53;
  EXPECT_TRUE(holds(range(0, big + 1, big, kInt64), {0, 0x1p53}));
  EXPECT_TRUE(holds(range(2048, 2052, 1, kFloat16), {2048, 2048, 2050, 2052}));
  EXPECT_TRUE(holds(sliced(range(0, 256, 1, kUInt8), 0, 254, 2), {254, 255}));
  EXPECT_TRUE(holds(range(5, 0, -2, kUInt8), {5, 3, 1}));
  EXPECT_TRUE(holds(range(5, 0, 1, kFloat32), {}));
  EXPECT_TRUE(holds(range(-5, -9, 1, kUInt8), {}));
  EXPECT_TRUE(holds(range(0, 2.5, 1.0, kInt32), {0, 1, 2}));
  EXPECT_TRUE(holds(range(7, 1e300, 1e301, kInt8), {7}));
  EXPECT_TRUE(holds(range(-0x1p1023, 0x1p1023, 0x1p1023, kFloat64), {-0x1p1023, 0}));
}

TEST(Arange, SpansWholeIntegerTypes) {
  EXPECT_TRUE(same_bits(range(UINT64_MAX - 1, 0x1p64, 1, kUInt64),
                        Tensor::of<uint64_t>({2}, {UINT64_MAX - 1, UINT64_MAX})));
  EXPECT_TRUE(same_bits(range(INT64_MIN, INT64_MAX, INT64_MAX, kInt64),
                        Tensor::of<int64_t>({3}, {INT64_MIN, -1, INT64_MAX - 1})));
}

// Each is just above a tie, on which it would land if it were rounded to float32 first.
TEST(Arange, RoundsSixteenBitFloatsOnce) {
  for_each_tier([](const Context& context) {
    EXPECT_TRUE(holds(arange(context, 2049 + 1e-9, 2050, 1, kFloat16), {2050}));
    EXPECT_TRUE(holds(arange(context, 257 + 1e-9, 258, 1, kBFloat16), {258}));
    EXPECT_TRUE(holds(arange(context, 0x1.000000001p-134, 1, 1, kBFloat16), {0x1p-133}));
  });
}

TEST(Arange, RunsIntoTheCallersMemoryWithoutAllocating) {
  const Arange op(default_context(), 1, 4, 1, kInt16);
  const Tensor y = evaluate(op);
  EXPECT_EQ(count_allocations([&] { op.run(y); }), 0);
  EXPECT_TRUE(holds(y, {1, 2, 3}));
  EXPECT_TRUE(throws([&] { op.run(Tensor({kInt16, {4}})); }, "it must be int16[3]"));
}

TEST(Arange, Refuses) {
  const Context& c = default_context();
  EXPECT_TRUE(refuses(Arange(c, 0, 5, 0, kInt32), "step is 0"));
  EXPECT_TRUE(refuses(Arange(c, NAN, 5, 1, kFloat32), "start is nan"));
  EXPECT_TRUE(refuses(Arange(c, 0, INFINITY, 1, kFloat32), "stop is inf"));
  EXPECT_TRUE(refuses(Arange(c, 0, 2, 1, kBool), "dtype is bool"));
  EXPECT_TRUE(refuses(Arange(c, 0, 257, 1, kUInt8), "element 256 is 256, which uint8 cannot hold"));
  EXPECT_TRUE(refuses(Arange(c, 1, -2, -1, kUInt64), "element 2 is -1"));
  EXPECT_TRUE(refuses(Arange(c, -129, 0, 1, kInt8), "element 0 is -129"));
  EXPECT_TRUE(refuses(Arange(c, 0, 2.5, 0.5, kInt32), "element 1 is 0.5"));
  EXPECT_TRUE(refuses(Arange(c, 65519, 65521, 1, kFloat16), "element 1 is 65520"));
  EXPECT_TRUE(refuses(Arange(c, 0, 1e39, 1e38, kFloat32), "float32 cannot hold"));
  EXPECT_TRUE(refuses(Arange(c, 0, 1, 1e-300, kFloat32), "too large"));
  EXPECT_TRUE(refuses(Arange(c, 0, INT64_MAX, 1, kInt64), "too large"));
}

}  // namespace
}  // namespace swath::test
