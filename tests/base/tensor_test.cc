#include "swath/tensor.h"

#include <cfenv>
#include <cmath>

#include "base/dtypes.h"
#include "support/expect.h"

namespace swath::test {
namespace {

using enum DType;

TEST(DTypes, AgreeWithTheirCppTypesAndNames) {
  for (size_t i = 0; i < names_of(DType{}).values.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    visit_dtype(dtype, [&]<class T>(T) {
      EXPECT_EQ(dtype_of<T>(), dtype);
      EXPECT_EQ(size_of(dtype), int64_t{sizeof(T)});
    });
    EXPECT_EQ(parse<DType>(to_string(dtype)), dtype);
  }
  EXPECT_TRUE(throws([] { parse<DType>("float"); }, "dtype is 'float'; the choices are float32, "));
}

TEST(Dims, HoldEightAxesAtMost) {
  Dims full = Dims::filled(kMaxRank, 1);
  EXPECT_TRUE(throws([&] { full.push_back(1); }, "more than 8 axes"));
  EXPECT_TRUE(throws([] { Dims{1, 2, 3, 4, 5, 6, 7, 8, 9}; }, "9 axes; the limit is 8"));
  EXPECT_NE((Dims{1, 0}), Dims{1});
  EXPECT_EQ(to_string(TensorInfo{kInt8, {2, 3}}), "int8[2, 3]");
}

TEST(TensorInfo, CountsOrRefuses) {
  EXPECT_EQ(f32({}).elements(), 1);
  EXPECT_EQ(f32({2, 0, 3}).elements(), 0);
  EXPECT_EQ(f32({2, 3}).bytes(), 24);
  const int64_t big = int64_t{1} << 32;
  EXPECT_TRUE(throws([] { f32({2, -1}).elements(); }, "negative dimension"));
  EXPECT_TRUE(throws([&] { f32({big, big}).elements(); }, "too large"));
  EXPECT_TRUE(throws([&] { f32({0, big, big}).elements(); }, "too large"));
}

TEST(TensorView, RefusesMemoryThatItCouldNotRead) {
  alignas(float) const char memory[8] = {};
  EXPECT_TRUE(throws([] { TensorView(nullptr, f32({1})); }, "null pointer"));
  EXPECT_EQ(TensorView(nullptr, f32({0})).elements(), 0);
  EXPECT_TRUE(throws([&] { TensorView(memory + 1, f32({1})); }, "not aligned to 4 bytes"));
  EXPECT_TRUE(throws([&] { TensorView(memory, f32({1}), {1, 1}); }, "the strides [1, 1]"));
  EXPECT_TRUE(throws([&] { TensorView(memory, f32({1})).data<int32_t>(); }, "read as int32"));
}

TEST(TensorView, IsDenseWhateverTheStridesOfUnitAxes) {
  const float memory[6] = {};
  EXPECT_TRUE(TensorView(memory, f32({2, 1, 3}), {3, 99, 1}).is_dense());
  EXPECT_TRUE(TensorView(memory, f32({2, 0}), {7, 7}).is_dense());
  EXPECT_FALSE(TensorView(memory, f32({2, 3}), {1, 2}).is_dense());
}

TEST(Tensor, CopiesShareMemoryAndCopyOfDoesNot) {
  Tensor original = Tensor::of<int16_t>({2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(reinterpret_cast<uintptr_t>(original.data()) % 64, 0U);
  const Tensor shared = transposed(original, {1, 0});
  const Tensor copy = Tensor::copy_of(shared);
  original.data<int16_t>()[1] = 9;
  original = Tensor();
  EXPECT_TRUE(holds(shared, {1, 3, 9, 4}));
  EXPECT_TRUE(holds(copy, {1, 3, 2, 4}));
  EXPECT_TRUE(copy.is_dense());
  EXPECT_TRUE(throws([] { Tensor::of<float>({3}, {1, 2}); }, "was given 2 values"));
}

TEST(Tensor, RunningOutOfMemoryIsAnError) {
  constexpr int64_t kMost = std::min<int64_t>(int64_t{1} << 48, PTRDIFF_MAX / 4);
  EXPECT_TRUE(throws([] { Tensor(f32({kMost})); }, "out of memory"));
  EXPECT_TRUE(throws([] { Tensor(f32({kMost + 1})); }, "too large"));
}

// Each value converts to itself, and the numbers around each midpoint to the nearer neighbour.
template <class Half>
void expect_rounding_to_nearest_even(int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  const auto value_of = [&](int bits) {
    const int exponent = std::max(bits >> fraction_bits, 1);
    return std::ldexp(bits - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
  };
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = value_of(bits);
    const double midpoint = (value + value_of(bits + 1)) / 2;
    ASSERT_EQ(Half(value).bits, bits);
    ASSERT_EQ(Half(-value).bits, bits | 0x8000);
    ASSERT_EQ(static_cast<float>(Half(-value)), -value);
    ASSERT_EQ(Half(midpoint).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(midpoint, 0)).bits, bits);
    ASSERT_EQ(Half(std::nextafter(midpoint, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(static_cast<float>(Half(1e300)), INFINITY);
  EXPECT_EQ(static_cast<float>(Half(-INFINITY)), -INFINITY);
  EXPECT_EQ(Half(1e-310).bits, 0);
  EXPECT_TRUE(std::isnan(static_cast<float>(Half(NAN))));
}

TEST(Halves, Float16RoundsToNearestEven) { expect_rounding_to_nearest_even<Float16>(10); }

TEST(Halves, BFloat16RoundsToNearestEven) { expect_rounding_to_nearest_even<BFloat16>(7); }

TEST(Halves, IgnoreTheRoundingMode) {
  std::fesetround(FE_UPWARD);
  const Float16 tie(2049);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(static_cast<float>(tie), 2048);
}

}  // namespace
}  // namespace swath::test
