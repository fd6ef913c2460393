#include "cpu/features.h"

#include "base/check.h"
#include "support/expect.h"

namespace swath::test {
namespace {

// Those of `known` that the CPU has, so that a new tier changes no expectation.
[[maybe_unused]] std::string tiers_of(const FeatureSet& cpu, std::initializer_list<Isa> known) {
  std::string names;
  for (const Isa isa : known) {
    if (isas_of(cpu).has(isa)) names += text(names.empty() ? "" : " ", isa);
  }
  return names;
}

FeatureSet without(FeatureSet cpu, size_t word, int bit) {
  cpu.words[word] &= ~(uint64_t{1} << bit);
  return cpu;
}

TEST(Features, EachTierNeedsAllOfItsSetAndOfTheOneThatItExtends) {
  FeatureSet everything;
  everything.words.fill(~uint64_t{0});
  for (int index = 0; index < kIsaCount; ++index) {
    const TierDefinition& tier = kTiers[index];
    const auto isa = static_cast<Isa>(index);
    EXPECT_TRUE(isas_of(everything).has(isa));
    const std::optional base =
        *tier.extends != 0 ? std::optional(parse<Isa>(tier.extends)) : std::nullopt;
    EXPECT_LT(base, isa);
    for (size_t word = 0; word < everything.words.size(); ++word) {
      for (int bit = 0; bit < 64; ++bit) {
        const IsaSet isas = isas_of(without(everything, word, bit));
        const bool lacks = tier.adds.contains(feature(word, bit)) || (base && !isas.has(*base));
        ASSERT_EQ(isas.has(isa), !lacks) << tier.name << " without " << word << ":" << bit;
      }
    }
  }
}

#if defined(__x86_64__)
TEST(Features, OfMadeUpCpus) {
  const auto tiers = [](const FeatureSet& cpu) {
    using enum Isa;
    return tiers_of(cpu, {kSse4, kAvx2, kAvx512, kAvx512Vnni, kAvx512Vbmi, kAvx512Bf16});
  };
  const FeatureSet core2{{0x0008e3fd}};
  const FeatureSet nehalem{{0x009ce3bd}};
  const FeatureSet haswell{{0x7ffafbff, 0x000027ab, 0, 0, 0, 0x7}};
  const FeatureSet xeon_phi{{0x7ff8f3bf, 0x1c0d23ab, 0x1, 0, 0, 0xe7}};
  const FeatureSet cascade_lake{{0x7ffefbff, 0xd39ffffb, 0x808, 0, 0, 0x2ff}};
  const FeatureSet zen4{{0x7ef8320b, 0xf1bf97a9, 0x405fce, 0, 0x20, 0x2e7}};
  EXPECT_EQ(tiers(core2), "");
  EXPECT_EQ(tiers(nehalem), "sse4");
  EXPECT_EQ(tiers(haswell), "sse4 avx2");
  EXPECT_EQ(tiers(xeon_phi), "sse4 avx2");
  EXPECT_EQ(tiers(cascade_lake), "sse4 avx2 avx512 avx512_vnni");
  EXPECT_EQ(tiers(zen4), "sse4 avx2 avx512 avx512_vnni avx512_vbmi avx512_bf16");

  // A hypervisor may hide any one feature, and a system need not save the wide registers.
  EXPECT_EQ(tiers(without(zen4, x86::kLeaf1Ecx, 29)), "sse4");          // F16C
  EXPECT_EQ(tiers(without(zen4, x86::kLeaf7Ebx, 3)), "sse4");           // BMI1
  EXPECT_EQ(tiers(without(zen4, x86::kLeaf1Ecx, 23)), "");              // POPCNT
  EXPECT_EQ(tiers(without(haswell, x86::kLeaf1Ecx, 25)), "sse4 avx2");  // AES, which none needs
  EXPECT_EQ(tiers(without(zen4, x86::kXcr0, 2)), "sse4");
  EXPECT_EQ(tiers(without(zen4, x86::kXcr0, 6)), "sse4 avx2");

  const auto add_ons = [](const FeatureSet& cpu) {
    return tiers_of(cpu, {Isa::kAvxVnni, Isa::kAmx});
  };
  const FeatureSet alder_lake{{0x7ffafbff, 0x239ca7eb, 0x98c007bc, 0xfc18c410, 0x400810, 0x207}};
  const FeatureSet sapphire_rapids{
      {0x7ffefbff, 0xf3bfbffb, 0xbb417fee, 0xffdd4430, 0x1c30, 0x602e7}};
  EXPECT_EQ(add_ons(zen4), "");
  EXPECT_EQ(tiers(alder_lake), "sse4 avx2");
  EXPECT_EQ(add_ons(alder_lake), "avx_vnni");
  EXPECT_EQ(add_ons(sapphire_rapids), "avx_vnni amx");
  EXPECT_EQ(add_ons(without(sapphire_rapids, x86::kXcr0, 18)), "avx_vnni");
}
#elif defined(__aarch64__)
TEST(Features, OfMadeUpCpus) {
  const auto tiers = [](const FeatureSet& cpu) {
    return tiers_of(cpu, {Isa::kNeon, Isa::kNeonDot, Isa::kNeonI8mm, Isa::kNeonFp16});
  };
  const FeatureSet cortex_a72{{0x887}}, cortex_a76{{0x119fff}}, neoverse_v1{{0xdfffffff, 0x1f201}};
  EXPECT_EQ(tiers(cortex_a72), "neon");
  EXPECT_EQ(tiers(cortex_a76), "neon neon_dot neon_fp16");
  EXPECT_EQ(tiers(neoverse_v1), "neon neon_dot neon_i8mm neon_fp16");
  EXPECT_EQ(tiers(without(neoverse_v1, arm::kHwcap, 20)), "neon neon_fp16");  // dot product

  const auto add_ons = [](const FeatureSet& cpu) {
    return tiers_of(cpu, {Isa::kNeonBf16, Isa::kSve, Isa::kSveI8mm, Isa::kSme});
  };
  const FeatureSet a64fx{{0x415fff}}, apple_m4{{0xefbfffff, 0x3f806181}};
  EXPECT_EQ(add_ons(neoverse_v1), "neon_bf16");
  EXPECT_EQ(add_ons(neoverse_v1 | arm::kSveIsWiderThanNeon), "neon_bf16 sve sve_i8mm");
  EXPECT_EQ(add_ons(a64fx | arm::kSveIsWiderThanNeon), "sve");
  EXPECT_EQ(add_ons(apple_m4), "neon_bf16 sme");
}
#endif

}  // namespace
}  // namespace swath::test
