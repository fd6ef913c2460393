// Instruction-set tiers and cache sizes.
#pragma once

#include <cstdint>

#include "swath/names.h"

namespace swath {

// Lowest first: a cap allows its own tier and those before it.
#if defined(__x86_64__)
enum class Isa : uint8_t { kSse4, kAvx2, kAvx512, kAvx512Vnni, kAvx512Vbmi, kAvx512Bf16 };

constexpr Names<6> names_of(Isa) {
  return {"isa", {"sse4", "avx2", "avx512", "avx512_vnni", "avx512_vbmi", "avx512_bf16"}};
}
#elif defined(__aarch64__)
enum class Isa : uint8_t { kNeon, kNeonDot, kNeonI8mm, kNeonFp16 };

constexpr Names<4> names_of(Isa) { return {"isa", {"neon", "neon_dot", "neon_i8mm", "neon_fp16"}}; }
#else
#error "Swath supports x86-64 and AArch64"
#endif

inline constexpr int kIsaCount = names_of(Isa{}).values.size();

class IsaSet {
 public:
  bool has(Isa isa) const { return (bits_ & bit(isa)) != 0; }
  bool empty() const { return bits_ == 0; }
  Isa highest() const { return static_cast<Isa>(31 - __builtin_clz(bits_)); }
  void add_if(bool present, Isa isa) { bits_ |= present ? bit(isa) : 0; }
  void cap_at(Isa isa) { bits_ &= 2 * bit(isa) - 1; }

 private:
  static uint32_t bit(Isa isa) { return 1U << static_cast<int>(isa); }

  uint32_t bits_ = 0;
};

// The tiers that both this CPU and this build have.
IsaSet detect_isas();

// For one core. Where the system does not say, typical sizes stand in.
struct CacheSizes {
  int64_t l1 = 32 << 10;
  int64_t l2 = 512 << 10;
};

CacheSizes detect_caches();

// The cores in the process's affinity mask.
int usable_cores();

}  // namespace swath
