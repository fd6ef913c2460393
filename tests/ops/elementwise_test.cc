#include <cmath>
#include <limits>

#include "ops/elementwise/broadcast.h"
#include "reference/math.h"
#include "support/float_probes.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

Shape some_shape(Case& c) {
  if (c.chance(0.15)) return {c.size(1, 2), c.size(130, 900), c.size(1, 20)};  // short rows
  Shape shape;
  for (int64_t rank = c.between(0, 3); rank > 0; --rank) shape.push_back(c.size(0, 6));
  if (c.chance(0.9)) shape.push_back(c.size(1, 50));
  return shape;
}

// Values for an input that broadcasts to `shape`.
Tensor operand(Case& c, DType dtype, const Shape& shape, double low, double high) {
  Shape own;
  const bool whole = c.chance(0.5);
  for (int axis = whole ? 0 : static_cast<int>(c.between(0, shape.rank())); axis < shape.rank();
       ++axis) {
    own.push_back(whole || c.chance(0.6) ? shape[axis] : 1);
  }
  return c.sometimes_scattered(c.tensor({dtype, own}, low, high));
}

// Float32 on a kind's first turn if it takes that, and otherwise any type that it takes.
DType some_type(Case& c, bool first_turn, FunctionRef<bool(DType)> takes) {
  DType dtype = first_turn ? DType::kFloat32 : c.pick<DType>();
  while (!takes(dtype)) dtype = c.pick<DType>();
  return dtype;
}

// Where vectors flush, the functions that are polynomials take and give denormal floats as zero.
reference::Expected expected_unary(UnaryKind kind, const TensorView& x) {
  using enum UnaryKind;
  const bool flushes = kVectorsFlushDenormals && x.dtype() != DType::kFloat64 &&
                       (kind == kExp || kind == kLog || kind == kErf || kind == kSin);
  if (!flushes) return reference::unary(kind, x);
  const auto flushed = [](Array numbers) {
    for (double& value : numbers.values) value *= std::abs(value) < 0x1p-126 ? 0 : 1;
    return numbers;
  };
  const reference::Expected exact = reference::unary(kind, flushed(x).to_tensor(x.dtype()));
  return {flushed(exact.value), exact.tolerance};
}

void check_unary(Case& c, UnaryKind kind, bool first_turn) {
  const auto make = [&](const Context& on) { return Unary(on, kind); };
  const DType dtype = some_type(c, first_turn, [&](DType type) {
    return make(c.context).validate({type, {}}).ok();
  });
  const double limit = c.pick({1.0, 9.0, 110.0});
  const Tensor x = operand(c, dtype, first_turn ? Shape{3, 211} : some_shape(c), -limit, limit);
  c.describe(kind);
  EXPECT_TRUE(matches(c.run_operator(make, x), expected_unary(kind, x)));
}

void check_binary(Case& c, BinaryKind kind, bool first_turn) {
  const auto make = [&](const Context& on) { return Binary(on, kind); };
  const DType dtype = some_type(c, first_turn, [&](DType type) {
    return make(c.context).validate({type, {}}, {type, {}}).ok();
  });
  const Shape shape = first_turn ? Shape{3, 211} : some_shape(c);
  const bool divides =
      kind == BinaryKind::kDiv || kind == BinaryKind::kMod || kind == BinaryKind::kFmod;
  const bool negative = divides && dtype <= DType::kInt64 && c.chance(0.5);
  const double low = negative ? -6 : divides ? 1 : kind == BinaryKind::kPow ? 0 : -6;
  const Tensor a = operand(c, dtype, shape, -100, 100);
  const Tensor b = operand(c, dtype, shape, low, negative ? -1 : 6);
  c.describe(kind);
  EXPECT_TRUE(matches(c.run_operator(make, a, b), reference::binary(kind, a, b)));
}

