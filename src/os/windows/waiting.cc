#include "os/waiting.h"

#include "os/windows/api.h"

namespace swath::os {

// These are looked up, so that a program needs no further import library beside a static Swath.
void wait_on_address(const void* address, const void* value, size_t bytes) {
  static const auto wait = system_function<decltype(WaitOnAddress)>(L"kernelbase", "WaitOnAddress");
  wait(const_cast<void*>(address), const_cast<void*>(value), bytes, INFINITE);
}

void wake_address(const void* address) {
  static const auto wake =
      system_function<decltype(WakeByAddressAll)>(L"kernelbase", "WakeByAddressAll");
  wake(const_cast<void*>(address));
}

}  // namespace swath::os
