// The first step of a `Preprocess` that has lens maps: rows of the corrected frame, made on demand.
//
// YUV is converted before it is remapped, because blending first would move colours that have to be
// clipped. The converted rows live in a ring that is as tall as the maps bend one row.
#pragma once

#include <span>
#include <vector>

#include "image/color/color_converter.h"
#include "image/geometry/remap_rows.h"
#include "swath/preprocess.h"

namespace swath::image {

class LensCorrector {
 public:
  // Makes only the `rows` and `columns` listed, and numbers them by their place in those lists.
  // `options.maps` are dense float32.
  LensCorrector(const Context& context, const PreprocessOptions& options,
                std::span<const int32_t> rows, std::span<const int32_t> columns);

  // One thread's use of one frame.
  class Rows {
   public:
    Rows(const LensCorrector& lens, const FrameRows& frame);

    // Packed pixels keep their format, and YUV ones take the options' target format.
    void write(int64_t row, Interval columns, std::byte* to);

   private:
    void convert(int64_t frame_row);

    const LensCorrector& lens_;
    const FrameRows& frame_;
    Scratch ring_;
    Interval in_ring_;
    RemapRows remap_;
  };

 private:
  void wrap_into_ring(const Maps& maps);

  Size frame_size_;
  int64_t channels_;
  std::optional<Remap> remap_;

  // The rest is for YUV. Frame row `y` is ring row `y % ring_rows_`, and a copy of the ring's first
  // row follows its last.
  std::optional<ColorConverter> converter_;
  int64_t ring_rows_ = 1;
  std::vector<Interval> rows_read_;  // of the frame, by each corrected row
  Interval columns_read_;
};

}  // namespace swath::image