// As floats, these bits would be NaNs, denormals and the two zeros.
void check_equal_int32(Case& c) {
  const Tensor a({DType::kInt32, {c.size(1, 70)}});
  const Tensor b({DType::kInt32, {c.size(1, 9), c.pick<int64_t>({1, a.elements()})}});
  for (const Tensor& x : {a, b}) {
    std::generate_n(x.data<int32_t>(), x.elements(), [&] {
      return c.pick<int32_t>({0, 1, -1, -2, std::numeric_limits<int32_t>::min()});
    });
  }
  const Tensor y =
      c.run_operator([&](const Context& on) { return Binary(on, BinaryKind::kEqual); }, a, b);
  EXPECT_TRUE(matches(y, reference::binary(BinaryKind::kEqual, a, b)));
}

void check_power(Case& c, float exponent) {
  const Tensor x = operand(c, DType::kFloat32, {3, 37}, -9, 9);
  const Tensor b = Tensor::of<float>({}, {exponent});
  const Tensor y =
      c.run_operator([&](const Context& on) { return Binary(on, BinaryKind::kPow); }, x, b);
  EXPECT_TRUE(matches(y, reference::binary(BinaryKind::kPow, x, b)));
}

void check_three_inputs(Case& c, kernels::VectorOp op, bool first_turn) {
  const Shape shape = first_turn ? Shape{3, 211} : some_shape(c);
  const bool is_where = op == kernels::VectorOp::kWhere;
  const DType dtype = is_where && !first_turn ? c.pick<DType>() : DType::kFloat32;
  const Tensor a = operand(c, is_where ? DType::kBool : dtype, shape, -1, 1);
  const Tensor b = operand(c, dtype, shape, 1, 3);
  const Tensor d = operand(c, dtype, shape, -1, 1);
  const Shape full = broadcast_shapes("", a.shape(), broadcast_shapes("", b.shape(), d.shape()));
  const Tensor y = c.run({dtype, full}, [&](const Context& on, const MutableView& out) {
    is_where ? Where(on).run(a, b, d, out) : ops::map_vectors(on, op, {&a, &b, &d}, out);
  });
  const Array inputs[] = {Array(a), Array(b), Array(d)};
  Array wanted(full);
  reference::for_each_index(full, [&](const Dims& index) {
    const double p = inputs[0].broadcast_at(index);
    const double q = inputs[1].broadcast_at(index);
    const double r = inputs[2].broadcast_at(index);
    wanted[index] = is_where                           ? (p != 0 ? q : r)
                    : op == kernels::VectorOp::kMulAdd ? p * q + r
                    : op == kernels::VectorOp::kSnake  ? p + r * std::pow(std::sin(p * q), 2)
                                                       : p * std::pow(q, r);
  });
  EXPECT_TRUE(matches(y, {wanted, Array(full, is_where ? 0 : 24 * reference::kFloatEpsilon)}));
}

void check_rescale(Case& c, bool first_turn) {
  const Shape shape = first_turn ? Shape{3, 211} : some_shape(c);
  const DType dtype = c.chance(0.8) ? DType::kFloat32 : DType::kFloat64;
  const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}, 999, 1001));
  const Tensor center = operand(c, dtype, shape, 999, 1001);
  const Tensor factor = operand(c, dtype, shape, -2, 2);
  const Tensor offset = operand(c, dtype, shape, -1, 1);
  const Tensor y = c.run(x.info(), [&](const Context& on, const MutableView& out) {
    ops::rescale(on, x, center, factor, offset, out);
  });
  const Array centers(center), factors(factor), offsets(offset);
  Array wanted(x);
  reference::for_each_index(shape, [&](const Dims& index) {
    wanted[index] = (wanted[index] - centers.broadcast_at(index)) * factors.broadcast_at(index) +
                    offsets.broadcast_at(index);
  });
  EXPECT_TRUE(matches(y, {wanted, Array(shape, 8 * reference::epsilon_of(dtype))}));
}

void check_cast(Case& c, bool first_turn, DType first_from) {
  const DType from = first_turn ? first_from : c.pick<DType>();
  const DType to = first_turn ? DType::kFloat32 : c.pick<DType>();
  const Tensor x =
      operand(c, from, first_turn ? Shape{3, 211} : some_shape(c), 0, first_turn ? 255 : 127);
  const Tensor y = c.run_operator([&](const Context& on) { return Cast(on, to); }, x);
  EXPECT_TRUE(same_bits(y, Array(x).to_tensor(to)));
}

