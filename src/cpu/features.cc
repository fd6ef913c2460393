#include "cpu/features.h"

#include <algorithm>
#include <string_view>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "cpu/built_tiers.h"
#include "cpu/cores.h"
#include "cpu/costs.h"
#include "cpu/tile_state.h"
#include "os/processor.h"
#include "os/threads.h"

namespace swath {
namespace {

#if defined(__x86_64__)
struct CpuidLeaf {
  uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
};

// Zeros for a leaf that the CPU lacks.
CpuidLeaf cpuid(uint32_t leaf, uint32_t subleaf) {
  CpuidLeaf answer;
  __get_cpuid_count(leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
  return answer;
}

// The compiler's __builtin_cpu_supports finds nothing on a CPU whose vendor it does not know.
FeatureSet features_of_this_cpu() {
  FeatureSet cpu;
  const CpuidLeaf leaf7 = cpuid(7, 0);
  cpu.words[x86::kLeaf1Ecx] = cpuid(1, 0).ecx;
  cpu.words[x86::kLeaf7Ebx] = leaf7.ebx;
  cpu.words[x86::kLeaf7Ecx] = leaf7.ecx;
  cpu.words[x86::kLeaf7Edx] = leaf7.edx;
  if (leaf7.eax >= 1) cpu.words[x86::kLeaf7Sub1Eax] = cpuid(7, 1).eax;
  if (cpu.contains(x86::kXcr0IsReadable)) {
    uint32_t saved = 0;
    asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    cpu.words[x86::kXcr0] = saved;
  }
  return cpu;
}
#elif defined(__aarch64__)
FeatureSet features_of_this_cpu() {
  const auto [hwcap, hwcap2] = os::arm_capabilities();
  const FeatureSet cpu{{hwcap, hwcap2}};
  return os::sve_vector_bytes() > 16 ? cpu | arm::kSveIsWiderThanNeon : cpu;
}
#else
FeatureSet features_of_this_cpu() { return {}; }
#endif

FeatureSet features_of_tier(std::string_view name) {
  for (const TierDefinition& tier : kTiers) {
    if (name == tier.name) return tier.adds | features_of_tier(tier.extends);
  }
  return {};
}

}  // namespace

IsaSet isas_of(const FeatureSet& cpu) {
  IsaSet isas;
  for (int index = 0; index < kIsaCount; ++index) {
    isas.add_if(cpu.contains(features_of_tier(kTiers[index].name)), static_cast<Isa>(index));
  }
  return isas;
}

IsaSet detect_isas() {
  static const IsaSet present = isas_of(features_of_this_cpu());
  IsaSet usable;
  for (int index = 0; index < kIsaCount; ++index) {
    const auto isa = static_cast<Isa>(index);
    usable.add_if(present.has(isa) && is_built(isa), isa);
  }
  return usable;
}

#if defined(__x86_64__)
// A CPU without tiles has no state to ask for. Only the tests' model of AMX brings one here.
bool request_tile_state() { return !detect_isas().has(Isa::kAmx) || os::permit_tile_data(); }
#endif

CoreId detect_core() {
#if defined(__x86_64__)
  static const CpuidLeaf leaf0 = cpuid(0, 0);
  static const uint32_t vendor[] = {leaf0.ebx, leaf0.edx, leaf0.ecx};
  const auto signature = static_cast<int>(cpuid(1, 0).eax);
  return {{reinterpret_cast<const char*>(vendor), sizeof vendor},
          (signature >> 8 & 0xf) + (signature >> 20 & 0xff),
          (signature >> 4 & 0xf) | (signature >> 12 & 0xf0)};
#elif defined(__aarch64__)
  const uint64_t midr = os::arm_core_id(fastest_core(core_speeds()));
  return {"Arm", static_cast<int>(midr >> 24 & 0xff), static_cast<int>(midr >> 4 & 0xfff)};
#else
  return {};
#endif
}

CacheSizes detect_caches() {
  constexpr int64_t kLeastCredible = 16 << 10;
  const int core = fastest_core(core_speeds());
  CacheSizes sizes;
  if (const int64_t l1 = os::data_cache_bytes(core, 1); l1 >= kLeastCredible) sizes.l1 = l1;
  if (const int64_t l2 = os::data_cache_bytes(core, 2); l2 >= kLeastCredible) {
    sizes.l2 = std::min<int64_t>(l2, 2 << 20);  // a larger one is shared by a cluster of cores
  }
  return sizes;
}

int usable_cores() {
  int64_t cores = std::ssize(os::cores_of_caller());
  if (cores == 0) cores = std::max(std::thread::hardware_concurrency(), 1U);
  return static_cast<int>(std::min(cores, os::quota_in_cores().value_or(cores)));
}

}  // namespace swath
