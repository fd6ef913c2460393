// Float32 rows against a strip, and a strip's expansion for the matrix kernel.
#pragma once

#include "kernels/small_weights/strips.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::strips {

// A `Code` says how a vector of a line becomes floats. It gives kPerLane, kVectorBytes and
// kIsScaled,
//   load(address)       the vector
//   next(vector, zero)  its next weights, before they are scaled
//   depth_of(i)         where the weights of call `i` belong

template <class T>
struct FloatCode {
  static constexpr int kPerLane = 1, kVectorBytes = kLanes * sizeof(T);
  static constexpr bool kIsScaled = false;
  static constexpr int depth_of(int i) { return i; }

  HWY_INLINE explicit FloatCode(const Strip&) {}
  static HWY_INLINE FloatVec load(const std::byte* from) {
    return load_floats(kFloats, reinterpret_cast<const T*>(from));
  }
  HWY_INLINE FloatVec next(FloatVec weights, FloatVec) const { return weights; }
};

template <int kBits>
struct LevelCode {
  static constexpr int kPerLane = 32 / kBits, kVectorBytes = kByteLanes;
  static constexpr bool kIsScaled = true;
  static constexpr int depth_of(int i) { return kBits == 4 ? i / 2 + i % 2 * 4 : i; }

  HWY_INLINE explicit LevelCode(const Strip&) {}
  static HWY_INLINE IntVec load(const std::byte* from) {
    return hn::Load(kInts, reinterpret_cast<const int32_t*>(from));
  }
  // The next level is in the low bits of the result.
  static HWY_INLINE IntVec take(IntVec& levels) {
    const IntVec taken = levels;
    levels = hn::ShiftRight<kBits>(levels);
    return taken;
  }
  HWY_INLINE FloatVec next(IntVec& levels, FloatVec zero) const {
    return hn::ConvertTo(kFloats, take(levels) & hn::Set(kInts, (1 << kBits) - 1)) - zero;
  }
};

struct TableCode : LevelCode<4> {
  HWY_INLINE explicit TableCode(const Strip& strip) : LevelCode(strip) {
    SWATH_UNROLL for (int i = 0; i < 16; i += kLanes) {
      table[i / kLanes] = hn::LoadU(kFloats, strip.table + i);
    }
  }

  HWY_INLINE FloatVec next(IntVec& levels, FloatVec) const {
    const IntVec index = take(levels);
#if HWY_TARGET == HWY_AVX3
    return FloatVec{_mm512_permutexvar_ps(index.raw, table[0].raw)};
#elif HWY_TARGET == HWY_AVX2
    return FloatVec{_mm256_blendv_ps(_mm256_permutevar8x32_ps(table[0].raw, index.raw),
                                     _mm256_permutevar8x32_ps(table[1].raw, index.raw),
                                     hn::BitCast(kFloats, hn::ShiftLeft<28>(index)).raw)};
#elif !SWATH_ON_NEON64
    return hn::GatherIndex(kFloats, lanes_at(table), index & hn::Set(kInts, 15));
#else
    const IntVec places =
        (index & hn::Set(kInts, 15)) * hn::Set(kInts, 0x04040404) + hn::Set(kInts, 0x03020100);
    const auto bytes = [&](int i) { return vreinterpretq_u8_f32(table[i].raw); };
    const uint8x16x4_t all{{bytes(0), bytes(1), bytes(2), bytes(3)}};
    return FloatVec(vreinterpretq_f32_u8(vqtbl4q_u8(all, vreinterpretq_u8_s32(places.raw))));
#endif
  }

  FloatVec table[16 / kLanes];
};

