/// @file
/// An integer that holds every int64 and uint64, and their sums and products. It serves `Arange`,
/// and is not part of the interface.
#pragma once

#include <bit>
#include <compare>
#include <concepts>
#include <cstdint>

#include "swath/error.h"

namespace swath::detail {

/// Behaves as `__int128` does, for compilers that have none. Overflow wraps.
class TwoWordInteger {
 public:
  constexpr TwoWordInteger() = default;
  template <std::integral T>
  constexpr TwoWordInteger(T value)
      : high_(std::signed_integral<T> ? static_cast<int64_t>(value) >> 63 : 0),
        low_(static_cast<uint64_t>(value)) {}
  /// Drops the fraction. The value must fit.
  template <std::floating_point T>
  constexpr explicit TwoWordInteger(T value) {
    const double size = value < 0 ? -value : value;
    high_ = static_cast<int64_t>(size * 0x1p-64);
    low_ = static_cast<uint64_t>(size - static_cast<double>(high_) * 0x1p64);
    if (value < 0) *this = -*this;
  }

  template <std::integral T>
  constexpr explicit operator T() const {
    return static_cast<T>(std::same_as<T, bool> ? *this != 0 : low_);
  }
  /// Rounds once, to nearest even.
  constexpr explicit operator double() const {
    const Self size = magnitude();
    const int excess = 64 - std::countl_zero(size.high_bits());
    const Self top = size.shifted_down(excess);
    // A last bit of one stands for all that was shifted out, and so breaks a tie.
    double value = static_cast<double>(top.low_ | ((top << excess) != size ? 1 : 0));
    for (int i = 0; i < excess; ++i) value *= 2;
    return high_ < 0 ? -value : value;
  }

 private:
  using Self = TwoWordInteger;

  constexpr TwoWordInteger(uint64_t high, uint64_t low)
      : high_(static_cast<int64_t>(high)), low_(low) {}

  friend constexpr auto operator<=>(const Self&, const Self&) = default;

  friend constexpr Self operator|(Self a, Self b) {
    return {a.high_bits() | b.high_bits(), a.low_ | b.low_};
  }
  friend constexpr Self operator<<(Self a, int64_t bits) {
    if (bits >= 64) return {a.low_ << (bits - 64), 0};
    return {a.high_bits() << bits | a.low_ >> 1 >> (63 - bits), a.low_ << bits};
  }
  friend constexpr Self operator+(Self a, Self b) {
    const uint64_t low = a.low_ + b.low_;
    return {a.high_bits() + b.high_bits() + (low < a.low_ ? 1 : 0), low};
  }
  friend constexpr Self operator-(Self a) { return Self(~a.high_bits(), ~a.low_) + 1; }
  friend constexpr Self operator-(Self a, Self b) { return a + -b; }
  friend constexpr Self operator*(Self a, Self b) {
    const uint64_t a0 = a.low_ & UINT32_MAX, a1 = a.low_ >> 32;
    const uint64_t b0 = b.low_ & UINT32_MAX, b1 = b.low_ >> 32;
    return Self(a.high_bits() * b.low_ + a.low_ * b.high_bits() + a1 * b1, a0 * b0) +
           ((Self(a0 * b1) + a1 * b0) << 32);
  }
  friend constexpr Self operator/(Self a, Self b) {
    const Self quotient = divide_magnitudes(a.magnitude(), b.magnitude());
    return (a.high_ < 0) != (b.high_ < 0) ? -quotient : quotient;
  }
  friend constexpr Self operator%(Self a, Self b) { return a - a / b * b; }
  friend constexpr Self& operator+=(Self& a, Self b) { return a = a + b; }
  friend constexpr Self& operator/=(Self& a, Self b) { return a = a / b; }

  constexpr uint64_t high_bits() const { return static_cast<uint64_t>(high_); }

  // These take their 128 bits as unsigned.
  constexpr Self magnitude() const { return high_ < 0 ? -*this : *this; }
  constexpr Self shifted_down(int bits) const {
    if (bits >= 64) return {0, high_bits() >> (bits - 64)};
    return {high_bits() >> bits, low_ >> bits | high_bits() << 1 << (63 - bits)};
  }
  static constexpr Self divide_magnitudes(Self rest, Self divisor) {
    if (rest.high_ == 0 && divisor.high_ == 0) return rest.low_ / divisor.low_;
    Self quotient;
    for (int bit = 127; bit >= 0; --bit) {
      if ((rest.shifted_down(bit) - divisor).high_ < 0) continue;
      rest = rest - (divisor << bit);
      quotient += Self(1) << bit;
    }
    return quotient;
  }

  int64_t high_ = 0;  // first, so that the members compare in order
  uint64_t low_ = 0;
};

// Clang for MSVC has the type, but not the library functions that divide and convert it.
#if defined(__SIZEOF_INT128__) && !defined(_MSC_VER)
__extension__ using Int128 = __int128;
#else
using Int128 = TwoWordInteger;
#endif

}  // namespace swath::detail
