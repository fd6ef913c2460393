// Rounds the operands of a product to bfloat16, for rows that take `kGroup` steps of depth at once.
// Only for AVX-512 and NEON, and the CPU must have their bfloat16 instructions.
#pragma once

#include "kernels/gemm/runs.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {

inline constexpr hn::Repartition<uint16_t, Floats> kHalves;
inline constexpr hn::RebindToUnsigned<Floats> kPairs;

HWY_INLINE hn::Vec<decltype(kHalves)> narrowed(FloatVec lower, FloatVec upper) {
  hn::Vec<decltype(kHalves)> halves;
#if SWATH_ON_X86
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves.raw) : "v"(lower.raw), "v"(upper.raw));
#else
  asm(".arch_extension bf16\n\tbfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s"
      : "=&w"(halves.raw)
      : "w"(lower.raw), "w"(upper.raw));
#endif
  return halves;
}

// A run's last store may reach into the runs after it, which are written later.
template <int kGroup>
void narrow_rows(const GemmRows& given, void* matrix) {
  const FloatRuns<float> runs(given);
  const int64_t depth = given.depth;
  const int64_t whole = depth / (2 * kLanes) * (2 * kLanes), left = depth - whole;
  const int64_t in_lower = std::min<int64_t>(left, kLanes);
  auto* to = static_cast<uint16_t*>(matrix);
  for (int64_t row = 0; row < runs.count(); ++row) {
    for (int64_t tap = 0; tap < runs.taps(); ++tap, to += depth) {
      const auto* from = reinterpret_cast<const float*>(runs.start(row, tap));
      for (int64_t k = 0; k < whole; k += 2 * kLanes) {
        hn::StoreU(narrowed(hn::LoadU(kFloats, from + k), hn::LoadU(kFloats, from + k + kLanes)),
                   kHalves, to + k);
      }
      if (left == 0) continue;
      hn::StoreU(narrowed(load_first(kFloats, from + whole, in_lower),
                          load_first(kFloats, from + whole + in_lower, left - in_lower)),
                 kHalves, to + whole);
    }
    for (int64_t k = runs.taps() * depth; k % kGroup != 0; ++k) *to++ = 0;
  }
}

// Each lane gets its column's numbers at the steps `k` and `k + 1`, which are zero past `depth`.
HWY_INLINE auto narrowed_pairs(const float* columns, int64_t k, int64_t depth, int64_t width) {
  const hn::Half<decltype(kHalves)> half;
  const auto both =
      narrowed(k < depth ? hn::Load(kFloats, columns + k * width) : splat(0),
               k + 1 < depth ? hn::Load(kFloats, columns + (k + 1) * width) : splat(0));
  return hn::PromoteTo(kPairs, hn::LowerHalf(half, both)) |
         hn::ShiftLeft<16>(hn::PromoteTo(kPairs, hn::UpperHalf(half, both)));
}

template <int kGroup>
void narrow_panel(const float* from, int64_t depth, int64_t width, void* panel) {
  auto* to = static_cast<uint32_t*>(panel);
  for (int64_t k = 0; k < depth; k += kGroup) {
    for (int64_t column = 0; column < width; column += kLanes, to += kGroup / 2 * kLanes) {
      const auto first = narrowed_pairs(from + column, k, depth, width);
      if constexpr (kGroup == 2) {
        hn::Store(first, kPairs, to);
      } else {
        hn::StoreInterleaved2(first, narrowed_pairs(from + column, k + 2, depth, width), kPairs,
                              to);
      }
    }
  }
}

// The same kernel, for callers whose operands are float32.
template <int kGroup>
constexpr GemmKernel with_narrowing(GemmKernel kernel) {
  kernel.step = kGroup;
  kernel.packing = {.group = kGroup};
  kernel.narrow_rows = narrow_rows<kGroup>;
  kernel.narrow_panel = narrow_panel<kGroup>;
  return kernel;
}

}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();