// A tile that passes the last row repeats that one.
template <class Code, int kRows>
HWY_NOINLINE void add_float_rows(const StripProduct& product, int64_t first_row, float* totals) {
  // One row needs several sums to keep the multipliers busy. Short sums also round less.
  constexpr int kChains = kRows == 1 ? 4 : 1, kLongestSum = 256;
  constexpr int kLineBytes = kVectors * Code::kVectorBytes;
  constexpr int kStep = kRows == 1 ? kStripStep : std::max(Code::kPerLane, 2);
  constexpr int kStepBytes = kStep / Code::kPerLane * kLineBytes;
  const Strip strip = product.strip;
  const Code code(strip);
  const float* a[kRows];
  SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
    a[r] = lanes_at(product.a) + std::min(first_row + r, product.rows - 1) * product.a_stride;
  }
  const std::byte* lines = strip.lines;
  const int64_t depth = product.depth, length = Code::kIsScaled ? strip.block : kLongestSum;
  for (int64_t k = 0, block = 0; k < depth; ++block) {
    FloatVec sums[kChains * kRows][kVectors], zero[kVectors];
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      zero[v] = Code::kIsScaled ? numbers_of(strip.zero_points, block, v) : splat(0);
      SWATH_UNROLL for (auto& sum : sums) sum[v] = splat(0);
    }
    for (const int64_t end = std::min(k + length, depth); k < end; k += kStep) {
      fetch_ahead<kStepBytes>(lines);
      SWATH_UNROLL for (int line = 0; line < kStep; line += Code::kPerLane) {
        decltype(Code::load(lines)) loaded[] = {Code::load(lines),
                                                Code::load(lines + Code::kVectorBytes)};
        lines += kLineBytes;
        SWATH_UNROLL for (int i = 0; i < Code::kPerLane; ++i) {
          const FloatVec weights[] = {code.next(loaded[0], zero[0]), code.next(loaded[1], zero[1])};
          SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
            const FloatVec factor = splat(a[r][k + line + Code::depth_of(i)]);
            SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
              FloatLanes::add_product(sums[r + (line + i) % kChains][v], factor, weights[v]);
            }
          }
        }
      }
    }
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      if constexpr (kChains > 1) sums[0][v] = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
      const FloatVec scale = Code::kIsScaled ? numbers_of(strip.scales, block, v) : splat(1);
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        float* total = totals + r * kWidth + v * kLanes;
        hn::Store(hn::MulAdd(sums[r][v], scale, hn::Load(kFloats, total)), kFloats, total);
      }
    }
  }
}

template <class Code>
void expand(const Strip& given, int64_t first, int64_t depth, int64_t columns, float* matrix,
            int64_t stride) {
  constexpr int kLineBytes = kVectors * Code::kVectorBytes;
  const Strip strip = given;
  const Code code(strip);
  const int64_t last = first + depth, first_block = Code::kIsScaled ? first / strip.block : 0;
  for (int v = 0; v < kVectors && v * kLanes < columns; ++v) {
    const std::byte* lines =
        strip.lines + first / Code::kPerLane * kLineBytes + v * Code::kVectorBytes;
    float* to = matrix + v * kLanes;
    for (int64_t k = first, block = first_block; k < last; ++block) {
      const FloatVec zero = Code::kIsScaled ? numbers_of(strip.zero_points, block, v) : splat(0);
      const FloatVec scale = Code::kIsScaled ? numbers_of(strip.scales, block, v) : splat(1);
      const int64_t end = Code::kIsScaled ? std::min((block + 1) * strip.block, last) : last;
      for (; k < end; k += Code::kPerLane, lines += kLineBytes, to += Code::kPerLane * stride) {
        fetch_ahead<Code::kVectorBytes>(lines);
        auto loaded = Code::load(lines);
        SWATH_UNROLL for (int i = 0; i < Code::kPerLane; ++i) {
          const FloatVec weights = code.next(loaded, zero);
          hn::StoreU(Code::kIsScaled ? weights * scale : weights, kFloats,
                     to + Code::depth_of(i) * stride);
        }
      }
    }
  }
}

template <class Code>
constexpr StripKernel kFloatKernel{multiply<4, add_float_rows<Code, 4>, add_float_rows<Code, 1>>,
                                   kWidth, 4, expand<Code>, nullptr};

}  // namespace swath::kernels::SWATH_TIER::strips
HWY_AFTER_NAMESPACE();
