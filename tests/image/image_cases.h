// What the random cases of the filters and the pixel operators share.
#pragma once

#include <map>

#include "support/tables.h"

namespace swath::test {

// Of at most about `elements` samples, in rows that are shorter or longer than the kernels' blocks.
inline Shape draw_image_shape(Case& c, int64_t elements) {
  const int64_t channels = c.pick({1, 1, 1, 2, 3, 3, 4, 5});
  const int64_t width = c.chance(0.5) ? c.between(1, 40) : c.between(200, 600) / channels;
  const int64_t height =
      c.size(1, std::max<int64_t>(elements / std::max<int64_t>(width * channels, 100), 2));
  return channels == 1 && c.chance(0.7) ? Shape{height, width} : Shape{height, width, channels};
}

// Noise over the whole of an integer type, or of both signs in float32.
inline Tensor draw_image(Case& c, DType dtype, const Shape& shape) {
  const double reach = dtype == DType::kFloat32 ? 300 : 65535;
  return c.tensor({dtype, shape}, -reach, reach);
}

// Compares each case's result with what the first tier made of it.
class TierAgreement {
 public:
  testing::AssertionResult holds_for(const Case& c, const TensorView& result) {
    return same_bits(result, first_.try_emplace(c.seed, Tensor::copy_of(result)).first->second);
  }

 private:
  std::map<int, Tensor> first_;
};

}  // namespace swath::test
