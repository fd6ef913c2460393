#include "cpu/cores.h"

#include <algorithm>

#include "cpu/features.h"

namespace swath {
namespace {

// Of the fastest core's speed. In-order cores, such as the Cortex-A55, are rated at 0.25 to 0.4.
// The middle cores of phones and Intel's efficiency cores reach a half or more.
constexpr double kLeastWorthwhileSpeed = 0.45;

// A core that the system does not rate counts as the fastest.
double speed_of(int core, const os::CoreSpeeds& speeds) {
  const auto found = speeds.find(core);
  return found != speeds.end() ? found->second : 1;
}

double top_speed(const os::Cores& cores, const os::CoreSpeeds& speeds) {
  double top = 0;
  for (const int core : cores) top = std::max(top, speed_of(core, speeds));
  return top;
}

}  // namespace

const os::CoreSpeeds& core_speeds() {
  static const os::CoreSpeeds speeds = os::read_core_speeds();
  return speeds;
}

int fastest_core(const os::CoreSpeeds& speeds) {
  const auto fastest = std::ranges::max_element(speeds, {}, &os::CoreSpeeds::value_type::second);
  return fastest != speeds.end() ? fastest->first : 0;
}

os::Cores cores_worth_a_thread(const os::Cores& allowed, const os::CoreSpeeds& speeds) {
  const double least = kLeastWorthwhileSpeed * top_speed(allowed, speeds);
  os::Cores cores = allowed;
  std::erase_if(cores, [&](int core) { return speed_of(core, speeds) < least; });
  return cores;
}

os::Cores cores_for_threads(int threads, const os::Cores& allowed, const os::CoreSpeeds& speeds) {
  os::Cores cores = cores_worth_a_thread(allowed, speeds);
  return std::ssize(cores) >= threads ? cores : allowed;
}

double slowdown_of(const os::Cores& cores, const os::CoreSpeeds& speeds) {
  const double top = top_speed(cores, speeds);
  double slowdown = 1;
  for (const int core : cores) slowdown = std::max(slowdown, top / speed_of(core, speeds));
  return slowdown;
}

os::Cores pool_cores(int threads) {
  os::Cores allowed = os::cores_of_caller();
  if (std::ssize(allowed) < threads) allowed.merge(os::cores_of_process());
  return cores_for_threads(threads, allowed, core_speeds());
}

int default_threads() {
  const auto worthwhile = std::ssize(cores_worth_a_thread(os::cores_of_caller(), core_speeds()));
  const int usable = usable_cores();
  return worthwhile > 0 ? std::min(usable, static_cast<int>(worthwhile)) : usable;
}

}  // namespace swath
