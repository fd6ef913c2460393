// Matrix products in bfloat16 on AVX-512, and in float16 on Arm.
#include "kernels/gemm/tiles.h"

#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM
HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::half_gemm {
namespace {

#if HWY_ARCH_X86
constexpr DType kType = DType::kBFloat16;
#else
constexpr DType kType = DType::kFloat16;
#endif

constexpr hn::Rebind<uint16_t, Floats> kHalves;

HWY_INLINE hn::Vec<decltype(kHalves)> narrowed(FloatVec x) {
  hn::Vec<decltype(kHalves)> halves;
#if HWY_ARCH_X86
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(x.raw));
#else
  halves.raw = vreinterpret_u16_f16(vcvt_f16_f32(x.raw));
#endif
  return halves;
}

void narrow_rows(const GemmRows& given, float* words) {
  const GemmRows rows = given;
  const int64_t padding = 2 * half_words(rows.taps * rows.depth) - rows.taps * rows.depth;
  auto* to = reinterpret_cast<uint16_t*>(words);
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t tap = 0; tap < rows.taps; ++tap, to += rows.depth) {
      const float* from = rows.start(tap, row);
      int64_t k = 0;
      for (; k + kLanes <= rows.depth; k += kLanes) {
        hn::StoreU(narrowed(hn::LoadU(kFloats, from + k)), kHalves, to + k);
      }
      if (const int64_t left = rows.depth - k; left > 0) {
        store_first(narrowed(load_first(kFloats, from + k, left)), kHalves, to + k, left);
      }
    }
    to = std::fill_n(to, padding, 0);
  }
}

// On x86 a lane holds both steps of one column. On Arm the second step's row follows the first's.
void narrow_panel(const float* from, int64_t depth, int64_t width, float* to) {
  for (int64_t k = 0; k < 2 * half_words(depth); k += 2, to += width) {
    for (int64_t column = 0; column < width; column += kLanes) {
      const auto step = [&](int64_t row) HWY_ATTR {
        return narrowed(row < depth ? hn::Load(kFloats, from + row * width + column) : splat(0));
      };
      if constexpr (HWY_ARCH_X86) {
        const hn::RebindToUnsigned<Floats> words;
        const auto pairs =
            hn::PromoteTo(words, step(k)) | hn::ShiftLeft<16>(hn::PromoteTo(words, step(k + 1)));
        hn::Store(hn::BitCast(kFloats, pairs), kFloats, to + column);
      } else {
        hn::StoreU(step(k), kHalves, reinterpret_cast<uint16_t*>(to) + column);
        hn::StoreU(step(k + 1), kHalves, reinterpret_cast<uint16_t*>(to) + width + column);
      }
    }
  }
}

const char* needs_its_type(const DType& dtype) { return dtype == kType ? nullptr : "its own type"; }

#if HWY_ARCH_X86
struct PairStep {
  static HWY_INLINE void add(FloatVec& sum, FloatVec a, FloatVec b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};

constexpr Kernel<HalfGemmFamily> kRows[] = {
    {"bf16",
     needs_its_type,
     {gemm::kMultiply<gemm::FloatSums<PairStep>>, narrow_rows, narrow_panel, 256}}};
#else
using Halves = float16x8_t;

// As assembly, these need no compiler option that would have to match Highway's own.
template <int kLane>
HWY_INLINE void add_by_lane(Halves& sum, Halves a, Halves b) {
  asm(".arch_extension fp16\n\tfmla %0.8h, %1.8h, %2.h[%3]"
      : "+w"(sum)
      : "w"(b), "x"(a), "i"(kLane));
}

// Adds one row of float16 sums to the float32 output.
HWY_NOINLINE void finish_row(const GemmBlock& block, int64_t row, const Float16* sums) {
  for (int64_t column = 0; column < block.columns; column += kLanes) {
    const int64_t count = block.columns - column;
    FloatVec sum = load_floats(kFloats, sums + column);
    if (block.bias != nullptr) sum += hn::LoadU(kFloats, block.bias + column);
    if (block.addend != nullptr) {
      const float* addend = block.addend + row * block.addend_stride + column;
      sum += count >= kLanes ? hn::LoadU(kFloats, addend) : load_first(kFloats, addend, count);
    }
    sum = clamp(sum, splat(block.low), splat(block.high));
    float* c = block.c + row * block.c_stride + column;
    count >= kLanes ? hn::StoreU(sum, kFloats, c) : store_first(sum, kFloats, c, count);
  }
}

// 5 x 4 sums, five rows of a and one vector of b take 26 of 32 registers.
struct HalfSums {
  static constexpr int kColumnsPerVector = 8;
  static constexpr int most_rows(int vectors) { return gemm::tile_rows(vectors); }

  static HWY_INLINE Halves load(const float* words) {
    return vreinterpretq_f16_f32(vld1q_f32(words));
  }

  template <int kLane, int kRows, int kVectors>
  static HWY_INLINE void steps(Halves (&sums)[kRows][kVectors], const Halves (&a)[kRows],
                               const float* b) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Halves columns = load(b + (kLane * kVectors + v) * kLanes);
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) add_by_lane<kLane>(sums[r][v], a[r], columns);
    }
    if constexpr (kLane < 7) steps<kLane + 1>(sums, a, b);
  }

  template <int kRows, int kVectors>
  static HWY_NOINLINE void multiply(const GemmBlock& block, int64_t row, int64_t end,
                                    gemm::Prefetcher& shared) {
    constexpr int kPrefetches = gemm::prefetches(kVectors);
    gemm::Prefetcher prefetcher = shared;
    for (; row < end; row += kRows) {
      Halves sums[kRows][kVectors];
      SWATH_UNROLL for (auto& line : sums) {
        SWATH_UNROLL for (Halves& sum : line) sum = vreinterpretq_f16_u16(vdupq_n_u16(0));
      }
      const float* first = block.a.start(0, row);
      const float* b = block.b;
      for (int64_t k = 0; k < block.a.depth; k += kLanes, b += 8 * kVectors * kLanes) {
        SWATH_UNROLL for (int i = 0; i < kPrefetches; ++i) prefetcher.advance();
        Halves a[kRows];
        SWATH_UNROLL for (int r = 0; r < kRows; ++r) a[r] = load(first + r * block.a.stride + k);
        steps<0>(sums, a, b);
      }
      Float16 stored[kRows][kVectors * 8];
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
          vst1q_u16(reinterpret_cast<uint16_t*>(&stored[r][v * 8]),
                    vreinterpretq_u16_f16(sums[r][v]));
        }
      }
      for (int r = 0; r < kRows; ++r) finish_row(block, row + r, stored[r]);
    }
    shared = prefetcher;
  }
};

// A float16 sum has at most 128 terms, which bounds its error. Those are added in float32.
constexpr Kernel<HalfGemmFamily> kRows[] = {
    {"f16", needs_its_type, {gemm::kMultiply<HalfSums>, narrow_rows, narrow_panel, 64}}};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::half_gemm
HWY_AFTER_NAMESPACE();

namespace swath::kernels {

#if HWY_ARCH_X86
using HalfTier = Tier<Isa::kAvx512Bf16>;
#else
using HalfTier = Tier<Isa::kNeonFp16>;
#endif

Rows<HalfGemmFamily> rows(HalfGemmFamily, HalfTier) { return SWATH_TIER::half_gemm::kRows; }

}  // namespace swath::kernels
#endif
