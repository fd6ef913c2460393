#include "kernels/pixels/pixels.h"

#include "kernels/pixel_lanes.h"
#include "kernels/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// An operation is a struct that is built from the parameters and maps `kStep` elements at a time.
template <class Op, class A, class B, class To>
void map_row(const std::byte* a, const std::byte* b, std::byte* to, int64_t length,
             const PixelParameters& parameters) {
  const Op op{parameters};
  int64_t i = 0;
  for (; i + Op::kStep <= length; i += Op::kStep) {
    op(reinterpret_cast<const A*>(a) + i, reinterpret_cast<const B*>(b) + i,
       reinterpret_cast<To*>(to) + i);
  }
  if (i == length) return;
  A last_a[Op::kStep] = {};
  B last_b[Op::kStep] = {};
  To last[Op::kStep];
  std::memcpy(last_a, a + i * sizeof(A), (length - i) * sizeof(A));
  std::memcpy(last_b, b + i * sizeof(B), (length - i) * sizeof(B));
  op(last_a, last_b, last);
  std::memcpy(to + i * sizeof(To), last, (length - i) * sizeof(To));
}

template <class T>
struct Threshold {
  using D = hn::ScalableTag<T>;
  static constexpr int kStep = kLanesOf<D>;

  explicit Threshold(const PixelParameters& p)
      : limit(hn::Set(D(), static_cast<T>(p.limit))),
        keep_above(hn::VecFromMask(D(), hn::FirstN(D(), p.above.keeps ? kStep : 0))),
        keep_otherwise(hn::VecFromMask(D(), hn::FirstN(D(), p.otherwise.keeps ? kStep : 0))),
        above(hn::AndNot(keep_above, hn::Set(D(), static_cast<T>(p.above.value)))),
        otherwise(hn::AndNot(keep_otherwise, hn::Set(D(), static_cast<T>(p.otherwise.value)))) {}

  HWY_INLINE void operator()(const T* a, const T*, T* to) const {
    const auto x = hn::LoadU(D(), a);
    hn::StoreU(
        hn::IfThenElse(x > limit, (x & keep_above) | above, (x & keep_otherwise) | otherwise), D(),
        to);
  }

  hn::Vec<D> limit, keep_above, keep_otherwise, above, otherwise;
};

// A byte shuffle looks the low four bits up in each sixteenth of the table; the high bits choose.
struct LookUpBytes {
  using D = hn::ScalableTag<uint8_t>;
  static constexpr int kStep = kLanesOf<D>;

  explicit LookUpBytes(const PixelParameters& p) {
    alignas(16) uint8_t table[256];
    std::memcpy(table, p.table, sizeof table);
    for (int i = 0; i < 16; ++i) parts[i] = hn::LoadDup128(D(), table + 16 * i);
  }

  // Among the `kCount` parts from `kFirst` on.
  template <int kFirst, int kCount>
  HWY_INLINE hn::Vec<D> choose(hn::Vec<D> x) const {
    if constexpr (kCount == 1) {
      return hn::TableLookupBytes(parts[kFirst], x & hn::Set(D(), 15));
    } else {
      return hn::IfThenElse(hn::TestBit(x, hn::Set(D(), 8 * kCount)),
                            choose<kFirst + kCount / 2, kCount / 2>(x),
                            choose<kFirst, kCount / 2>(x));
    }
  }

  HWY_INLINE void operator()(const uint8_t* a, const uint8_t*, uint8_t* to) const {
    hn::StoreU(choose<0, 16>(hn::LoadU(D(), a)), D(), to);
  }

  hn::Vec<D> parts[16];
};

// Hardware gathers are no faster than this.
template <class From, class To, bool kByChannel>
void look_up(const std::byte* a, const std::byte*, std::byte* to, int64_t length,
             const PixelParameters& parameters) {
  const int64_t channels = kByChannel ? parameters.channels : 1;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const std::byte* table = static_cast<const std::byte*>(parameters.table) + channel * sizeof(To);
    _Pragma("GCC unroll 4") for (int64_t i = channel; i < length; i += channels) {
      const int64_t entry = reinterpret_cast<const From*>(a)[i] * channels;
      std::memcpy(to + i * sizeof(To), table + entry * sizeof(To), sizeof(To));
    }
  }
}

