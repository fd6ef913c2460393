#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace swath {

// What a CPU offers, or what some code needs. The bits lie as the CPU or the system reports them,
// and x86_tiers.h and arm_tiers.h name them.
struct FeatureSet {
  std::array<uint64_t, 6> words{};

  constexpr FeatureSet operator|(FeatureSet other) const {
    for (size_t i = 0; i < words.size(); ++i) other.words[i] |= words[i];
    return other;
  }
  constexpr bool contains(const FeatureSet& other) const { return (*this | other).words == words; }
};

constexpr FeatureSet feature(size_t word, int bit) {
  FeatureSet set;
  set.words[word] = uint64_t{1} << bit;
  return set;
}

// A tier is the name of a set of features: those of an earlier tier, and some more. The set must
// have all that the tier's code is compiled for, since the compiler may use any of it anywhere.
struct TierDefinition {
  const char* name;
  const char* extends;  // or ""
  FeatureSet adds;
};

}  // namespace swath
