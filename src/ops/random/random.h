// Random tensors. An element follows from the key and its row-major index alone, so neither the
// number of threads nor the strides change it. These numbers are not fit for cryptography.
#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// Number `index` of the SplitMix64 sequence that starts at `key`.
constexpr uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// These two fill a tensor of floats.
void draw_uniform(const Context& context, uint64_t key, double low, double high,
                  const MutableView& y);
void draw_normal(const Context& context, uint64_t key, double mean, double deviation,
                 const MutableView& y);

// 1 with each element's chance, and otherwise 0.
void draw_bernoulli(const Context& context, uint64_t key, const TensorView& chances,
                    const MutableView& y);

// Fills each row of `y` with classes, whose unscaled log-probabilities are that row of `logits`.
// A class whose logit is not finite is never drawn.
void draw_classes(const Context& context, uint64_t key, const TensorView& logits,
                  const MutableView& y);

}  // namespace swath::ops