template <class T>
struct AbsDiff {
  using D = hn::ScalableTag<T>;
  static constexpr int kStep = kLanesOf<D>;

  HWY_INLINE void operator()(const T* a, const T* b, T* to) const {
    const auto x = hn::LoadU(D(), a);
    const auto y = hn::LoadU(D(), b);
    if constexpr (std::is_same_v<T, float>) {
      hn::StoreU(hn::Abs(x - y), D(), to);
    } else {
      hn::StoreU(hn::SaturatedSub(hn::Max(x, y), hn::Min(x, y)), D(), to);
    }
  }

  PixelParameters parameters;
};

template <class From, class To>
struct Subtract {
  using D = hn::ScalableTag<To>;
  static constexpr int kStep = kLanesOf<D>;

  HWY_INLINE void operator()(const From* a, const From* b, To* to) const {
    hn::StoreU(load_widened(D(), a) - load_widened(D(), b), D(), to);
  }

  PixelParameters parameters;
};

template <PixelOp kOp, class To>
struct Accumulate {
  using D = hn::ScalableTag<std::conditional_t<std::is_same_v<To, float>, float, uint16_t>>;
  static constexpr int kStep = kLanesOf<D>;

  template <class From>
  HWY_INLINE void operator()(const From* a, const To* b, To* to) const {
    auto term = load_widened(D(), a);
    if constexpr (kOp == PixelOp::kAccumulateSquare) term = term * term;
    if constexpr (std::is_same_v<To, float>) {
      hn::StoreU(term * splat(weight) + hn::LoadU(D(), b), D(), to);
    } else {
      // A square may not fit int16, so the sum is taken in an unsigned range of the same order.
      const hn::RebindToSigned<D> di;
      const auto sign = hn::Set(D(), 0x8000);
      const auto sum = hn::SaturatedAdd(hn::BitCast(D(), hn::LoadU(di, b)) ^ sign,
                                        hn::ShiftRightSame(term, parameters.shift));
      hn::StoreU(hn::BitCast(di, sum ^ sign), di, to);
    }
  }

  PixelParameters parameters;
  float weight = 1 / static_cast<float>(1 << parameters.shift);
};

template <PixelOp kOp, class T>
struct Saturating {
  static constexpr bool kMultiplies = kOp == PixelOp::kSaturatingMul;
  using Wide = std::conditional_t<kMultiplies, hwy::MakeWide<T>, T>;
  using D = hn::ScalableTag<Wide>;
  static constexpr int kStep = kLanesOf<D>;

  HWY_INLINE void operator()(const T* a, const T* b, T* to) const {
    const auto x = load_widened(D(), a), y = load_widened(D(), b);
    if constexpr (kOp == PixelOp::kSaturatingAdd) hn::StoreU(hn::SaturatedAdd(x, y), D(), to);
    if constexpr (kOp == PixelOp::kSaturatingSub) hn::StoreU(hn::SaturatedSub(x, y), D(), to);
    if constexpr (kMultiplies) {
      const auto product = hn::Min(x * y, hn::Set(D(), std::numeric_limits<T>::max()));
      const hn::Rebind<T, D> narrow;
      hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(hn::RebindToSigned<D>(), product)), narrow, to);
    }
  }

  PixelParameters parameters;
};

// A minimax fit for ratios from 0 to 1, within 4e-7 radians.
HWY_INLINE FloatVec arctangent(FloatVec ratio) {
  return ratio * polynomial(ratio * ratio, 0.999996112F, -0.333173679F, 0.198078146F, -0.132333385F,
                            0.0796236091F, -0.0336041668F, 0.00681177581F);
}

// The angle of (x, y) as a share of a turn, from 0 to 1.
HWY_INLINE FloatVec turns(FloatVec x, FloatVec y) {
  const FloatVec zero = hn::Zero(kFloats);
  const auto steep = hn::Abs(y) > hn::Abs(x);
  const FloatVec longer = hn::Abs(hn::IfThenElse(steep, y, x));
  const FloatVec shorter = hn::Abs(hn::IfThenElse(steep, x, y));
  // Equal sides need no division, which would fail for two zeros or two infinities.
  const FloatVec ratio = hn::IfThenElse(
      shorter == longer, hn::IfThenElseZero(longer > zero, splat(1)), shorter / longer);
  FloatVec angle = arctangent(ratio) * splat(0.159154943F);
  angle = hn::IfThenElse(steep, splat(0.25F) - angle, angle);
  angle = hn::IfThenElse(x < zero, splat(0.5F) - angle, angle);
  return hn::IfThenElse(y < zero, splat(1) - angle, angle);
}

