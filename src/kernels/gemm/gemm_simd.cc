// Matrix products in float32, and in int16 with int32 sums.
#include "kernels/gemm/tiles.h"
#include "kernels/quantize/bytes.h"
#include "kernels/vnni.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {
namespace {

// Each lane of an operand holds two steps of depth.
struct Int16Lanes : FloatLanes {
  using Operand = int16_t;
  using Sum = int32_t;

  static HWY_INLINE FloatVec add(FloatVec a, FloatVec b) {
    return hn::BitCast(kFloats, hn::BitCast(kInts, a) + hn::BitCast(kInts, b));
  }

#if !SWATH_ON_NEON
  static constexpr PanelPacking kPacking{.group = 2};
  static constexpr int kSpeed = 3 * kLanes;

  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    IntVec sums = hn::BitCast(kInts, sum);
    add_pairs(sums, hn::BitCast(kShorts, a), hn::BitCast(kShorts, b));
    sum = hn::BitCast(kFloats, sums);
  }
#else
  // The first step's weights are in the lower half of a vector, and the second's in the upper.
  static constexpr PanelPacking kPacking{.group = 2, .run = kLanes};
  static constexpr int kSpeed = 4;
#endif

#if SWATH_ON_NEON32
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    const int16x4_t pairs = vreinterpret_s16_f32(half_with<kNumber>(a));
    const int16x8_t weights = vreinterpretq_s16_f32(b.raw);
    int32x4_t sums = vreinterpretq_s32_f32(sum.raw);
    sums = vmlal_lane_s16(sums, vget_low_s16(weights), pairs, kNumber % 2 * 2);
    sums = vmlal_lane_s16(sums, vget_high_s16(weights), pairs, kNumber % 2 * 2 + 1);
    sum = FloatVec(vreinterpretq_f32_s32(sums));
  }
#elif SWATH_ON_NEON64
  template <int kNumber>
  static HWY_INLINE void add_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    float32x4_t raw = sum.raw;
    asm("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(raw) : "w"(b.raw), "x"(a.raw), "i"(2 * kNumber));
    sum = FloatVec(raw);
  }
  template <int kNumber>
  static HWY_INLINE void add_upper_multiple(FloatVec& sum, FloatVec a, FloatVec b) {
    float32x4_t raw = sum.raw;
    asm("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(raw) : "w"(b.raw), "x"(a.raw), "i"(2 * kNumber + 1));
    sum = FloatVec(raw);
  }
#endif
};

constexpr Kernel<GemmFamily> kRows[] = {
    row_for<FloatLanes>("f32", {}, 2 * kLanes),
    row_for<Int16Lanes>("i16", Int16Lanes::kPacking, Int16Lanes::kSpeed)};

#if defined(SWATH_VNNI)
struct VnniLanes : Int16Lanes {
  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    auto raw = sum.raw;  // an operand that is a member would keep the whole tile in memory
    asm(SWATH_VNNI("vpdpwssd %2, %1, %0") : "+v"(raw) : "v"(a.raw), "v"(b.raw));
    sum.raw = raw;
  }
};

constexpr Kernel<GemmFamily> kVnniRows[] = {
    row_for<VnniLanes>("i16", VnniLanes::kPacking, 3 * kLanes)};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(GemmFamily, gemm::kRows);

#if defined(SWATH_VNNI)
SWATH_EXPORT_TIER_ROWS(GemmFamily, SWATH_VNNI_ISA, gemm::kVnniRows);
#endif
