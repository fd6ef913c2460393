// What the matrix tiers owe the system and their callers, and shapes past their inner limits.
#include <cstring>

#include "base/views.h"
#include "kernels/gemm/gemm.h"
#include "kernels/quantized_gemm/quantized_gemm.h"
#include "ops/conv/convolution.h"
#include "ops/gemm/gemm.h"
#include "reference/quantized.h"
#include "support/cpu_model.h"
#include "support/quantized.h"
#include "support/tables.h"
#include "swath/matmul.h"
#include "swath/quantized_conv.h"

#if defined(SWATH_HAS_CPU_MODEL)
#include <immintrin.h>

#include <csignal>
#endif

namespace swath::test {
namespace {

// Whole and partial tiles of 32 rows, more columns than a panel, and more depth than is staged at
// once, on the tiers that take such large pieces.
TEST(Tiers, LargeTilesOfLevelsMatchReference) {
  AcrossTiers tiers;
  for_each_case(4, rows_of<kernels::QuantizedGemmFamily>(), [&](Case& c) {
    constexpr int64_t kShapes[][3] = {{49, 64, 150}, {18, 1100, 20}, {32, 1088, 3}, {35, 12, 128}};
    const auto [rows, depth, columns] = kShapes[c.seed];
    const Tensor x = c.tensor(u8({rows, depth}), 0, 255);
    const Tensor levels = c.tensor({DType::kInt8, {depth, columns}}, c.seed % 2 - 128, 127);
    const Tensor zero_point = Tensor::of<int8_t>({}, {static_cast<int8_t>(c.seed / 2)});
    const Tensor y = c.run_operator(
        [&](const Context& on) {
          return QuantizedMatMul(on, {levels, {}, zero_point}, {{1, 7}, {}, DType::kInt32});
        },
        x);
    if (tiers.is_first(c)) {
      EXPECT_TRUE(matches(y, reference::matmul_sums(x, 7, levels, zero_point)));
    }
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

// Small whole numbers have exact sums in any order, and in bfloat16 too.
TEST(Tiers, LargeTilesOfFloatsAreExact) {
  std::map<int, reference::Array> exact;
  for_each_case(4, named("bf16", rows_of<kernels::GemmFamily>()), [&](Case& c) {
    constexpr int64_t kShapes[][3] = {{49, 32, 150}, {18, 290, 20}, {32, 576, 3}, {35, 3, 128}};
    const auto [rows, depth, columns] = kShapes[c.seed];
    const Tensor a = c.tensor({DType::kInt8, {rows, depth}}, -9, 9);
    const Tensor b = c.tensor({DType::kInt8, {columns, depth}}, -9, 9);
    if (!exact.contains(c.seed)) {
      const Tensor zero_point = Tensor::of<int8_t>({}, {0});
      exact.emplace(c.seed, reference::matmul_sums(a, 0, transposed(b, {1, 0}), zero_point));
    }
    const Tensor x = reference::Array(a).to_tensor(DType::kFloat32);
    const Tensor weights = reference::Array(b).to_tensor(DType::kFloat32);
    for (const DType operands : {DType::kFloat32, DType::kBFloat16}) {
      if (!ops::has_gemm(c.context, operands)) continue;
      const Tensor y = c.run(f32({rows, columns}), [&](const Context& on, const MutableView& to) {
        const TensorView from = unsqueezed(transposed(x, {1, 0}), 0);
        const MutableView into = unsqueezed(transposed(to, {1, 0}), 0);
        ops::Convolution(on, {ops::borrowed_weights(unsqueezed(weights, 2))}, {},
                         {.operands = operands})
            .prepare(from, nullptr, into)
            ->run(from, nullptr, into);
      });
      EXPECT_TRUE(matches(y, exact.at(c.seed))) << text(operands);
    }
  });
}

#if defined(SWATH_HAS_CPU_MODEL)
bool has_amx_or_its_model() {
  return detect_isas().has(Isa::kAmx) || std::ranges::count(modelled_tiers(), "amx") > 0;
}

std::string chosen_for_levels(const Context& context) {
  return kernels::explain<kernels::QuantizedGemmFamily>(context, {});
}

// The check runs once in a process, so these start a fresh one.
void expect_amx_to_be_passed_over(void (*spoil)(), const char* reason) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto choose = [&] {
    spoil();
    const Context context = context_on_tier("amx");
    std::fputs(chosen_for_levels(context).c_str(), stderr);
    std::_Exit(0);
  };
  EXPECT_EXIT(choose(), testing::ExitedWithCode(0), text("not tiles.amx: needs ", reason));
}

TEST(Tiers, AmxIsChosenOnlyIfItPassesItsCheck) {
  if (!has_amx_or_its_model()) GTEST_SKIP() << "AMX's kernels need AVX-512";
  if (detect_isas().has(Isa::kAmx)) {
    const auto use_a_small_signal_stack = [] {
      static char memory[8192];
      const stack_t stack{memory, 0, sizeof memory};
      sigaltstack(&stack, nullptr);
    };
    expect_amx_to_be_passed_over(use_a_small_signal_stack, "the system's permission");
  } else {
    expect_amx_to_be_passed_over(break_amx_model, "to pass its check");
  }
  // This comes last, since the fresh process runs all that comes before.
  EXPECT_EQ(chosen_for_levels(context_on_tier("amx")), "quantized_gemm.tiles.amx\n");
}

#if !defined(SWATH_CANNOT_BUILD_AVX_VNNI)
// Two instructions in turn, first on the CPU and then, after `ud2`, on the model.
[[gnu::target("avx2")]] bool model_agrees_with_avx_vnni(const __m256i* numbers) {
  const __m256i a = _mm256_loadu_si256(numbers), b = _mm256_loadu_si256(numbers + 1);
  __m256i real = _mm256_loadu_si256(numbers + 2), modelled = real;
  asm volatile(
      "%{vex%} vpdpbusd %3, %2, %0\n\t%{vex%} vpdpwssd %3, %2, %0\n\tud2\n\t"
      "%{vex%} vpdpbusd %3, %2, %1\n\t%{vex%} vpdpwssd %3, %2, %1"
      : "+&x"(real), "+&x"(modelled)
      : "x"(a), "x"(b));
  return std::memcmp(&real, &modelled, sizeof real) == 0;
}

TEST(Tiers, TheModelOfAvxVnniAgreesWithTheCpu) {
  if (!detect_isas().has(Isa::kAvxVnni)) GTEST_SKIP() << "this CPU has only the model";
  install_cpu_model();
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    const Tensor bytes = random.tensor(u8({96}), 0, 255);
    ASSERT_TRUE(model_agrees_with_avx_vnni(static_cast<const __m256i*>(bytes.data())));
  }
}
#endif
#elif defined(__aarch64__) && !defined(SWATH_CANNOT_BUILD_SME)
// The test plays a caller that has data in ZA, and has set up a lazy save of it.
TEST(Tiers, SmeSavesItsCallersDataAndLeavesStreamingMode) {
  if (!detect_isas().has(Isa::kSme)) GTEST_SKIP() << "this CPU lacks SME";
  const Context context({.threads = 1});
  Random random(1);
  const Tensor a = random.tensor(f32({5, 9})), b = random.tensor(f32({9, 7}));
  const Tensor expected = matmul(context, a, b), y(expected.info());
  int64_t side = 0;
  asm(".arch_extension sme\n\trdsvl %0, #1" : "=r"(side));
  const Tensor data = random.tensor(u8({side, side}), 0, 255), saved = random.tensor(data.info());
  const uint64_t lazy_save[2] = {reinterpret_cast<uint64_t>(saved.data()), uint64_t(side)};

  asm volatile(".arch_extension sme\n\tsmstart za");
  for (int64_t slice = 0; slice < side; ++slice) {
    asm volatile(".arch_extension sme\n\tmov x12, %0\n\tldr za[w12, 0], [%1]"
                 :
                 : "r"(slice), "r"(data.data<uint8_t>() + slice * side)
                 : "x12", "memory");
  }
  asm volatile(".arch_extension sme\n\tmsr tpidr2_el0, %0" : : "r"(lazy_save) : "memory");
  MatMul(context).run(a, b, y);
  uint64_t pending = 1, modes = 1;
  asm volatile(".arch_extension sme\n\tmrs %0, tpidr2_el0\n\tmrs %1, svcr"
               : "=r"(pending), "=r"(modes)
               :
               : "memory");

  EXPECT_EQ(pending, 0);
  EXPECT_EQ(modes, 0);
  EXPECT_TRUE(same_bits(saved, data));
  EXPECT_TRUE(same_bits(y, expected));
}
#endif

}  // namespace
}  // namespace swath::test
