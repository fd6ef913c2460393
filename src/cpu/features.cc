#include "cpu/features.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#if defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

#include "cpu/built_tiers.h"
#include "cpu/cgroup.h"

namespace swath {
namespace {

IsaSet cpu_isas() {
  IsaSet isas;
#if defined(__x86_64__)
#define SWATH_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
  const bool avx2 = SWATH_HAS("avx2") && SWATH_HAS("fma") && SWATH_HAS("bmi2");
  const bool avx512 = avx2 && SWATH_HAS("avx512f") && SWATH_HAS("avx512bw") &&
                      SWATH_HAS("avx512dq") && SWATH_HAS("avx512vl");
  isas.add_if(SWATH_HAS("sse4.2"), Isa::kSse4);
  isas.add_if(avx2, Isa::kAvx2);
  isas.add_if(avx512, Isa::kAvx512);
  isas.add_if(avx512 && SWATH_HAS("avx512vnni"), Isa::kAvx512Vnni);
  isas.add_if(avx512 && SWATH_HAS("avx512vbmi"), Isa::kAvx512Vbmi);
  isas.add_if(avx512 && SWATH_HAS("avx512bf16"), Isa::kAvx512Bf16);
#undef SWATH_HAS
#else
  const auto capabilities = getauxval(AT_HWCAP);
  const bool dot = (capabilities & HWCAP_ASIMDDP) != 0;
  isas.add_if(true, Isa::kNeon);
  isas.add_if(dot, Isa::kNeonDot);
  isas.add_if(dot && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0, Isa::kNeonI8mm);
  isas.add_if((capabilities & HWCAP_ASIMDHP) != 0, Isa::kNeonFp16);
#endif
  return isas;
}

}  // namespace

IsaSet detect_isas() {
  const IsaSet present = cpu_isas();
  IsaSet usable;
  for (int index = 0; index < kIsaCount; ++index) {
    const auto isa = static_cast<Isa>(index);
    usable.add_if(present.has(isa) && is_built(isa), isa);
  }
  return usable;
}

CacheSizes detect_caches() {
  CacheSizes sizes;
  // sysconf knows no cache sizes on Arm; sysfs has them for both architectures.
  for (int index = 0; index < 4; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    int64_t kibibytes = 0;
    std::string type;
    std::ifstream(folder + "/level") >> level;
    std::ifstream(folder + "/size") >> kibibytes;
    std::ifstream(folder + "/type") >> type;
    if (kibibytes < 16 || type == "Instruction") continue;
    if (level == 1) sizes.l1 = kibibytes << 10;
    // A larger L2 is shared by a cluster of cores.
    if (level == 2) sizes.l2 = std::min<int64_t>(kibibytes << 10, 2 << 20);
  }
  return sizes;
}

int usable_cores() {
  cpu_set_t mask;
  const int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                            ? CPU_COUNT(&mask)
                            : std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  return static_cast<int>(std::min(cores, cgroup_cores().value_or(cores)));
}

}  // namespace swath
