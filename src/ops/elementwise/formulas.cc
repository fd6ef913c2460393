#include "ops/elementwise/formulas.h"

#include <cmath>

namespace swath::ops {
namespace {

using kernels::VectorOp;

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

constexpr Formula kLess = on<kAll>([](auto a, auto b) { return a < b; }, VectorOp::kLess);
constexpr Formula kLessEqual =
    on<kAll>([](auto a, auto b) { return a <= b; }, VectorOp::kLessEqual);

// In the order of `BinaryKind`.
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
    // The saturating kinds depend on the type's range, and have their loops in saturating.cc.
    {kIntegers},
    {kIntegers},
    {kIntegers},
};
static_assert(std::size(kBinary) == names_of(BinaryKind{}).values.size());

template <class Kind, size_t kCount>
const Formula& look_up(const Formula (&table)[kCount], Kind kind) {
  const auto index = static_cast<size_t>(kind);
  require(index < kCount, "elementwise: there is no kind number ", index);
  return table[index];
}

}  // namespace

const Formula& formula_for(UnaryKind kind, DType dtype) {
  return kind == UnaryKind::kNot && dtype == DType::kBool ? kLogicalNot : look_up(kUnary, kind);
}

const Formula& formula_for(BinaryKind kind) { return look_up(kBinary, kind); }

}  // namespace swath::ops