TEST(Elementwise, MatchesReference) {
  constexpr int kUnary = names_of(UnaryKind{}).values.size();
  constexpr int kBinary = names_of(BinaryKind{}).values.size();
  constexpr int kTurn = kUnary + kBinary + 14;
  for_each_case(12 * kTurn, rows_of<kernels::ElementwiseFamily>(), [](Case& c) {
    using Op = kernels::VectorOp;
    const bool first_turn = c.seed < kTurn;
    int n = c.seed % kTurn;
    if (n < kUnary) return check_unary(c, static_cast<UnaryKind>(n), first_turn);
    if ((n -= kUnary) < kBinary) return check_binary(c, static_cast<BinaryKind>(n), first_turn);
    if ((n -= kBinary) < 5) return check_power(c, std::array{2.0F, 3.0F, 0.5F, -0.5F, -1.0F}[n]);
    if ((n -= 5) < 3)
      return check_three_inputs(c, std::array{Op::kWhere, Op::kMulAdd, Op::kTimesPower}[n],
                                first_turn);
    if (n == 3) return check_equal_int32(c);
    if (n == 7) return check_rescale(c, first_turn);
    if (n == 8) return check_three_inputs(c, Op::kSnake, first_turn);
    check_cast(c, first_turn, n == 4 ? DType::kBool : DType::kUInt8);
  });
}

TEST(Elementwise, FollowsIeeeAtTheEdges) {
  const Tensor x = Tensor::of<float>({15}, {NAN, INFINITY, -INFINITY, 0, -0.0F, 1e-40F, 1e-20F,
                                            3e38F, 88.7F, 88.8F, -103, 0.5F, 2.5F, -3.5F, 1});
  const Tensor column = unsqueezed(x, 1);
  for_each_tier([&](const Context& context) {
    for (auto kind = UnaryKind::kAbs; kind != UnaryKind::kNot; kind = UnaryKind(int(kind) + 1)) {
      EXPECT_TRUE(matches(unary(context, kind, x), expected_unary(kind, x))) << to_string(kind);
    }
    for (const BinaryKind kind :
         {BinaryKind::kMin, BinaryKind::kMax, BinaryKind::kEqual, BinaryKind::kNotEqual,
          BinaryKind::kLess, BinaryKind::kGreaterEqual}) {
      EXPECT_TRUE(matches(binary(context, kind, x, column), reference::binary(kind, x, column)))
          << to_string(kind);
    }
  });
}

// Highway's own versions get some of these wrong on Armv7 and on the portable tier.
TEST(Elementwise, RoundsAndComparesExactly) {
  const Tensor x = Tensor::of<float>({10}, {0.49999997F, -0.49999997F, -0.3F, -0.0F, 0, 1e-40F,
                                            -1e-40F, 2e-40F, -2e-40F, 8388607.5F});
  const Tensor column = unsqueezed(x, 1);
  for_each_tier([&](const Context& context) {
    for (const UnaryKind kind : {UnaryKind::kRound, UnaryKind::kFloor, UnaryKind::kCeil}) {
      const Tensor y = unary(context, kind, x);
      EXPECT_TRUE(matches(y, reference::unary(kind, x).value)) << to_string(kind);
      for (int i = 0; i < 10; ++i) {
        EXPECT_EQ(std::signbit(y.data<float>()[i]), std::signbit(x.data<float>()[i])) << i;
      }
    }
    for (const BinaryKind kind : {BinaryKind::kEqual, BinaryKind::kLess, BinaryKind::kLessEqual}) {
      EXPECT_TRUE(matches(binary(context, kind, x, column), reference::binary(kind, x, column)))
          << to_string(kind);
    }
  });
}

TEST(Elementwise, VectorFunctionsHoldTheirPrecisionAtEveryMagnitude) {
  const Tensor x(f32({12000}));
  for (int i = 0; i < 12000; ++i)
    x.data<float>()[i] = std::exp2((i - 8000) / 250.0F) * (i % 2 == 0 ? 1 : -1);
  for_each_tier([&](const Context& context) {
    for (const UnaryKind kind :
         {UnaryKind::kExp, UnaryKind::kLog, UnaryKind::kErf, UnaryKind::kSin, UnaryKind::kCos}) {
      EXPECT_TRUE(matches(unary(context, kind, x), expected_unary(kind, x))) << to_string(kind);
    }
  });
}

