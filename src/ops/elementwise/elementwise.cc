#include "swath/elementwise.h"

#include <cstring>

#include "base/views.h"
#include "ops/elementwise/broadcast.h"
#include "ops/elementwise/formulas.h"
#include "ops/elementwise/saturating.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using kernels::VectorOp;
using ops::Domain;
using ops::Formula;
using ops::WideChunk;

void require_domain(std::string_view op, std::string_view argument, DType dtype, Domain domain) {
  constexpr const char* kWanted[] = {"", "a float", "an integer",         "a number",
                                     "", "",        "an integer or bool", ""};
  const Domain own = is_float(dtype)     ? ops::kFloats
                     : is_integer(dtype) ? ops::kIntegers
                                         : ops::kBools;
  require((domain & own) != 0, op, ": ", argument, " is ", dtype, "; it must be ", kWanted[domain]);
}

TensorInfo addressable(DType dtype, const Shape& shape) {
  require_addressable(shape);
  return {dtype, shape};
}

TensorInfo check_unary(UnaryKind kind, const TensorInfo& x) {
  const Formula& formula = ops::formula_for(kind, x.dtype);
  require_domain(to_string(kind), "x", x.dtype, formula.domain);
  return addressable(formula.gives_bool ? DType::kBool : x.dtype, x.shape);
}

TensorInfo check_binary(BinaryKind kind, const TensorInfo& a, const TensorInfo& b) {
  const Formula& formula = ops::formula_for(kind);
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
  apply(context_, ops::formula_for(kind_, x.dtype()), x.dtype(), {&x}, y);
}

std::string Unary::explain(const TensorInfo& x) const {
  check_unary(kind_, x);
  return explain_formula(context_, ops::formula_for(kind_, x.dtype), x.dtype);
}

Result<TensorInfo> Binary::validate(const TensorInfo& a, const TensorInfo& b) const {
  return attempt([&] { return check_binary(kind_, a, b); });
}

void Binary::run(const TensorView& a, const TensorView& b, const MutableView& y) const {
  require_operands(to_string(kind_), {&a, &b}, y, check_binary(kind_, a.info(), b.info()));
  if (ops::is_saturating(kind_)) return ops::saturating(context_, kind_, a, b, y);
  if (kind_ == BinaryKind::kPow && ops::fits_float32(a.dtype())) {
    if (const auto op = simple_power(context_, b)) return ops::map_vectors(context_, *op, {&a}, y);
  }
  if (kind_ == BinaryKind::kEqual && a.dtype() == DType::kInt32) {
    return ops::map_vectors(context_, VectorOp::kEqualInt32, {&a, &b}, y);
  }
  const bool exchanged = kind_ == BinaryKind::kGreater || kind_ == BinaryKind::kGreaterEqual;
  apply(context_, ops::formula_for(kind_), is_float(b.dtype()) ? b.dtype() : a.dtype(),
        {exchanged ? &b : &a, exchanged ? &a : &b}, y);
}

std::string Binary::explain(const TensorInfo& a, const TensorInfo& b) const {
  check_binary(kind_, a, b);
  if (ops::is_saturating(kind_) && size_of(a.dtype) <= 2) {
    return kernels::explain<kernels::PixelFamily>(context_,
                                                  ops::saturating_problem(kind_, a.dtype));
  }
  if (kind_ == BinaryKind::kEqual && a.dtype == DType::kInt32) {
    return kernels::explain<kernels::ElementwiseFamily>(context_, VectorOp::kEqualInt32);
  }
  return explain_formula(context_, ops::formula_for(kind_), is_float(b.dtype) ? b.dtype : a.dtype);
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
  } else if (x.dtype() == DType::kBool && dtype_ == DType::kFloat32) {
    static constexpr float kLevels[] = {0, 1};
    const TensorView zero(&kLevels[0], Shape{});
    const TensorView one(&kLevels[1], Shape{});
    ops::map_vectors(context_, VectorOp::kWhere, {&x, &one, &zero}, y);
  } else if (x.dtype() != dtype_ || x.data() != y.data()) {
    ops::copy(context_, x, y);
  }
}

}  // namespace swath
