#include "os/macos/sysctl.h"

#include <sys/sysctl.h>

namespace swath::os {

// A number has four bytes or eight, and every Mac is little-endian.
int64_t sysctl_number(const std::string& name) {
  int64_t number = 0;
  size_t size = sizeof number;
  return sysctlbyname(name.c_str(), &number, &size, nullptr, 0) == 0 ? number : 0;
}

std::string sysctl_name_for_core(int core, const char* property) {
  const auto prefix = [](int level) { return "hw.perflevel" + std::to_string(level); };
  const int64_t levels = sysctl_number("hw.nperflevels");
  int level = 0;
  for (int64_t passed = 0; level + 1 < levels; ++level) {
    passed += sysctl_number(prefix(level) + ".logicalcpu");
    if (core < passed) break;
  }
  return prefix(level) + property;
}

std::string sysctl_text(const std::string& name) {
  char text[128] = {};
  size_t size = sizeof text - 1;
  return sysctlbyname(name.c_str(), text, &size, nullptr, 0) == 0 ? text : "";
}

}  // namespace swath::os
