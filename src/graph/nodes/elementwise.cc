// Nodes that work element by element, with broadcasting.
#include "swath/elementwise.h"

#include "base/views.h"
#include "graph/nodes/node.h"

namespace swath::graph {
namespace {

using U = UnaryKind;
using B = BinaryKind;

Binder unary_binder(UnaryKind kind) {
  return [kind](Binding& binding) {
    declare_result<1>(binding, Unary(binding.context(), kind));
    return UnaryWork{kind};
  };
}

template <UnaryKind kKind>
Binder unary(NodeReader&) {
  return unary_binder(kKind);
}

Binder is_inf(NodeReader& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (negative) return unary_binder(positive ? U::kIsInf : U::kIsNegInf);
  if (positive) return unary_binder(U::kIsPosInf);
  return [](Binding& binding) -> Runner {
    binding.set(0, broadcast_to(Tensor::of<bool>({}, {false}), binding.info(0).shape));
    return {};
  };
}

// Before opset 7, `axis` could name the axis of `a` that the first of `b` lines up with.
Binder binary_binder(BinaryKind kind, std::optional<int64_t> axis = {}) {
  return [kind, axis](Binding& binding) -> Work {
    TensorInfo b = binding.info(1);
    const int rank = binding.info(0).shape.rank();
    if (axis && b.shape.rank() < rank) {
      const int first = normalize_axis(to_string(kind), *axis, rank);
      while (first + b.shape.rank() < rank) b.shape.push_back(1);
    }
    const Binary op(binding.context(), kind);
    binding.output_like_inputs(0, op.validate(binding.info(0), b).value());
    if (b == binding.info(1)) return BinaryWork{kind};
    return Closure{[op, b_rank = b.shape.rank()](const Operands& io) {
      TensorView aligned = io.input(1);
      while (aligned.rank() < b_rank) aligned = unsqueezed(aligned, aligned.rank());
      op.run(io.input(0), aligned, io.output());
    }};
  };
}

std::optional<int64_t> read_legacy_axis(NodeReader& node) {
  if (node.opset() >= 7) return std::nullopt;
  node.ignore("broadcast");
  return node.has("axis") ? std::optional(node.integer("axis")) : std::nullopt;
}

template <BinaryKind kKind>
Binder binary(NodeReader& node) {
  return binary_binder(kKind, read_legacy_axis(node));
}

// Before opset 7 a list of slopes had one for each channel.
Binder prelu(NodeReader& node) {
  return [legacy = node.opset() < 7](Binding& binding) {
    const bool per_channel = legacy && binding.info(1).shape.rank() == 1;
    return binary_binder(B::kPrelu, per_channel ? std::optional(1) : std::nullopt)(binding);
  };
}

Binder mod(NodeReader& node) { return binary_binder(node.flag("fmod") ? B::kFmod : B::kMod); }

Binder bit_shift(NodeReader& node) {
  require(!node.string("direction").empty(), "the attribute direction is empty");
  return binary_binder(node.choice("direction", {"LEFT", "RIGHT"}) == 0 ? B::kShiftLeft
                                                                        : B::kShiftRight);
}

Binder variadic_binder(BinaryKind kind, bool average) {
  return [kind, average](Binding& binding) -> Work {
    TensorInfo y = binding.info(0);
    if (binding.inputs() == 1) {
      binding.alias(0, 0, binding.input(0));
      return {};
    }
    const Context& context = binding.context();
    const Binary op(context, kind);
    for (int i = 1; i < binding.inputs(); ++i) y = op.validate(y, binding.info(i)).value();
    binding.output_like_inputs(0, y);
    const int inputs = binding.inputs();
    if (inputs == 2 && !average) return BinaryWork{kind};
    const Tensor count =
        average ? swath::cast(context, TensorView(&inputs, {}), y.dtype) : Tensor();
    const auto run = [op, average, count](const Operands& io) {
      const MutableView& total = io.output();
      op.run(broadcast_to(io.input(0), total.shape()), io.input(1), total);
      for (int i = 2; i < io.inputs(); ++i) op.run(total, io.input(i), total);
      if (average) Binary(io.context(), B::kDiv).run(total, count, total);
    };
    return Closure{.run = run, .overwrites = {0, 1}, .kernel = op.explain(y, y)};
  };
}

template <BinaryKind kKind, bool kAverage = false>
Binder variadic(NodeReader&) {
  return variadic_binder(kKind, kAverage);
}

Binder where(NodeReader&) {
  return [](Binding& binding) {
    declare_result<3>(binding, Where(binding.context()));
    return WhereWork();
  };
}

// Both Cast and CastLike.
Binder cast(NodeReader& node) {
  // These two concern only the 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  const bool named = node.op() == "Cast";
  return [named, to = named ? node.dtype("to") : DType{}](Binding& binding) -> Work {
    const DType dtype = named ? to : binding.info(1).dtype;
    if (dtype == binding.info(0).dtype) {
      binding.alias(0, 0, binding.input(0));
      return {};
    }
    binding.output(0, {dtype, binding.info(0).shape}, memory_order(binding.input(0)));
    return CopyWork();
  };
}

constexpr int kAny = NodeType::kAnyNumber;

constexpr NodeType kTypes[] = {
    {"Abs", 1, 1, unary<U::kAbs>},
    {"Acos", 7, 1, unary<U::kAcos>},
    {"Acosh", 9, 1, unary<U::kAcosh>},
    {"Add", 1, 2, binary<B::kAdd>},
    {"And", 1, 2, binary<B::kAnd>},
    {"Asin", 7, 1, unary<U::kAsin>},
    {"Asinh", 9, 1, unary<U::kAsinh>},
    {"Atan", 7, 1, unary<U::kAtan>},
    {"Atanh", 9, 1, unary<U::kAtanh>},
    {"BitShift", 11, 2, bit_shift},
    {"BitwiseAnd", 18, 2, binary<B::kAnd>},
    {"BitwiseNot", 18, 1, unary<U::kNot>},
    {"BitwiseOr", 18, 2, binary<B::kOr>},
    {"BitwiseXor", 18, 2, binary<B::kXor>},
    {"Cast", 6, 1, cast},
    {"CastLike", 15, 2, cast},
    {"Ceil", 1, 1, unary<U::kCeil>},
    {"Cos", 7, 1, unary<U::kCos>},
    {"Cosh", 9, 1, unary<U::kCosh>},
    {"Div", 1, 2, binary<B::kDiv>},
    {"Equal", 1, 2, binary<B::kEqual>},
    {"Erf", 9, 1, unary<U::kErf>},
    {"Exp", 1, 1, unary<U::kExp>},
    {"Expm1", 29, 1, unary<U::kExpm1>},
    {"Floor", 1, 1, unary<U::kFloor>},
    {"Greater", 1, 2, binary<B::kGreater>},
    {"GreaterOrEqual", 12, 2, binary<B::kGreaterEqual>},
    {"IsInf", 10, 1, is_inf},
    {"IsNaN", 9, 1, unary<U::kIsNan>},
    {"Less", 1, 2, binary<B::kLess>},
    {"LessOrEqual", 12, 2, binary<B::kLessEqual>},
    {"Log", 1, 1, unary<U::kLog>},
    {"Log1p", 29, 1, unary<U::kLog1p>},
    {"Max", 1, kAny, variadic<B::kMax>},
    {"Mean", 1, kAny, variadic<B::kAdd, true>},
    {"Min", 1, kAny, variadic<B::kMin>},
    {"Mod", 10, 2, mod},
    {"Mul", 1, 2, binary<B::kMul>},
    {"Neg", 1, 1, unary<U::kNeg>},
    {"Not", 1, 1, unary<U::kNot>},
    {"Or", 1, 2, binary<B::kOr>},
    {"PRelu", 1, 2, prelu},
    {"Pow", 1, 2, binary<B::kPow>},
    {"Reciprocal", 1, 1, unary<U::kReciprocal>},
    {"Round", 11, 1, unary<U::kRound>},
    {"Sign", 9, 1, unary<U::kSign>},
    {"Sin", 7, 1, unary<U::kSin>},
    {"Sinh", 9, 1, unary<U::kSinh>},
    {"Sqrt", 1, 1, unary<U::kSqrt>},
    {"Sub", 1, 2, binary<B::kSub>},
    {"Sum", 1, kAny, variadic<B::kAdd>},
    {"Tan", 7, 1, unary<U::kTan>},
    {"Where", 9, 3, where},
    {"Xor", 1, 2, binary<B::kXor>},
};

}  // namespace

NodeTable elementwise_nodes() { return kTypes; }

}  // namespace swath::graph
