// What the corner detectors share: bands of rows score their pixels, and pick the local maxima.
#pragma once

#include <span>

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "base/memory.h"
#include "image/image.h"

namespace swath::image {

// A pixel's index in row-major order, with a score above it, so that they sort by score.
struct ScoredPixel {
  ScoredPixel(uint32_t score, int64_t index) : bits(uint64_t{score} << 32 | index) {}

  uint32_t score() const { return static_cast<uint32_t>(bits >> 32); }
  int32_t y(int64_t width) const {
    return static_cast<int32_t>(bits) / static_cast<int32_t>(width);
  }
  int32_t x(int64_t width) const {
    return static_cast<int32_t>(bits) % static_cast<int32_t>(width);
  }
  bool operator<(const ScoredPixel& other) const { return bits < other.bits; }

  uint64_t bits;
};

// The newest three rows of scores, in which to look for local maxima. Zeros lie all around the
// image.
class ScoreRows {
 public:
  static int64_t bytes_for(int64_t width, DType dtype);
  ScoreRows(Size image, DType dtype, std::byte* memory);

  template <class T>
  T* row(int64_t y) const {
    return reinterpret_cast<T*>(first_ + (y < 0 || y >= height_ ? 3 : y % 3) * pitch_);
  }
  // Room for one row's maxima.
  int32_t* columns() const { return reinterpret_cast<int32_t*>(first_ + 4 * pitch_); }

 private:
  std::byte* first_;
  int64_t height_, pitch_;
};

// Pixels that bands of rows have picked, in row-major order. It lives in working space.
class PickedPixels {
 public:
  // `pick(rows, scratch, to)` returns the end of what it wrote.
  using Pick = FunctionRef<ScoredPixel*(Interval rows, std::byte* scratch, ScoredPixel* to)>;
  PickedPixels(const Context& context, Size image, int64_t bands, int64_t scratch_bytes, Pick pick);

  std::span<ScoredPixel> all() const { return {memory_.data<ScoredPixel>(), count_}; }

 private:
  Scratch memory_;
  size_t count_ = 0;
};

}  // namespace swath::image
