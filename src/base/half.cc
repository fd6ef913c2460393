// Scalar conversions of the two 16-bit floats. Vector ones are in kernels/simd.h.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "swath/tensor.h"

namespace swath {
namespace {

// Works on the bits, so neither the rounding mode nor flushing of denormals can affect it.
template <int kFractionBits>
uint16_t narrow(double value) {
  constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  constexpr uint64_t kInfinity = uint64_t{2 * kBias + 1} << kFractionBits;
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto sign = static_cast<uint16_t>((bits >> 48) & 0x8000);
  if (value != value) return sign | kInfinity | (1 << (kFractionBits - 1));

  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + kBias;
  const int dropped = 52 - kFractionBits + std::max(0, 1 - exponent);
  if (dropped > 54) return sign;
  const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | (uint64_t{1} << 52);
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  const uint64_t rounded = (significand + below_half + ((significand >> dropped) & 1)) >> dropped;
  // The significand's leading one adds the last unit to the exponent.
  const uint64_t exponent_field = static_cast<uint64_t>(std::max(exponent - 1, 0)) << kFractionBits;
  return sign | std::min(exponent_field + rounded, kInfinity);
}

}  // namespace

Float16::Float16(double value) : bits(narrow<10>(value)) {}

Float16::operator float() const {
  const uint32_t magnitude = bits & 0x7fffU;
  float value = 0;
  if (magnitude < 0x400) {
    value = static_cast<float>(magnitude) * 0x1p-24F;
  } else {
    const uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    value = std::bit_cast<float>((magnitude << 13) + (rebias << 23));
  }
  return (bits & 0x8000) != 0 ? -value : value;
}

BFloat16::BFloat16(double value) : bits(narrow<7>(value)) {}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

}  // namespace swath