TEST(Elementwise, IntegersAreExactAndWrap) {
  const auto gives = [](BinaryKind kind, int64_t a, int64_t b) {
    return *binary(default_context(), kind, TensorView(&a, {}), TensorView(&b, {})).data<int64_t>();
  };
  EXPECT_EQ(gives(BinaryKind::kAdd, kMost, 1), kLeast);
  EXPECT_EQ(gives(BinaryKind::kDiv, kLeast, -1), kLeast);
  EXPECT_EQ(gives(BinaryKind::kMod, kLeast, -1), 0);
  EXPECT_EQ(gives(BinaryKind::kMax, kMost - 1, kMost), kMost);
  EXPECT_EQ(gives(BinaryKind::kPow, 3, 39), 4052555153018976267);
  EXPECT_EQ(gives(BinaryKind::kPow, 2, -1), 0);
  EXPECT_EQ(gives(BinaryKind::kPow, -1, -3), -1);
  EXPECT_EQ(gives(BinaryKind::kShiftLeft, 1, 64), 0);
  EXPECT_EQ(gives(BinaryKind::kShiftRight, -5, 200), -1);
  EXPECT_TRUE(throws([&] { gives(BinaryKind::kDiv, 1, 0); }, "divided by zero"));
  EXPECT_TRUE(throws([&] { gives(BinaryKind::kMod, 1, 0); }, "divided by zero"));
}

TEST(Elementwise, CastSaturatesFloatsAndWrapsIntegers) {
  const Tensor floats = Tensor::of<float>({5}, {NAN, 1e30F, -INFINITY, -2.9F, 0.5F});
  EXPECT_TRUE(holds(cast(default_context(), floats, DType::kInt8), {0, 127, -128, -2, 0}));
  EXPECT_TRUE(holds(cast(default_context(), floats, DType::kBool), {1, 1, 1, 1, 1}));
  EXPECT_EQ(cast(default_context(), floats, DType::kInt64).data<int64_t>()[1], kMost);
  EXPECT_TRUE(
      holds(cast(default_context(), Tensor::of<int16_t>({2}, {200, 256}), DType::kInt8), {-56, 0}));
}

TEST(Elementwise, RunsInPlaceWithoutAllocating) {
  for_each_case(40, [](Case& c) {
    const Tensor a =
        c.tensor({c.pick({DType::kFloat32, DType::kFloat16, DType::kInt32}), some_shape(c)}, -9, 9);
    const Tensor b = operand(c, a.dtype(), a.shape(), -9, 9);
    const Binary subtract(c.threaded, BinaryKind::kSub);
    const Tensor wanted = evaluate(subtract, b, a);
    subtract.run(b, a, a);
    EXPECT_TRUE(same_bits(a, wanted));
    EXPECT_EQ(count_allocations([&] { subtract.run(b, a, a); }), 0);
  });
}

TEST(Elementwise, Refuses) {
  const Context& context = default_context();
  const TensorInfo integers{DType::kInt32, {2}};
  const Binary add(context, BinaryKind::kAdd);
  EXPECT_TRUE(refuses(add, "[2, 3] and [2] do not broadcast", f32({2, 3}), f32({2})));
  EXPECT_TRUE(refuses(add, "a is float32 and b is int32", f32({2}), integers));
  EXPECT_TRUE(refuses(add, "too large", f32({1 << 28, 1}), f32({1 << 28})));
  EXPECT_TRUE(refuses(Binary(context, BinaryKind::kXor), "xor: a is float32", f32({}), f32({})));
  EXPECT_TRUE(refuses(Unary(context, UnaryKind::kExp), "exp: x is int32", integers));
  EXPECT_TRUE(refuses(Unary(context, UnaryKind{99}), "no kind number 99", integers));
  EXPECT_TRUE(refuses(Where(context), "condition is int32", integers, integers, integers));
  EXPECT_TRUE(refuses(Cast(context, DType::kBool), "negative dimension", f32({-1})));
  const Tensor x(f32({4, 4}));
  EXPECT_TRUE(throws([&] { add.run(x, selected(x, 0, 0), x); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
