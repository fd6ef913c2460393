#include "swath/elementwise.h"

#include <cmath>
#include <cstring>

#include "base/views.h"
#include "ops/broadcast.h"
#include "ops/copy.h"

namespace swath {
namespace {

using kernels::VectorOp;
using ops::WideChunk;

// The types that a formula takes.
enum Domain : uint8_t { kFloats = 1, kIntegers = 2, kBools = 4, kNumbers = 3, kBits = 6, kAll = 7 };

struct Formula {
  Domain domain;
  // On float64, int64 and uint64.
  void (*loops[3])(WideChunk&);
  std::optional<VectorOp> vector_op;
  bool gives_bool;
};

template <class T, class Function>
void wide_loop(WideChunk& chunk) {
  T* a = chunk.input<T>(0);
  for (int64_t i = 0, count = chunk.count; i < count; ++i) {
    if constexpr (std::is_invocable_v<Function, T>) {
      a[i] = static_cast<T>(Function()(a[i]));
    } else {
      a[i] = static_cast<T>(Function()(a[i], chunk.input<T>(1)[i]));
    }
  }
}

template <class Function>
constexpr bool gives_bool() {
  if constexpr (std::is_invocable_v<Function, double>) {
    return std::is_same_v<std::invoke_result_t<Function, double>, bool>;
  } else {
    return std::is_same_v<std::invoke_result_t<Function, double, double>, bool>;
  }
}

// A row of the tables below. `Function` is a lambda of one or two numbers.
template <Domain kDomain, class Function>
constexpr Formula on(Function, std::optional<VectorOp> vector_op = {}) {
  Formula formula{kDomain, {}, vector_op, false};
  if constexpr ((kDomain & kFloats) != 0) {
    formula.loops[0] = wide_loop<double, Function>;
    formula.gives_bool = gives_bool<Function>();
  }
  if constexpr ((kDomain & kIntegers) != 0) {
    formula.loops[1] = wide_loop<int64_t, Function>;
    formula.loops[2] = wide_loop<uint64_t, Function>;
  }
  return formula;
}

// Unsigned arithmetic wraps around where signed would be undefined.
double wrapping(double x) { return x; }
uint64_t wrapping(std::integral auto x) { return static_cast<uint64_t>(x); }

template <class T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "div: an integer is divided by zero");
    if (is_negative(b) && b == static_cast<T>(-1)) return static_cast<T>(-wrapping(a));
  }
  return a / b;
}

template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "mod: an integer is divided by zero");
    return is_negative(b) && b == static_cast<T>(-1) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

