#include "os/core_speeds.h"

#include "os/macos/sysctl.h"
#include "os/threads.h"

namespace swath::os {

// macOS names the kinds of core, but does not rate them.
CoreSpeeds read_core_speeds() {
  // An estimate: half as many vector units, at about two thirds of the clock.
  constexpr double kEfficiencyCore = 0.33;
  CoreSpeeds speeds;
  bool differ = false;
  for (const int core : cores_of_process()) {
    const bool is_little = sysctl_text(sysctl_name_for_core(core, ".name")) == "Efficiency";
    speeds[core] = is_little ? kEfficiencyCore : 1;
    differ = differ || is_little;
  }
  return differ ? speeds : CoreSpeeds();
}

}  // namespace swath::os
