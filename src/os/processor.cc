#include "os/processor.h"

#include <sys/auxv.h>

#include <fstream>
#include <string>

namespace swath::os {

// sysconf knows no cache sizes on Arm; sysfs has them for both architectures.
int64_t data_cache_bytes(int level) {
  for (int index = 0; index < 4; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int its_level = 0;
    std::ifstream(folder + "/level") >> its_level;
    if (its_level != level) continue;
    int64_t kibibytes = 0;
    std::string type;
    std::ifstream(folder + "/size") >> kibibytes;
    std::ifstream(folder + "/type") >> type;
    if (type != "Instruction") return kibibytes << 10;
  }
  return 0;
}

#if defined(__aarch64__)
std::array<uint64_t, 2> arm_capabilities() { return {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}; }

uint64_t arm_core_id() {
  uint64_t midr = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> std::hex >> midr;
  return midr;
}
#endif

}  // namespace swath::os