// The operations that compute in float32.
template <PixelOp kOp>
struct InFloats {
  static constexpr int kStep = kLanes;

  template <class A, class B, class To>
  HWY_INLINE void operator()(const A* a, const B* b, To* to) const {
    const FloatVec x = load_widened(kFloats, a);
    const FloatVec y = load_widened(kFloats, b);
    if constexpr (kOp == PixelOp::kBlend) {
      const FloatVec blend = x * splat(parameters.weight) + y * splat(1 - parameters.weight);
      store_floored(std::is_integral_v<To> ? blend + splat(0.5F) : blend, to);
    } else if constexpr (kOp == PixelOp::kMagnitudeL1) {
      hn::StoreU(hn::Abs(x) + hn::Abs(y), kFloats, to);
    } else if constexpr (kOp == PixelOp::kMagnitudeL2) {
      hn::StoreU(hn::Sqrt(hn::MulAdd(x, x, y * y)), kFloats, to);
    } else {
      const FloatVec full_turn = splat(parameters.full_turn);
      const FloatVec angle = turns(x, y) * full_turn;
      hn::StoreU(hn::IfThenZeroElse(angle == full_turn, angle), kFloats, to);
    }
  }

  PixelParameters parameters;
};

template <PixelOp kOp, class From, class To = From>
constexpr Kernel<PixelFamily> row(const char* name) {
  constexpr auto kDeclines =
      accepts_only<PixelFamily::Problem{kOp, dtype_of<From>(), dtype_of<To>()}>;
  if constexpr (kOp == PixelOp::kThreshold) {
    return {name, kDeclines, map_row<Threshold<From>, From, From, To>};
  } else if constexpr (kOp == PixelOp::kLookUp && sizeof(From) == 1 && sizeof(To) == 1) {
    return {name, kDeclines, map_row<LookUpBytes, From, From, To>};
  } else if constexpr (kOp == PixelOp::kLookUp || kOp == PixelOp::kLookUpByChannel) {
    return {name, kDeclines, look_up<From, To, kOp == PixelOp::kLookUpByChannel>};
  } else if constexpr (kOp == PixelOp::kAbsDiff) {
    return {name, kDeclines, map_row<AbsDiff<From>, From, From, To>};
  } else if constexpr (kOp == PixelOp::kSubtract) {
    return {name, kDeclines, map_row<Subtract<From, To>, From, From, To>};
  } else if constexpr (kOp == PixelOp::kAccumulate || kOp == PixelOp::kAccumulateSquare) {
    return {name, kDeclines, map_row<Accumulate<kOp, To>, From, To, To>};
  } else if constexpr (kOp >= PixelOp::kSaturatingAdd) {
    return {name, kDeclines, map_row<Saturating<kOp, From>, From, From, To>};
  } else {
    using Second = std::conditional_t<kOp == PixelOp::kBlend, To, From>;
    return {name, kDeclines, map_row<InFloats<kOp>, From, Second, To>};
  }
}

