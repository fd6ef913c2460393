#include "image/features/picked_pixels.h"

#include <cstring>

#include "cpu/parallel.h"
#include "kernels/features/features.h"

namespace swath::image {
namespace {

int64_t score_pitch(int64_t width, DType dtype) {
  return (round_up(width, kernels::kFeatureBlock) + 2 * kernels::kFeatureBlock) * size_of(dtype);
}

}  // namespace

int64_t ScoreRows::bytes_for(int64_t width, DType dtype) {
  return kCacheLine + 4 * score_pitch(width, dtype) +
         round_up(width * size_of(DType::kInt32), kCacheLine);
}

ScoreRows::ScoreRows(Size image, DType dtype, std::byte* memory)
    : first_(memory + kCacheLine), height_(image.height), pitch_(score_pitch(image.width, dtype)) {
  std::memset(memory, 0, kCacheLine + 4 * pitch_);
}

// Each band has room for all of its pixels, and touches only what it fills.
PickedPixels::PickedPixels(const Context& context, Size image, int64_t bands, int64_t scratch_bytes,
                           Pick pick)
    : memory_(image.height * image.width * static_cast<int64_t>(sizeof(ScoredPixel))) {
  const Scratch ends(bands * static_cast<int64_t>(sizeof(void*)));
  const auto start_of = [&](int64_t band) {
    return memory_.data<ScoredPixel>() + even_part(image.height, bands, band).begin * image.width;
  };
  parallel_for(context, bands, {scratch_bytes}, [&](int64_t band, std::byte* scratch) {
    ends.data<ScoredPixel*>()[band] =
        pick(even_part(image.height, bands, band), scratch, start_of(band));
  });
  for (int64_t band = 0; band < bands; ++band) {
    const size_t count = ends.data<ScoredPixel*>()[band] - start_of(band);
    std::memmove(memory_.data<ScoredPixel>() + count_, start_of(band), count * sizeof(ScoredPixel));
    count_ += count;
  }
}

}  // namespace swath::image