template <class T>
T floored_remainder(T a, T b) {
  const T rest = truncated_remainder(a, b);
  if (rest == 0) return is_negative(b) ? -T{0} : T{0};
  return is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    // The true result is a fraction, unless the base is 1 or -1.
    if (is_negative(exponent) && base != 1 && base != static_cast<T>(-1)) return 0;
    uint64_t result = 1;
    for (uint64_t square = base, bits = exponent; bits != 0; bits >>= 1, square *= square) {
      if ((bits & 1) != 0) result *= square;
    }
    return static_cast<T>(result);
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
T shift_right(T a, T count) {
  return wrapping(count) < 64 ? a >> count : a >> 63 >> 1;
}

// In the order of `UnaryKind`.
constexpr Formula kUnary[] = {
    on<kNumbers>([](auto x) { return is_negative(x) ? -wrapping(x) : wrapping(x) + 0; },
                 VectorOp::kAbs),
    on<kNumbers>([](auto x) { return -wrapping(x); }, VectorOp::kNeg),
    on<kNumbers>([]<class T>(T x) { return x > 0            ? T{1}
                                           : is_negative(x) ? -T{1}
                                                            : x; }),
    on<kFloats>([](double x) { return std::ceil(x); }, VectorOp::kCeil),
    on<kFloats>([](double x) { return std::floor(x); }, VectorOp::kFloor),
    on<kFloats>([](double x) { return std::rint(x); }, VectorOp::kRound),
    on<kFloats>([](double x) { return 1 / x; }, VectorOp::kReciprocal),
    on<kFloats>([](double x) { return std::sqrt(x); }, VectorOp::kSqrt),
    on<kFloats>([](double x) { return std::exp(x); }, VectorOp::kExp),
    on<kFloats>([](double x) { return std::expm1(x); }),
    on<kFloats>([](double x) { return std::log(x); }, VectorOp::kLog),
    on<kFloats>([](double x) { return std::log1p(x); }),
    on<kFloats>([](double x) { return std::erf(x); }, VectorOp::kErf),
    on<kFloats>([](double x) { return std::sin(x); }, VectorOp::kSin),
    on<kFloats>([](double x) { return std::cos(x); }, VectorOp::kCos),
    on<kFloats>([](double x) { return std::tan(x); }),
    on<kFloats>([](double x) { return std::asin(x); }),
    on<kFloats>([](double x) { return std::acos(x); }),
    on<kFloats>([](double x) { return std::atan(x); }),
    on<kFloats>([](double x) { return std::sinh(x); }),
    on<kFloats>([](double x) { return std::cosh(x); }),
    on<kFloats>([](double x) { return std::asinh(x); }),
    on<kFloats>([](double x) { return std::acosh(x); }),
    on<kFloats>([](double x) { return std::atanh(x); }),
    on<kFloats>([](double x) { return std::isnan(x); }),
    on<kFloats>([](double x) { return std::abs(x) == HUGE_VAL; }),
    on<kFloats>([](double x) { return x == HUGE_VAL; }),
    on<kFloats>([](double x) { return x == -HUGE_VAL; }),
    on<kBits>([](auto x) { return ~x; }),
};
static_assert(std::size(kUnary) == names_of(UnaryKind{}).values.size());

constexpr Formula kLogicalNot = on<kBits>([](auto x) { return x ^ 1; });

// In the order of `BinaryKind`. The two "greater" ones run as "less" with their inputs exchanged.
constexpr Formula kLess = on<kAll>([](auto a, auto b) { return a < b; }, VectorOp::kLess);
constexpr Formula kLessEqual =
    on<kAll>([](auto a, auto b) { return a <= b; }, VectorOp::kLessEqual);
constexpr Formula kBinary[] = {
    on<kNumbers>([](auto a, auto b) { return wrapping(a) + wrapping(b); }, VectorOp::kAdd),
    on<kNumbers>([](auto a, auto b) { return wrapping(a) - wrapping(b); }, VectorOp::kSub),
    on<kNumbers>([](auto a, auto b) { return wrapping(a) * wrapping(b); }, VectorOp::kMul),
    on<kNumbers>([](auto a, auto b) { return divide(a, b); }, VectorOp::kDiv),
    on<kNumbers>([](auto a, auto b) { return power(a, b); }),
    on<kNumbers>([](auto a, auto b) { return a < b || std::isnan(a) ? a : b; }, VectorOp::kMin),
    on<kNumbers>([](auto a, auto b) { return a > b || std::isnan(a) ? a : b; }, VectorOp::kMax),
    on<kNumbers>([](auto a, auto b) { return floored_remainder(a, b); }),
    on<kNumbers>([](auto a, auto b) { return truncated_remainder(a, b); }),
    on<kNumbers>([](auto a, auto b) { return wrapping(a) * (is_negative(a) ? wrapping(b) : 1); },
                 VectorOp::kPrelu),
    on<kAll>([](auto a, auto b) { return a == b; }, VectorOp::kEqual),
    on<kAll>([](auto a, auto b) { return a != b; }),
    kLess,
    kLessEqual,
    kLess,
    kLessEqual,
    on<kBits>([](auto a, auto b) { return a & b; }),
    on<kBits>([](auto a, auto b) { return a | b; }),
    on<kBits>([](auto a, auto b) { return a ^ b; }),
    on<kIntegers>([](auto a, auto b) { return wrapping(b) < 64 ? wrapping(a) << b : 0; }),
    on<kIntegers>([](auto a, auto b) { return shift_right(a, b); }),
};
static_assert(std::size(kBinary) == names_of(BinaryKind{}).values.size());

template <class Kind, size_t kCount>
const Formula& look_up(const Formula (&table)[kCount], Kind kind) {
  const auto index = static_cast<size_t>(kind);
  require(index < kCount, "elementwise: there is no kind number ", index);
  return table[index];
}

void require_domain(std::string_view op, std::string_view argument, DType dtype, Domain domain) {
  constexpr const char* kWanted[] = {"", "a float", "an integer",         "a number",
                                     "", "",        "an integer or bool", ""};
  const Domain own = is_float(dtype) ? kFloats : is_integer(dtype) ? kIntegers : kBools;
  require((domain & own) != 0, op, ": ", argument, " is ", dtype, "; it must be ", kWanted[domain]);
}

TensorInfo addressable(DType dtype, const Shape& shape) {
  require_addressable(shape);
  return {dtype, shape};
}

TensorInfo check_unary(UnaryKind kind, const TensorInfo& x) {
  const Formula& formula = look_up(kUnary, kind);
  require_domain(to_string(kind), "x", x.dtype, formula.domain);
  return addressable(formula.gives_bool ? DType::kBool : x.dtype, x.shape);
}

TensorInfo check_binary(BinaryKind kind, const TensorInfo& a, const TensorInfo& b) {
  const Formula& formula = look_up(kBinary, kind);
  const std::string_view op = to_string(kind);
  require_domain(op, "a", a.dtype, formula.domain);
  require_domain(op, "b", b.dtype, formula.domain);
  require(a.dtype == b.dtype || kind == BinaryKind::kPow, op, ": a is ", a.dtype, " and b is ",
          b.dtype, "; they must have one type");
  return addressable(formula.gives_bool ? DType::kBool : a.dtype,
                     broadcast_shapes(op, a.shape, b.shape));
}

TensorInfo check_where(const TensorInfo& condition, const TensorInfo& a, const TensorInfo& b) {
  require_dtype("where", "condition", condition.dtype, {DType::kBool});
  require(a.dtype == b.dtype, "where: a is ", a.dtype, " and b is ", b.dtype,
          "; they must have one type");
  return addressable(a.dtype, broadcast_shapes("where", condition.shape,
                                               broadcast_shapes("where", a.shape, b.shape)));
}

void require_operands(std::string_view op, ops::Operands inputs, const TensorView& y,
                      const TensorInfo& expected) {
  require_output(op, y, expected);
  for (const TensorView* input : inputs) {
    if (may_overlap(*input, y)) require_apart_or_same(op, broadcast_to(*input, y.shape()), y);
  }
}

void apply(const Context& context, const Formula& formula, DType dtype, ops::Operands inputs,
           const MutableView& y) {
  if (formula.vector_op && ops::fits_float32(dtype)) {
    return ops::map_vectors(context, *formula.vector_op, inputs, y);
  }
  const DType wide = ops::wide_type(dtype);
  const auto loop = formula.loops[wide == DType::kFloat64 ? 0 : wide == DType::kInt64 ? 1 : 2];
  // Most formulas on floats that lack a vector kernel call the C library.
  const double cycles = is_float(dtype) && !formula.vector_op ? 30 : 2;
  ops::map_wide(context, wide, cycles, inputs, y, loop);
}

std::string explain_formula(const Context& context, const Formula& formula, DType dtype) {
  if (!formula.vector_op || !ops::fits_float32(dtype)) {
    return text("a scalar loop on ", ops::wide_type(dtype), "\n");
  }
  return kernels::explain<kernels::ElementwiseFamily>(context, *formula.vector_op);
}

// The kernel for a single exponent that needs no logarithm.
std::optional<VectorOp> simple_power(const Context& context, const TensorView& exponent) {
  if (exponent.elements() != 1) return std::nullopt;
  double value = 0;
  ops::copy(context, reshaped(exponent, {}), MutableView(&value, {}));
  if (value == 2) return VectorOp::kSquare;
  if (value == 3) return VectorOp::kCube;
  if (value == 0.5) return VectorOp::kSqrt;
  if (value == -0.5) return VectorOp::kReciprocalSqrt;
  if (value == -1) return VectorOp::kReciprocal;
  return std::nullopt;
}

}  // namespace

