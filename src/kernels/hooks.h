// What a kernel needs done on its thread before it runs and afterwards, such as configuring a
// matrix unit and releasing it. That is too slow to do on every call, so it is done once a task.
#pragma once

namespace swath::kernels {

struct Hooks {
  void (*begin)() = nullptr;
  void (*end)() = nullptr;
};

// Other kernels may run inside the scope, but no other scope may.
class HookScope {
 public:
  explicit HookScope(const Hooks& hooks) : end_(hooks.end) {
    if (hooks.begin != nullptr) hooks.begin();
  }
  HookScope(const HookScope&) = delete;
  HookScope& operator=(const HookScope&) = delete;
  ~HookScope() {
    if (end_ != nullptr) end_();
  }

 private:
  void (*end_)();
};

}  // namespace swath::kernels
