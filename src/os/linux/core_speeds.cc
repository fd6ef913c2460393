#include "os/linux/core_speeds.h"

#include <algorithm>
#include <fstream>

#include "os/threads.h"

namespace swath::os {
namespace {

// From a list such as "0-3,8".
Cores listed_cores(const std::string& path) {
  constexpr int kMostCores = 1 << 13;  // as many as Linux can have
  Cores cores;
  std::ifstream file(path);
  for (int first = 0; file >> first; file.ignore()) {
    int last = first;
    if (file.peek() == '-') file.ignore() >> last;
    for (int core = first; core <= last && core < kMostCores; ++core) cores.insert(core);
  }
  return cores;
}

// Zero if the file is missing.
double rating_in(const std::string& path) {
  int64_t rating = 0;
  std::ifstream(path) >> rating;
  return static_cast<double>(rating);
}

}  // namespace

// Linux rates Arm's cores in `cpu_capacity`. For Intel's it may not, but it lists the efficiency
// cores, and the clock tells their two kinds apart.
CoreSpeeds core_speeds_in(const std::string& root) {
  constexpr double kEfficiencyCoreAtTheSameClock = 0.7;
  const std::string folder = root + "/sys/devices/system/cpu/";
  const Cores efficient = listed_cores(root + "/sys/devices/cpu_atom/cpus");
  CoreSpeeds speeds;
  double top = 0;
  for (const int core : listed_cores(folder + "online")) {
    const std::string own = folder + "cpu" + std::to_string(core);
    const double speed = efficient.empty()
                             ? rating_in(own + "/cpu_capacity")
                             : std::max(1.0, rating_in(own + "/cpufreq/cpuinfo_max_freq")) *
                                   (efficient.contains(core) ? kEfficiencyCoreAtTheSameClock : 1);
    if (speed <= 0) return {};
    speeds[core] = speed;
    top = std::max(top, speed);
  }
  for (auto& [core, speed] : speeds) speed /= top;
  if (std::ranges::all_of(speeds, [](const auto& core) { return core.second == 1; })) return {};
  return speeds;
}

CoreSpeeds read_core_speeds() { return core_speeds_in(""); }

}  // namespace swath::os
