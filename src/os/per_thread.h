// A `thread_local` for types that have a destructor.
#pragma once

#include <cstdint>

namespace swath::os {

#if defined(__MINGW32__)
// MinGW frees a thread's `thread_local` objects before it runs their destructors. So there they are
// on the heap, and Windows calls `destroy` on a thread's value when that thread ends.
class ThreadSlot {
 public:
  explicit ThreadSlot(void (*destroy)(void*));
  void* get() const;
  void set(void* value) const;

 private:
  uint32_t index_;
};

template <class T>
T& per_thread() {
  static const ThreadSlot slot([](void* value) { delete static_cast<T*>(value); });
  auto* value = static_cast<T*>(slot.get());
  if (value == nullptr) slot.set(value = new T());
  return *value;
}
#else
// The calling thread's one `T`, which is made on first use and destroyed when the thread ends.
template <class T>
T& per_thread() {
  thread_local T value;
  return value;
}
#endif

}  // namespace swath::os
