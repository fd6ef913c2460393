#include "os/processor.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace swath::os {
namespace {

std::string folder_of_core(int core) {
  return "/sys/devices/system/cpu/cpu" + std::to_string(core);
}

}  // namespace

// sysconf knows no cache sizes on Arm; sysfs has them for both architectures.
int64_t data_cache_bytes(int core, int level) {
  for (int index = 0; index < 4; ++index) {
    const std::string folder = folder_of_core(core) + "/cache/index" + std::to_string(index);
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

int sve_vector_bytes() {
  const int setting = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
  return setting < 0 ? 0 : setting & PR_SVE_VL_LEN_MASK;
}

uint64_t arm_core_id(int core) {
  uint64_t midr = 0;
  std::ifstream(folder_of_core(core) + "/regs/identification/midr_el1") >> std::hex >> midr;
  return midr;
}
#elif defined(__x86_64__)
bool permit_tile_data() {
  // Older headers lack ARCH_REQ_XCOMP_PERM. The state's number is its bit in XCR0.
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

}  // namespace swath::os
