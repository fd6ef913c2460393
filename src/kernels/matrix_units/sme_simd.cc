// Products with SME, which adds the outer product of two vectors to a square tile of its array ZA.
//
// NEON's instructions fault in streaming mode, and GCC 12 knows nothing of that mode. So all that
// happens in it is one piece of assembly, and NEON stages the rows before and finishes them after.
#include "kernels/simd_target.h"

#if SWATH_ON_NEON64 && !defined(SWATH_CANNOT_BUILD_SME)
#include "kernels/accepts_only.h"
#include "kernels/gemm/narrow.h"
#include "kernels/gemm/spilled.h"
#include "kernels/matrix_units/staging.h"
#include "kernels/quantized_gemm/spilled.h"
#include "kernels/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::sme {
namespace {

// A caller may leave its own data in ZA, with TPIDR2 pointing at this. Arm's procedure call
// standard has whoever needs ZA next save the data and clear TPIDR2, which tells the caller to
// restore it.
struct LazySave {
  uint8_t* buffer;
  uint16_t slices;
};

void commit_lazy_save() {
  const LazySave* save = nullptr;
  asm volatile(".arch_extension sme\n\tmrs %0, tpidr2_el0" : "=r"(save));
  if (save == nullptr) return;
  uint8_t* to = save->buffer;
  for (int slice = 0; to != nullptr && slice < save->slices; ++slice) {
    asm volatile(".arch_extension sme\n\tmov w12, %w1\n\tstr za[w12, 0], [%0]\n\taddsvl %0, %0, #1"
                 : "+r"(to)
                 : "r"(slice)
                 : "x12", "memory");
  }
  asm volatile(".arch_extension sme\n\tmsr tpidr2_el0, xzr" ::: "memory");
}

// Loads or stores the rows of ZA's four tiles that exist, from row x9 and column x10 of the sums.
#define SWATH_SME_MOVE_SUMS(instruction, zeroing)  \
  "  mov x13, %[sum_stride]\n"                     \
  "  madd x13, x9, x13, %[sums]\n"                 \
  "  add x13, x13, x10, lsl #2\n"                  \
  "  sub x14, %[rows], x9\n"                       \
  "  mov x12, #0\n"                                \
  "5:" instruction " {za0h.s[w12, 0]}, p2" zeroing \
  ", [x13]\n"                                      \
  "  " instruction " {za1h.s[w12, 0]}, p3" zeroing \
  ", [x13, x11, lsl #2]\n"                         \
  "  add x13, x13, %[sum_stride]\n"                \
  "  add x12, x12, #1\n"                           \
  "  subs x14, x14, #1\n"                          \
  "  b.eq 7f\n"                                    \
  "  cmp x12, x11\n"                               \
  "  b.lo 5b\n"                                    \
  "  mov x12, #0\n"                                \
  "6:" instruction " {za2h.s[w12, 0]}, p2" zeroing \
  ", [x13]\n"                                      \
  "  " instruction " {za3h.s[w12, 0]}, p3" zeroing \
  ", [x13, x11, lsl #2]\n"                         \
  "  add x13, x13, %[sum_stride]\n"                \
  "  add x12, x12, #1\n"                           \
  "  subs x14, x14, #1\n"                          \
  "  b.eq 7f\n"                                    \
  "  cmp x12, x11\n"                               \
  "  b.lo 6b\n"                                    \
  "7:\n"

// The tiles lie two by two, and predicates cut them to size at any vector length. x11 is a tile's
// side. Entering and leaving streaming mode clears every vector register and sets FPSR's flags.
#define SWATH_SME_MULTIPLY(outer_product, lanes) \
  asm volatile(                                                                                    \
      ".arch_extension sme\n"                                                                      \
      "  mrs x8, fpsr\n"                                                                           \
      "  smstart\n"                                                                                \
      "  cntw x11\n"                                                                               \
      "  ptrue p4.b\n"                                                                             \
      "  mov x9, #0\n"                                                                             \
      "1:whilelt p0.s, x9, %[rows]\n"                                                              \
      "  add x12, x9, x11\n"                                                                       \
      "  whilelt p1.s, x12, %[rows]\n"                                                             \
      "  mov x10, #0\n"                                                                            \
      "2:whilelt p2.s, x10, %[width]\n"                                                            \
      "  add x12, x10, x11\n"                                                                      \
      "  whilelt p3.s, x12, %[width]\n"                                                            \
      "  zero {za}\n"                                                                              \
      "  cbz %w[adds], 7f\n" SWATH_SME_MOVE_SUMS("ld1w", "/z")                                     \
      "  add x13, %[staged], x9, lsl #2\n"                                                         \
      "  add x14, %[panel], x10, lsl #2\n"                                                         \
      "  mov x15, %[steps]\n"                                                                      \
      "  cbz x15, 4f\n"                                                                            \
      "3:ld1w {z0.s}, p0/z, [x13]\n"                                                               \
      "  ld1w {z2.s}, p2/z, [x14]\n"                                                               \
      "  ld1w {z3.s}, p3/z, [x14, #1, mul vl]\n"                                                   \
      "  ld1w {z1.s}, p1/z, [x13, #1, mul vl]\n"                                                   \
      "  " outer_product " za0.s, p4/m, p4/m, z0." lanes ", z2." lanes "\n"                        \
      "  " outer_product " za1.s, p4/m, p4/m, z0." lanes ", z3." lanes "\n"                        \
      "  " outer_product " za2.s, p4/m, p4/m, z1." lanes ", z2." lanes "\n"                        \
      "  " outer_product " za3.s, p4/m, p4/m, z1." lanes ", z3." lanes "\n"                        \
      "  add x13, x13, %[step_stride]\n"                                                           \
      "  add x14, x14, %[width], lsl #2\n"                                                         \
      "  subs x15, x15, #1\n"                                                                      \
      "  b.ne 3b\n"                                                                                \
      "4:\n" SWATH_SME_MOVE_SUMS("st1w", "")                                                       \
      "  add x10, x10, x11, lsl #1\n"                                                              \
      "  cmp x10, %[width]\n"                                                                      \
      "  b.lt 2b\n"                                                                                \
      "  add x9, x9, x11, lsl #1\n"                                                                \
      "  cmp x9, %[rows]\n"                                                                        \
      "  b.lt 1b\n"                                                                                \
      "  smstop\n"                                                                                 \
      "  msr fpsr, x8\n"                                                                           \
      :                                                                                            \
      : [staged] "r"(staged), [rows] "r"(rows), [steps] "r"(steps), [panel] "r"(panel),            \
        [width] "r"(width), [sums] "r"(sums), [adds] "r"(static_cast<int>(adds_to_sums)),          \
        [step_stride] "i"(4 * kRows), [sum_stride] "i"(4 * kColumns)                               \
      : "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "v0", "v1", "v2", "v3", "v4", "v5",  \
        "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18",     \
        "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", \
        "cc", "memory")

// Four tiles are 32 x 32 at the 512 bits of today's cores. Each panel stages the rows again, so
// panels are wide.
template <class Operand>
struct OuterProducts {
  static constexpr int kRows = 32, kColumns = 128, kStagedLanes = kRows * kStagedSteps;

  // An outer product takes one step of all the rows, so this transposes them.
  static void stage(const uint8_t* const* starts, int64_t rows, int64_t steps, float* staged,
                    int64_t at) {
    for (int64_t row = 0; row < rows; row += 4) {
      const uint8_t* from[4];
      SWATH_UNROLL for (int r = 0; r < 4; ++r) from[r] = starts[std::min(row + r, rows - 1)];
      float* to = staged + at * kRows + row;
      int64_t k = 0;
      for (; k + 4 <= steps; k += 4) {
        FloatVec by_row[4], by_step[4];
        SWATH_UNROLL for (int r = 0; r < 4; ++r) {
          by_row[r] = hn::BitCast(kFloats, hn::LoadU(kBytes, from[r] + 4 * k));
        }
        transpose_blocks(kFloats, by_row, by_step);
        SWATH_UNROLL for (int i = 0; i < 4; ++i)
            hn::Store(by_step[i], kFloats, to + (k + i) * kRows);
      }
      for (; k < steps; ++k) {
        SWATH_UNROLL for (int r = 0; r < 4; ++r)
            std::memcpy(to + k * kRows + r, from[r] + 4 * k, 4);
      }
    }
  }

  static HWY_NOINLINE void multiply_staged(const float* staged, int64_t rows, int64_t steps,
                                           const uint8_t* panel, int64_t width, void* sums,
                                           bool adds_to_sums) {
    commit_lazy_save();
    if constexpr (sizeof(Operand) == 4) {
      SWATH_SME_MULTIPLY("fmopa", "s");
    } else if constexpr (sizeof(Operand) == 2) {
      SWATH_SME_MULTIPLY("bfmopa", "h");
    } else {
      SWATH_SME_MULTIPLY("smopa", "b");
    }
  }

  template <class Runs>
  static void sum(const Runs& runs, int64_t first_row, int64_t rows, const uint8_t* panel,
                  int64_t width, void* sums) {
    sum_staged<OuterProducts>(runs, first_row, rows, panel, width, sums);
  }
};

// The speeds are guesses that only need to rank the methods: half of one outer product in a cycle,
// or in two cycles for the narrow types.
constexpr Kernel<GemmFamily> kRows[] = {
    {"f32", accepts_only<GemmTypes{}>, gemm::spilling_kernel<OuterProducts<float>, float>(128)},
    {"bf16", accepts_only<gemm_types(DType::kBFloat16)>,
     gemm::with_narrowing<2>(gemm::spilling_kernel<OuterProducts<BFloat16>, BFloat16>(128))}};

constexpr Kernel<QuantizedGemmFamily> kLevelRows[] = {
    {"outer", accepts_all,
     spilling_level_kernel<OuterProducts<int8_t>>(LevelForm::kSigned, 4, 256)}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sme
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_TIER_ROWS(GemmFamily, kSme, sme::kRows);
SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kSme, sme::kLevelRows);
#endif
