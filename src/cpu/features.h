// Instruction-set tiers, cache sizes and the number of cores.
#pragma once

#include <cstdint>
#include <iterator>

#include "swath/names.h"

#if defined(__x86_64__)
#include "cpu/x86_tiers.h"
#elif defined(__aarch64__)
#include "cpu/arm_tiers.h"
#elif defined(SWATH_ARM32)
#include "cpu/arm32_tiers.h"
#else
#include "cpu/other_tiers.h"
#endif

// CMake undoes a parent project's options of this kind. Any that it cannot reach stops here.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)
#error "Swath gives wrong answers when compiled with -ffast-math or its parts"
#endif

namespace swath {

inline constexpr int kIsaCount = std::size(kTiers);

constexpr Names<kIsaCount> names_of(Isa) {
  Names<kIsaCount> names{"isa", {}};
  for (int i = 0; i < kIsaCount; ++i) names.values[i] = kTiers[i].name;
  return names;
}

// The order of `Isa` is one of preference, lowest first. Having a tier says nothing about those
// before it, other than the ones that it extends.
class IsaSet {
 public:
  bool has(Isa isa) const { return (bits_ & bit(isa)) != 0; }
  bool empty() const { return bits_ == 0; }
  Isa highest() const { return static_cast<Isa>(31 - __builtin_clz(bits_)); }
  void add_if(bool present, Isa isa) { bits_ |= present ? bit(isa) : 0; }
  // Keeps this tier and those before it.
  void cap_at(Isa isa) { bits_ &= 2 * bit(isa) - 1; }

 private:
  static uint32_t bit(Isa isa) { return 1U << static_cast<int>(isa); }

  uint32_t bits_ = 0;
};

// The tiers that a CPU with these features can run.
IsaSet isas_of(const FeatureSet& cpu);

// The tiers that both this CPU and this build have.
IsaSet detect_isas();

// For one core. Where the system does not say, typical sizes stand in.
struct CacheSizes {
  int64_t l1 = 32 << 10;
  int64_t l2 = 512 << 10;
};

CacheSizes detect_caches();

// The cores that the calling thread may run on, as far as the process's quota of CPU time goes.
int usable_cores();

}  // namespace swath
