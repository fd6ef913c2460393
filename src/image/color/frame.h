// Where the rows of each pixel format lie in memory.
#pragma once

#include <optional>

#include "kernels/color/color.h"
#include "ops/movement/copy.h"
#include "swath/color.h"

namespace swath::image {

// HSV and Lab, whose three channels are packed as RGB's are.
constexpr bool is_color_space(PixelFormat format) { return format >= PixelFormat::kHsv; }
constexpr bool is_yuv(PixelFormat format) {
  return format >= PixelFormat::kNv12 && !is_color_space(format);
}
constexpr bool is_422(PixelFormat format) {
  return format == PixelFormat::kYuyv || format == PixelFormat::kUyvy;
}
constexpr bool is_420(PixelFormat format) {
  return is_yuv(format) && !is_422(format) && format != PixelFormat::kI444;
}
constexpr bool has_three_planes(PixelFormat format) {
  return format == PixelFormat::kI420 || format == PixelFormat::kI444;
}
constexpr bool is_blue_first(PixelFormat format) {
  return format == PixelFormat::kBgr || format == PixelFormat::kBgra;
}

// The channel of a grey or RGB source that channel `c` of an RGB target copies.
constexpr int64_t source_channel(PixelFormat source, PixelFormat target, int64_t c) {
  if (source == PixelFormat::kGray) return 0;
  return c < 3 && is_blue_first(source) != is_blue_first(target) ? 2 - c : c;
}

// Of the first plane.
constexpr int64_t channels_of(PixelFormat format) {
  constexpr int8_t kChannels[] = {3, 3, 4, 4, 1, 1, 1, 1, 2, 2, 1, 1, 3, 3};
  return kChannels[static_cast<size_t>(format)];
}

// The type of a camera's frame, and the only one that YUV has.
constexpr DType sample_type(PixelFormat format) {
  return format == PixelFormat::kP010 ? DType::kUInt16 : DType::kUInt8;
}

// Refuses values that are not among the enums' own.
void require_color_options(std::string_view op, PixelFormat format, const ColorOptions& options);

// Refuses planes that do not make a frame of `format`, and returns its size in pixels.
Size check_frame(std::string_view op, PixelFormat format, const FrameInfo& frame);

// A frame as one array.
TensorInfo frame_array(std::string_view op, PixelFormat format, DType dtype, Size size);

// The rows of a checked frame that is not empty. A plane whose rows are not dense is copied first.
class FrameRows {
 public:
  FrameRows(const Context& context, PixelFormat format, const Frame& frame, Size size);

  // Where each plane's data for image row `y` starts.
  kernels::PlaneRuns operator[](int64_t y) const {
    const int64_t chroma = y >> chroma_shift_;
    return {origins_[0] + y * strides_[0], origins_[1] + chroma * strides_[1],
            origins_[2] + chroma * strides_[2]};
  }
  // Of the first plane, in bytes.
  int64_t row_stride() const { return strides_[0]; }

 private:
  std::optional<ops::DenseInput> copies_[3];
  const std::byte* origins_[3] = {};
  int64_t strides_[3] = {};
  int chroma_shift_;
};

}  // namespace swath::image
