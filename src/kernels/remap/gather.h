// Loads a vector's lanes from scattered places.
//
// Each lane is as wide as a whole row of a cell, so a bilinear pixel costs two loads. They are
// plain loads into lanes: NEON has no gather instruction, and that of x86 is no faster.
#pragma once

#include <cstddef>

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::remap {

template <class Word>
HWY_INLINE Word load_word(const std::byte* from) {
  Word word;
  std::memcpy(&word, from, sizeof word);
  return word;
}

// Lane `i` of 128-bit block `b` comes from `source + offsets[b * kBlockStep + i]`.
template <class D, int kBlockStep = 16 / sizeof(hn::TFromD<D>)>
HWY_INLINE hn::Vec<D> gather(D d, const std::byte* source, const int32_t* offsets) {
  using Word = hn::TFromD<D>;
  constexpr int kBlocks = kLanesOf<D> * sizeof(Word) / 16;
  if constexpr (kBlocks > 1) {
    using Half = hn::Half<D>;
    const auto lower = gather<Half, kBlockStep>(Half(), source, offsets);
    const auto upper = gather<Half, kBlockStep>(Half(), source, offsets + kBlocks / 2 * kBlockStep);
    return hn::Combine(d, upper, lower);
  } else {
    // Building the vector from its first lane takes one load and no shuffle.
    using Block [[gnu::vector_size(16)]] = Word;
    const Block first = {load_word<Word>(source + offsets[0])};
    auto block = from_builtin<hn::Vec<D>>(first);
    SWATH_UNROLL for (int i = 1; i < kLanesOf<D>; ++i) {
      block = hn::InsertLane(block, i, load_word<Word>(source + offsets[i]));
    }
    return block;
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
HWY_AFTER_NAMESPACE();
