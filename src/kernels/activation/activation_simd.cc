#include "kernels/activation/activation.h"

#include <array>
#include <utility>

#include "kernels/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Kind = ActivationKind;

template <Kind kKind>
HWY_INLINE FloatVec activated(FloatVec x, FloatVec alpha, FloatVec beta) {
  const FloatVec zero = hn::Zero(kFloats);
  if constexpr (kKind == Kind::kClip) {
    return clamp(x, alpha, beta);
  } else if constexpr (kKind == Kind::kLeakyRelu) {
    return hn::IfThenElse(x < zero, x * alpha, x);
  } else if constexpr (kKind == Kind::kSigmoid) {
    return sigmoid(x);
  } else if constexpr (kKind == Kind::kTanh) {
    return tanh(x);
  } else if constexpr (kKind == Kind::kHardSigmoid) {
    return clamp(hn::MulAdd(x, alpha, beta), zero, splat(1));
  } else if constexpr (kKind == Kind::kHardSwish) {
    return x * activated<Kind::kHardSigmoid>(x, splat(1.0F / 6), splat(0.5F));
  } else if constexpr (kKind == Kind::kSilu) {
    return over_one_plus_exp2(x, x * (alpha * splat(-kLog2E)));
  } else if constexpr (kKind == Kind::kGelu) {
    return gelu(x);
  } else if constexpr (kKind == Kind::kElu) {
    return hn::IfThenElse(x < zero, alpha * expm1(x), x);
  } else if constexpr (kKind == Kind::kSelu) {
    return beta * activated<Kind::kElu>(x, alpha, beta);
  } else if constexpr (kKind == Kind::kCelu) {
    return hn::IfThenElse(x < zero, alpha * expm1(x / alpha), x);
  } else if constexpr (kKind == Kind::kSoftplus) {
    return hn::IfThenZeroElse(x < zero, x) +
           log1p_near_zero(exp2_saturating(hn::Abs(x) * splat(-kLog2E)));
  } else if constexpr (kKind == Kind::kSoftsign) {
    return x / (splat(1) + hn::Abs(x));
  } else if constexpr (kKind == Kind::kMish) {
    // tanh(ln(1 + e)) = n / (n + 2), with n = e (e + 2)
    const FloatVec e = exp2_saturating(hn::Min(x * splat(kLog2E), splat(30)));
    const FloatVec n = e * (e + splat(2));
    return x * (n / (n + splat(2)));
  } else if constexpr (kKind == Kind::kThresholdedRelu) {
    return hn::IfThenElseZero(x > alpha, x);
  } else if constexpr (kKind == Kind::kShrink) {
    return hn::IfThenElse(x < hn::Neg(alpha), x + beta, hn::IfThenElseZero(x > alpha, x - beta));
  } else if constexpr (kKind == Kind::kAffine) {
    return hn::MulAdd(x, alpha, beta);
  } else if constexpr (kKind == Kind::kScaledTanh) {
    return alpha * tanh(beta * x);
  } else {
    // (1 + tanh(u)) / 2 = sigmoid(2u)
    static_assert(kKind == Kind::kGeluTanh);
    constexpr float kScale = -2 * 0.7978845608F * kLog2E;
    return over_one_plus_exp2(x, x * polynomial(x * x, kScale, kScale * 0.044715F));
  }
}

template <Kind kKind>
void activate_rows(const ActivationBlock& block) {
  ActivationBlock b = block;
  if (b.from_stride == b.columns && b.to_stride == b.columns) {
    b.columns *= std::exchange(b.rows, 1);
  }
  const FloatVec alpha = splat(b.alpha);
  const FloatVec beta = splat(b.beta);
  for (int64_t row = 0; row < b.rows; ++row) {
    const float* from = b.from + row * b.from_stride;
    float* to = b.to + row * b.to_stride;
    int64_t i = 0;
    for (; i + kLanes <= b.columns; i += kLanes) {
      hn::StoreU(activated<kKind>(hn::LoadU(kFloats, from + i), alpha, beta), kFloats, to + i);
    }
    if (const int64_t left = b.columns - i; left > 0) {
      store_first(activated<kKind>(load_first(kFloats, from + i, left), alpha, beta), kFloats,
                  to + i, left);
    }
  }
}

template <Kind kKind>
const char* needs_kind(const Kind& kind) {
  return (is_clamp(kind) ? Kind::kClip : kind) == kKind ? nullptr : "its own function";
}

template <Kind kKind>
constexpr Kernel<ActivationFamily> row() {
  return {names_of(kKind).values[static_cast<size_t>(kKind)].data(), needs_kind<kKind>,
          activate_rows<kKind>};
}

// Clip's row serves the kinds before it. Each later kind has a row of its own, so a new one fails
// to compile until `activated` has its formula.
constexpr int kFirstKind = static_cast<int>(Kind::kClip);
constexpr int kKindCount = names_of(Kind{}).values.size();

template <int... kIndex>
constexpr auto rows_for(std::integer_sequence<int, kIndex...>) {
  return std::array{row<static_cast<Kind>(kFirstKind + kIndex)>()...};
}

constexpr auto kRows = rows_for(std::make_integer_sequence<int, kKindCount - kFirstKind>());

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ActivationFamily, kRows);
