// Random quantized operands.
#pragma once

#include <map>

#include "support/cases.h"
#include "swath/quantization.h"

namespace swath::test {

inline TensorInfo u8(const Shape& shape) { return {DType::kUInt8, shape}; }

inline DType any_byte_type(Random& random) { return random.pick({DType::kUInt8, DType::kInt8}); }

inline Tensor any_levels(Random& random, DType dtype, const Shape& shape) {
  return random.sometimes_scattered(random.tensor({dtype, shape}, -128, 255));
}

// The scale is near `scale`, and sometimes negative.
inline Quantization any_quantization(Random& random, DType dtype, double scale) {
  const double sign = random.chance(0.1) ? -1 : 1;
  return {static_cast<float>(sign * scale * random.real(0.5, 2)),
          static_cast<int32_t>(random.between(0, 255) - (dtype == DType::kInt8 ? 128 : 0))};
}

// Holds every tier to the bits that the first one gave for the same case.
class AcrossTiers {
 public:
  bool is_first(const Case& c) const { return !first_.contains(c.seed); }
  testing::AssertionResult agree(const Case& c, const Tensor& result) {
    return same_bits(first_.try_emplace(c.seed, result).first->second, result);
  }

 private:
  std::map<int, Tensor> first_;
};

}  // namespace swath::test
