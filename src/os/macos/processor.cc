#include "os/processor.h"

#include <string>

#include "os/macos/sysctl.h"

namespace swath::os {

int64_t data_cache_bytes(int core, int level) {
  const char* property = level == 1   ? ".l1dcachesize"
                         : level == 2 ? ".l2cachesize"
                                      : ".l3cachesize";
  // Without a level's name, the size is that of the slowest cores.
  const int64_t bytes = sysctl_number(sysctl_name_for_core(core, property));
  return bytes > 0 ? bytes : sysctl_number(std::string("hw") + property);
}

#if defined(__aarch64__)
std::array<uint64_t, 2> arm_capabilities() {
  // Those that a tier needs. No Apple core has SVE outside SME's streaming mode.
  constexpr struct {
    const char* name;
    int word, bit;
  } kFeatures[] = {
      {"armv8_crc32", 0, 7},    {"arm.FEAT_LSE", 0, 8},    {"arm.FEAT_FP16", 0, 9},
      {"arm.FEAT_FP16", 0, 10}, {"arm.FEAT_RDM", 0, 12},   {"arm.FEAT_DotProd", 0, 20},
      {"arm.FEAT_I8MM", 1, 13}, {"arm.FEAT_BF16", 1, 14},  {"arm.FEAT_SME", 1, 23},
      {"arm.SME_I8I32", 1, 26}, {"arm.SME_B16F32", 1, 28}, {"arm.SME_F32F32", 1, 29},
  };
  std::array<uint64_t, 2> words{};
  for (const auto& [name, word, bit] : kFeatures) {
    if (sysctl_number(std::string("hw.optional.") + name) != 0) words[word] |= uint64_t{1} << bit;
  }
  return words;
}

int sve_vector_bytes() { return 0; }

// A program may not read the register, and the system does not pass it on.
uint64_t arm_core_id(int /*core*/) { return 0; }
#else
// No Mac has Intel's AMX.
bool permit_tile_data() { return false; }
#endif

}  // namespace swath::os