Result<TensorInfo> Unary::validate(const TensorInfo& x) const {
  return attempt([&] { return check_unary(kind_, x); });
}

void Unary::run(const TensorView& x, const MutableView& y) const {
  require_operands(to_string(kind_), {&x}, y, check_unary(kind_, x.info()));
  apply(context_, x.dtype() == DType::kBool ? kLogicalNot : look_up(kUnary, kind_), x.dtype(), {&x},
        y);
}

std::string Unary::explain(const TensorInfo& x) const {
  check_unary(kind_, x);
  return explain_formula(context_, look_up(kUnary, kind_), x.dtype);
}

Result<TensorInfo> Binary::validate(const TensorInfo& a, const TensorInfo& b) const {
  return attempt([&] { return check_binary(kind_, a, b); });
}

void Binary::run(const TensorView& a, const TensorView& b, const MutableView& y) const {
  require_operands(to_string(kind_), {&a, &b}, y, check_binary(kind_, a.info(), b.info()));
  if (kind_ == BinaryKind::kPow && ops::fits_float32(a.dtype())) {
    if (const auto op = simple_power(context_, b)) return ops::map_vectors(context_, *op, {&a}, y);
  }
  const bool exchanged = kind_ == BinaryKind::kGreater || kind_ == BinaryKind::kGreaterEqual;
  apply(context_, look_up(kBinary, kind_), is_float(b.dtype()) ? b.dtype() : a.dtype(),
        {exchanged ? &b : &a, exchanged ? &a : &b}, y);
}

