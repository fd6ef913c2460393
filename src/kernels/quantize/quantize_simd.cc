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
#if SWATH_ON_X86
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

// Stores `compute(a, b, column)` for each vector. `rows` is a copy, which no store of bytes can
// change.
template <class Compute>
HWY_INLINE void map_rows(ByteRows rows, const Compute& compute) {
  for (; rows.rows > 0; --rows.rows, rows.advance()) {
    int64_t i = 0;
    for (; i + kByteLanes <= rows.count; i += kByteLanes) {
      hn::StoreU(compute(hn::LoadU(kBytes, rows.a + i), hn::LoadU(kBytes, rows.b + i), i), kBytes,
                 rows.y + i);
    }
    if (const int64_t left = rows.count - i; left > 0) {
      store_bytes(compute(load_bytes(rows.a + i, left), load_bytes(rows.b + i, left), i),
                  rows.y + i, left);
    }
  }
}

template <bool kMultiply>
void combine(const ByteRows& rows, const ByteArithmetic& arithmetic) {
  const ByteArithmetic how = arithmetic;
  const Narrower narrow(how.y);
  map_rows(rows, [&](ByteVec a, ByteVec b, int64_t)
                     SWATH_INLINE_LAMBDA { return combined<kMultiply>(a, b, how, narrow); });
}

void scale_columns(const ByteRows& rows, const float* factors, const float* offsets, ByteCoding a,
                   ByteCoding y) {
  const Narrower narrow(y);
  map_rows(rows, [&](ByteVec levels, ByteVec, int64_t column) SWATH_INLINE_LAMBDA {
    FloatVec steps[4];
    widen(swapped_order<true>(levels), a, steps);
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) {
      const int64_t i = column + v * kLanes;
      steps[v] = steps[v] * hn::LoadU(kFloats, factors + i) + hn::LoadU(kFloats, offsets + i);
    }
    return narrow.from_plain_order(steps[0], steps[1], steps[2], steps[3]);
  });
}

#if SWATH_ON_X86
// A shuffle reads 16 entries, and gives zero for a negative index. So as the index counts down by
// 16, it collects the differences between its own part of the table and those before it.
void look_up(const ByteRows& rows, const uint8_t* table) {
  ByteVec differences[16];
  for (int part = 0; part < 16; ++part) {
    const ByteVec before =
        part % 8 == 0 ? hn::Zero(kBytes) : hn::LoadDup128(kBytes, table + 16 * (part - 1));
    differences[part] = hn::Xor(hn::LoadDup128(kBytes, table + 16 * part), before);
  }
  map_rows(rows, [&](ByteVec levels, ByteVec, int64_t) SWATH_INLINE_LAMBDA {
    ByteVec index = hn::And(levels, hn::Set(kBytes, 0x7f));
    ByteVec halves[2] = {hn::Zero(kBytes), hn::Zero(kBytes)};
    SWATH_UNROLL
    for (int part = 0; part < 8; ++part) {
      halves[0] = hn::Xor(halves[0], hn::TableLookupBytesOr0(differences[part], index));
      halves[1] = hn::Xor(halves[1], hn::TableLookupBytesOr0(differences[8 + part], index));
      index = index - hn::Set(kBytes, 16);
    }
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(kBytes, 0x80)), halves[1], halves[0]);
  });
}
#elif SWATH_ON_NEON64
void look_up(const ByteRows& rows, const uint8_t* table) {
  const uint8x16x4_t quarters[4] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                                    vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
  map_rows(rows, [&](ByteVec index, ByteVec, int64_t) SWATH_INLINE_LAMBDA {
    ByteVec found = hn::Zero(kBytes);
    SWATH_UNROLL
    for (const uint8x16x4_t& quarter : quarters) {
      found = ByteVec(vqtbx4q_u8(found.raw, quarter, index.raw));
      index = index - hn::Set(kBytes, 64);
    }
    return found;
  });
}
#else
// Shuffles that reach 32 bytes at most would be slower than this.
void look_up(const ByteRows& given, const uint8_t* table) {
  for (ByteRows rows = given; rows.rows > 0; --rows.rows, rows.advance()) {
    std::transform(rows.a, rows.a + rows.count, rows.y, [=](uint8_t x) { return table[x]; });
  }
}
#endif

constexpr Kernel<QuantizeFamily> kRows[] = {
    {"rows",
     accepts_all,
     {quantize, dequantize, extremes, combine<false>, combine<true>, scale_columns}},
};

constexpr Kernel<ByteTableFamily> kTableRows[] = {{"shuffle", accepts_all, look_up}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(QuantizeFamily, kRows);
SWATH_EXPORT_ROWS(ByteTableFamily, kTableRows);
