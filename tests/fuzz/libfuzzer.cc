// libFuzzer's entry points, for the target that SWATH_FUZZ_TARGET names.
#include <cstdint>
#include <cstdlib>

#include "fuzz/mutate.h"
#include "fuzz/targets.h"

constexpr auto kTarget = swath::fuzz::SWATH_FUZZ_TARGET;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" int LLVMFuzzerInitialize(int*, char***) { return setenv("SWATH_CHECK_PLANS", "1", 1); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  if (kTarget != swath::fuzz::model || seed % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  std::string message(data, data + size);
  std::mt19937_64 random(seed);
  swath::fuzz::mutate_message(message, random);
  return message.copy(reinterpret_cast<char*>(data), capacity);
}
// NOLINTEND(readability-identifier-naming)