std::string Binary::explain(const TensorInfo& a, const TensorInfo& b) const {
  check_binary(kind_, a, b);
  return explain_formula(context_, look_up(kBinary, kind_), is_float(b.dtype) ? b.dtype : a.dtype);
}

Result<TensorInfo> Where::validate(const TensorInfo& condition, const TensorInfo& a,
                                   const TensorInfo& b) const {
  return attempt([&] { return check_where(condition, a, b); });
}

void Where::run(const TensorView& condition, const TensorView& a, const TensorView& b,
                const MutableView& y) const {
  const ops::Operands inputs{&condition, &a, &b};
  require_operands("where", inputs, y, check_where(condition.info(), a.info(), b.info()));
  if (ops::fits_float32(y.dtype())) return ops::map_vectors(context_, VectorOp::kWhere, inputs, y);
  ops::map_wide(context_, ops::wide_type(y.dtype()), 1, inputs, y, [](WideChunk& chunk) {
    // Zero has the same bits in all three wide types.
    for (int64_t at = 0; at < chunk.count * 8; at += 8) {
      uint64_t chosen = 0;
      std::memcpy(&chosen, chunk.memory[0] + at, 8);
      std::memcpy(chunk.memory[0] + at, chunk.memory[chosen != 0 ? 1 : 2] + at, 8);
    }
  });
}

Result<TensorInfo> Cast::validate(const TensorInfo& x) const {
  return attempt([&] { return addressable(dtype_, x.shape); });
}

void Cast::run(const TensorView& x, const MutableView& y) const {
  require_operands("cast", {&x}, y, addressable(dtype_, x.shape()));
  if (x.dtype() == DType::kUInt8 && dtype_ == DType::kFloat32) {
    ops::map_vectors(context_, VectorOp::kFromByte, {&x}, y);
  } else if (x.dtype() != dtype_ || x.data() != y.data()) {
    ops::copy(context_, x, y);
  }
}

}  // namespace swath
