// Aligned memory, and the reusable working space that keeps warm runs from allocating.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace swath {

inline constexpr int64_t kCacheLine = 64;

struct FreeAligned {
  void operator()(std::byte* memory) const;
};
using AlignedBytes = std::unique_ptr<std::byte[], FreeAligned>;

// Uninitialised and aligned to a cache line. Running out of memory is an `Error`.
AlignedBytes allocate_aligned(int64_t bytes);

// Memory that only grows, and loses its contents when it does.
class GrowingBuffer {
 public:
  std::byte* at_least(int64_t bytes);
  // Negative until it is first used.
  int64_t bytes() const { return bytes_; }

 private:
  AlignedBytes memory_;
  int64_t bytes_ = -1;
};

// Uninitialised working space for the length of a scope. The thread keeps the memory for its next
// scope at the same depth, so repeating a call allocates nothing. Tasks may use it too.
class Scratch {
 public:
  explicit Scratch(int64_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(memory_);
  }

 private:
  std::byte* memory_;
};

// Lays several arrays out in one block of working space, each on a cache line of its own.
class ScratchLayout {
 public:
  template <class T>
  struct Slot {
    int64_t offset = 0;
    T* in(std::byte* block) const { return reinterpret_cast<T*>(block + offset); }
  };

  template <class T>
  Slot<T> add(int64_t count) {
    return {reserve(count, sizeof(T))};
  }
  int64_t bytes() const { return bytes_; }

 private:
  int64_t reserve(int64_t count, int64_t element_bytes);

  int64_t bytes_ = 0;
};

}  // namespace swath
