#pragma once

namespace swath::kernels {

// Hides how a value came about. Given a stride, the compiler would work out an address for each row
// ahead of a loop and spill them all, which can cost as much as the loop's own work.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace swath::kernels
