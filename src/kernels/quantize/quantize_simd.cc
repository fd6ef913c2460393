#include "kernels/quantize/quantize.h"

#include "kernels/quantize/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

HWY_INLINE FloatVec load_steps(const float* x, FloatVec scale) {
  const FloatVec steps = hn::LoadU(kFloats, x) / scale;
  return hn::IfThenZeroElse(hn::IsNaN(steps), steps);
}

void quantize(const float* x, uint8_t* y, int64_t count, float scale, ByteCoding coding) {
  const Narrower narrow(coding);
  const FloatVec scales = splat(scale);
  float tail[kByteLanes];
  for (int64_t i = 0; i < count; i += kByteLanes) {
    const float* from = x + i;
    if (count - i < kByteLanes) {
      std::memset(tail, 0, sizeof tail);
      std::memcpy(tail, from, (count - i) * sizeof(float));
      from = tail;
    }
    store_bytes(narrow.from_plain_order(load_steps(from, scales), load_steps(from + kLanes, scales),
                                        load_steps(from + 2 * kLanes, scales),
                                        load_steps(from + 3 * kLanes, scales)),
                y + i, count - i);
  }
}

void dequantize(const uint8_t* x, float* y, int64_t count, float scale, ByteCoding coding) {
  const hn::Rebind<uint8_t, Floats> narrow;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto levels = hn::Xor(hn::LoadU(narrow, x + i), hn::Set(narrow, coding.flip));
    const IntVec steps = hn::PromoteTo(kInts, levels) - hn::Set(kInts, coding.zero_point);
    hn::StoreU(hn::ConvertTo(kFloats, steps) * splat(scale), kFloats, y + i);
  }
  for (; i < count; ++i)
    y[i] = static_cast<float>((x[i] ^ coding.flip) - coding.zero_point) * scale;
}

HWY_INLINE void include(FloatVec x, FloatVec& low, FloatVec& high) {
#if HWY_ARCH_X86
  low = hn::Min(x, low);  // x86 returns the second operand if either is NaN
  high = hn::Max(x, high);
#else
  low = hn::IfThenElse(x < low, x, low);
  high = hn::IfThenElse(x > high, x, high);
#endif
}

RealRange extremes(const float* x, int64_t count) {
  const FloatVec zero = hn::Zero(kFloats);
  FloatVec low[4] = {zero, zero, zero, zero};
  FloatVec high[4] = {zero, zero, zero, zero};
  int64_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) include(hn::LoadU(kFloats, x + i + v * kLanes), low[v], high[v]);
  }
  for (; i < count; i += kLanes) {
    include(load_first(kFloats, x + i, std::min<int64_t>(kLanes, count - i)), low[0], high[0]);
  }
  const FloatVec lowest = hn::Min(hn::Min(low[0], low[1]), hn::Min(low[2], low[3]));
  const FloatVec highest = hn::Max(hn::Max(high[0], high[1]), hn::Max(high[2], high[3]));
  return {hn::GetLane(hn::MinOfLanes(kFloats, lowest)),
          hn::GetLane(hn::MaxOfLanes(kFloats, highest))};
}

template <bool kMultiply>
void combine(const uint8_t* a, const uint8_t* b, uint8_t* y, int64_t count,
             const ByteArithmetic& arithmetic) {
  const ByteArithmetic how = arithmetic;  // which no store of bytes can then change
  const Narrower narrow(how.y);
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    hn::StoreU(combined<kMultiply>(hn::LoadU(kBytes, a + i), hn::LoadU(kBytes, b + i), how, narrow),
               kBytes, y + i);
  }
  if (const int64_t left = count - i; left > 0) {
    store_bytes(combined<kMultiply>(load_bytes(a + i, left), load_bytes(b + i, left), how, narrow),
                y + i, left);
  }
}

void look_up(const uint8_t* x, uint8_t* y, int64_t count, const uint8_t* table) {
#if !HWY_ARCH_X86
  const uint8x16x4_t quarters[4] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                                    vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
#endif
  for (int64_t i = 0; i < count; i += kByteLanes) {
    ByteVec index = load_bytes(x + i, count - i);
    ByteVec found = hn::Zero(kBytes);
#if HWY_ARCH_X86
    // A shuffle reads 16 entries, and gives zero where the index has its top bit set.
    SWATH_UNROLL
    for (int part = 0; part < 16; ++part) {
      found =
          hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, table + 16 * part),
                                                hn::SaturatedAdd(index, hn::Set(kBytes, 0x70))));
      index = index - hn::Set(kBytes, 16);
    }
#else
    SWATH_UNROLL
    for (const uint8x16x4_t& quarter : quarters) {
      found = ByteVec(vqtbx4q_u8(found.raw, quarter, index.raw));
      index = index - hn::Set(kBytes, 64);
    }
#endif
    store_bytes(found, y + i, count - i);
  }
}

constexpr Kernel<QuantizeFamily> kRows[] = {
    {"rows", accepts_all, {quantize, dequantize, extremes, combine<false>, combine<true>}},
};

constexpr Kernel<ByteTableFamily> kTableRows[] = {{"shuffle", accepts_all, look_up}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(QuantizeFamily, kRows);
SWATH_EXPORT_ROWS(ByteTableFamily, kTableRows);
