#pragma once

#include <cstddef>
#include <cstdint>

namespace swath {

// While it lives, each `Scratch` on this thread comes out of the given memory if it fits. A task
// that calls whole operators uses one, so that a worker thread need not allocate.
class ScratchLoan {
 public:
  // `memory` is aligned to a cache line.
  ScratchLoan(std::byte* memory, int64_t bytes);
  ScratchLoan(const ScratchLoan&) = delete;
  ScratchLoan& operator=(const ScratchLoan&) = delete;
  ~ScratchLoan();

  // Null if it does not fit.
  std::byte* take(int64_t bytes);
  // False if it was not taken from here. The last taken is the first given back.
  bool give_back(std::byte* taken);

 private:
  std::byte *begin_, *next_, *end_;
  ScratchLoan* outer_;
};

}  // namespace swath
