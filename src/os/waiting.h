// Sleeping until another thread changes an atomic: its `wait` and `notify_all`.
#pragma once

#include <atomic>
#include <cstddef>

namespace swath::os {

#if defined(_WIN32)
// Without a futex, GCC 12's library loses a wake-up that comes just before the wait.
void wait_on_address(const void* address, const void* value, size_t bytes);
void wake_address(const void* address);

template <class T>
void sleep_while(const std::atomic<T>& word, T value) {
  static_assert(sizeof word == sizeof value);
  while (word.load() == value) wait_on_address(&word, &value, sizeof value);
}

template <class T>
void wake_all(std::atomic<T>& word) {
  wake_address(&word);
}
#else
template <class T>
void sleep_while(const std::atomic<T>& word, T value) {
  word.wait(value);
}

template <class T>
void wake_all(std::atomic<T>& word) {
  word.notify_all();
}
#endif

}  // namespace swath::os