constexpr Kernel<PixelFamily> kRows[] = {
    row<PixelOp::kThreshold, uint8_t>("threshold_u8"),
    row<PixelOp::kThreshold, uint16_t>("threshold_u16"),
    row<PixelOp::kThreshold, int16_t>("threshold_i16"),
    row<PixelOp::kThreshold, float>("threshold_f32"),
    row<PixelOp::kLookUp, uint8_t, uint8_t>("look_up_8_to_8"),
    row<PixelOp::kLookUp, uint8_t, uint16_t>("look_up_8_to_16"),
    row<PixelOp::kLookUp, uint8_t, uint32_t>("look_up_8_to_32"),
    row<PixelOp::kLookUp, uint16_t, uint8_t>("look_up_16_to_8"),
    row<PixelOp::kLookUp, uint16_t, uint16_t>("look_up_16_to_16"),
    row<PixelOp::kLookUp, uint16_t, uint32_t>("look_up_16_to_32"),
    row<PixelOp::kLookUpByChannel, uint8_t, uint8_t>("by_channel_8_to_8"),
    row<PixelOp::kLookUpByChannel, uint8_t, uint16_t>("by_channel_8_to_16"),
    row<PixelOp::kLookUpByChannel, uint8_t, uint32_t>("by_channel_8_to_32"),
    row<PixelOp::kLookUpByChannel, uint16_t, uint8_t>("by_channel_16_to_8"),
    row<PixelOp::kLookUpByChannel, uint16_t, uint16_t>("by_channel_16_to_16"),
    row<PixelOp::kLookUpByChannel, uint16_t, uint32_t>("by_channel_16_to_32"),
    row<PixelOp::kAbsDiff, uint8_t>("abs_diff_u8"),
    row<PixelOp::kAbsDiff, uint16_t>("abs_diff_u16"),
    row<PixelOp::kAbsDiff, int16_t>("abs_diff_i16"),
    row<PixelOp::kAbsDiff, float>("abs_diff_f32"),
    row<PixelOp::kSubtract, uint8_t, int16_t>("subtract_u8"),
    row<PixelOp::kSubtract, uint16_t, float>("subtract_u16"),
    row<PixelOp::kSubtract, float>("subtract_f32"),
    row<PixelOp::kBlend, uint8_t>("blend_u8"),
    row<PixelOp::kBlend, uint16_t>("blend_u16"),
    row<PixelOp::kBlend, float>("blend_f32"),
    row<PixelOp::kBlend, uint8_t, float>("blend_u8_into_f32"),
    row<PixelOp::kBlend, uint16_t, float>("blend_u16_into_f32"),
    row<PixelOp::kMagnitudeL1, int16_t, float>("magnitude_l1_i16"),
    row<PixelOp::kMagnitudeL1, float>("magnitude_l1_f32"),
    row<PixelOp::kMagnitudeL2, int16_t, float>("magnitude_l2_i16"),
    row<PixelOp::kMagnitudeL2, float>("magnitude_l2_f32"),
    row<PixelOp::kPhase, int16_t, float>("phase_i16"),
    row<PixelOp::kPhase, float>("phase_f32"),
    row<PixelOp::kAccumulate, uint8_t, int16_t>("accumulate_u8_into_i16"),
    row<PixelOp::kAccumulate, uint8_t, float>("accumulate_u8_into_f32"),
    row<PixelOp::kAccumulate, uint16_t, float>("accumulate_u16_into_f32"),
    row<PixelOp::kAccumulate, float, float>("accumulate_f32_into_f32"),
    row<PixelOp::kAccumulateSquare, uint8_t, int16_t>("accumulate_square_u8_into_i16"),
    row<PixelOp::kAccumulateSquare, uint8_t, float>("accumulate_square_u8_into_f32"),
    row<PixelOp::kAccumulateSquare, uint16_t, float>("accumulate_square_u16_into_f32"),
    row<PixelOp::kAccumulateSquare, float, float>("accumulate_square_f32_into_f32"),
    row<PixelOp::kSaturatingAdd, uint8_t>("saturating_add_u8"),
    row<PixelOp::kSaturatingAdd, int8_t>("saturating_add_i8"),
    row<PixelOp::kSaturatingAdd, uint16_t>("saturating_add_u16"),
    row<PixelOp::kSaturatingAdd, int16_t>("saturating_add_i16"),
    row<PixelOp::kSaturatingSub, uint8_t>("saturating_sub_u8"),
    row<PixelOp::kSaturatingSub, int8_t>("saturating_sub_i8"),
    row<PixelOp::kSaturatingSub, uint16_t>("saturating_sub_u16"),
    row<PixelOp::kSaturatingSub, int16_t>("saturating_sub_i16"),
    row<PixelOp::kSaturatingMul, uint8_t>("saturating_mul_u8"),
    row<PixelOp::kSaturatingMul, int8_t>("saturating_mul_i8"),
    row<PixelOp::kSaturatingMul, uint16_t>("saturating_mul_u16"),
    row<PixelOp::kSaturatingMul, int16_t>("saturating_mul_i16"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(PixelFamily, kRows);
