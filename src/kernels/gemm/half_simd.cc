// Matrix products in bfloat16 on AVX-512, and in float16 on Arm.
#include "kernels/gemm/tiles.h"

#if HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM
HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::half_gemm {
namespace {

#if HWY_ARCH_X86
// Each lane of an operand holds two steps of depth, and each lane of a sum one float32.
struct BFloat16Lanes : FloatLanes {
  using Operand = BFloat16;

  static HWY_INLINE void add_product(FloatVec& sum, FloatVec a, FloatVec b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  }
};

constexpr hn::Repartition<uint16_t, Floats> kHalves;

HWY_INLINE hn::Vec<decltype(kHalves)> narrowed(FloatVec lower, FloatVec upper) {
  hn::Vec<decltype(kHalves)> halves;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves.raw) : "v"(lower.raw), "v"(upper.raw));
  return halves;
}

// A run's last store may reach into the runs after it, which are written later.
void narrow_rows(const GemmRows& given, void* matrix) {
  const GemmRows rows = given;
  const int64_t whole = rows.depth / (2 * kLanes) * (2 * kLanes), left = rows.depth - whole;
  const int64_t in_lower = std::min<int64_t>(left, kLanes);
  auto* to = static_cast<uint16_t*>(matrix);
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t tap = 0; tap < rows.taps; ++tap, to += rows.depth) {
      const float* from =
          rows.offset + (rows.table != nullptr
                             ? static_cast<const float*>(rows.table[tap * rows.stride + row])
                             : static_cast<const float*>(rows.matrix) + row * rows.stride);
      for (int64_t k = 0; k < whole; k += 2 * kLanes) {
        hn::StoreU(narrowed(hn::LoadU(kFloats, from + k), hn::LoadU(kFloats, from + k + kLanes)),
                   kHalves, to + k);
      }
      if (left == 0) continue;
      hn::StoreU(narrowed(load_first(kFloats, from + whole, in_lower),
                          load_first(kFloats, from + whole + in_lower, left - in_lower)),
                 kHalves, to + whole);
    }
    if (rows.taps * rows.depth % 2 != 0) *to++ = 0;
  }
}

void narrow_panel(const float* from, int64_t depth, int64_t width, void* panel) {
  auto* to = static_cast<uint32_t*>(panel);
  const hn::RebindToUnsigned<Floats> du;
  const hn::Half<decltype(kHalves)> half;
  for (int64_t k = 0; k < depth; k += 2, to += width) {
    for (int64_t column = 0; column < width; column += kLanes) {
      const float* first = from + k * width + column;
      const auto both = narrowed(hn::Load(kFloats, first),
                                 k + 1 < depth ? hn::Load(kFloats, first + width) : splat(0));
      const auto pairs = hn::PromoteTo(du, hn::LowerHalf(half, both)) |
                         hn::ShiftLeft<16>(hn::PromoteTo(du, hn::UpperHalf(half, both)));
      hn::Store(pairs, du, to + column);
    }
  }
}

constexpr Kernel<GemmFamily> kRows[] = {[] {
  Kernel<GemmFamily> row = gemm::row_for<BFloat16Lanes>("bf16", {.group = 2}, 4 * kLanes);
  row.function.narrow_rows = narrow_rows;
  row.function.narrow_panel = narrow_panel;
  return row;
}()};
#else
constexpr Kernel<GemmFamily> kRows[] = {gemm::row_for<Float16Lanes>("f16", {}, 4 * kLanes)};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::half_gemm
HWY_AFTER_NAMESPACE();

#if HWY_ARCH_X86
SWATH_EXPORT_TIER_ROWS(GemmFamily, kAvx512Bf16, half_gemm::kRows);
#else
SWATH_EXPORT_TIER_ROWS(GemmFamily, kNeonFp16, half_gemm::kRows);
#endif
#endif
