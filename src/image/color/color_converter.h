// Converts rows from one pixel format to another, a chunk at a time so that the planes between the
// kernels stay in the first-level cache.
#pragma once

#include "base/arithmetic.h"
#include "image/color/frame.h"

namespace swath::image {

// Never allocates. HSV and Lab meet only RGB and its kin, and `dtype` is the target's.
class ColorConverter {
 public:
  static constexpr int64_t kChunkBytes = 1024;

  ColorConverter(const Context& context, PixelFormat source, PixelFormat target, DType dtype,
                 const ColorOptions& options);

  // For a target that is not YUV. `to` is where the first of the columns goes.
  void convert(const kernels::PlaneRuns& row, Interval columns, std::byte* to) const;

  // For a YUV target: two rows that share their chroma, or else one row twice.
  void encode(const kernels::PlaneRuns (&rows)[2], int64_t width,
              const kernels::MutablePlaneRuns (&to)[2]) const;

  std::string explain(const Context& context) const;
  const kernels::YuvGains& gains() const { return gains_; }

 private:
  using Run = std::byte[kChunkBytes];
  struct alignas(64) Chunk {
    Run rgba[4], yuv[3], chroma_pairs;
  };

  bool reorders() const { return source_ <= PixelFormat::kGray && target_ < PixelFormat::kGray; }
  void change_space(const std::byte* from, int64_t pixels, std::byte* to) const;
  void decode(const kernels::PlaneRuns& row, Interval columns, std::byte* to) const;
  kernels::PlaneRuns rgb_planes(const kernels::PlaneRuns& row, Interval columns, Chunk&) const;
  kernels::PlaneRuns yuv_planes(const kernels::PlaneRuns& row, Interval columns, Chunk&) const;

  PixelFormat source_, target_;
  DType dtype_;
  int64_t element_bytes_;
  kernels::ColorFamily::Function color_;
  kernels::ChannelsFamily::Function unpack_{}, pack_{};
  kernels::YuvDecodeFamily::Function decode_ = nullptr;
  kernels::ColorSpaceFamily::Function space_ = nullptr;
  kernels::Reordering reordering_{};
  kernels::YuvGains gains_;
  kernels::ColorMix mixes_[3];  // of Y or grey, U and V
};

}  // namespace swath::image
