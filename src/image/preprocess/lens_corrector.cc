#include "image/preprocess/lens_corrector.h"

#include <cstring>

namespace swath::image {
namespace {

constexpr float kOutside = -2;

Tensor gathered(const Tensor& map, std::span<const int32_t> rows,
                std::span<const int32_t> columns) {
  Tensor part(TensorInfo{DType::kFloat32, {std::ssize(rows), std::ssize(columns)}});
  float* to = part.data<float>();
  for (const int32_t row : rows) {
    const float* from = map.data<float>() + row * map.shape()[1];
    for (const int32_t column : columns) *to++ = from[column];
  }
  return part;
}

bool touches(float coordinate, int64_t length) {
  return coordinate > -1 && coordinate < static_cast<float>(length);
}

// Adds the two pixels that are blended at a coordinate that touches the frame.
void widen(Interval& pixels, float coordinate) {
  const auto first = static_cast<int64_t>(coordinate);
  pixels = pixels.size() > 0
               ? Interval{std::min(pixels.begin, first), std::max(pixels.end, first + 2)}
               : Interval{first, first + 2};
}

}  // namespace

LensCorrector::LensCorrector(const Context& context, const PreprocessOptions& options,
                             std::span<const int32_t> rows, std::span<const int32_t> columns)
    : frame_size_{options.maps->x.shape()[0], options.maps->x.shape()[1]},
      channels_(channels_of(is_yuv(options.source) ? options.target : options.source)) {
  const Maps maps{gathered(options.maps->x, rows, columns),
                  gathered(options.maps->y, rows, columns)};
  Size source = frame_size_;
  if (is_yuv(options.source)) {
    converter_.emplace(context, options.source, options.target, DType::kUInt8, options.color);
    wrap_into_ring(maps);
    source.height = ring_rows_ + 1;
  }
  remap_.emplace(context, maps.x, maps.y, source);
}

// Sizes the ring, and rewrites `maps.y` to point into it.
void LensCorrector::wrap_into_ring(const Maps& maps) {
  const int64_t width = maps.x.shape()[1];
  const float* const x = maps.x.data<float>();
  const std::span<float> y(maps.y.data<float>(), maps.y.elements());
  rows_read_.resize(maps.x.shape()[0]);
  int64_t i = 0;
  for (Interval& read : rows_read_) {
    for (const int64_t end = i + width; i < end; ++i) {
      if (touches(x[i], frame_size_.width) && touches(y[i], frame_size_.height)) {
        widen(columns_read_, x[i]);
        widen(read, y[i]);
      } else {
        y[i] = kOutside;
      }
    }
    ring_rows_ = std::max(ring_rows_, read.size());
  }
  columns_read_.end = std::min(columns_read_.end, frame_size_.width);
  // Taking whole turns away is exact. What is negative stays so, and fades into remap's border.
  for (float& at : y) {
    if (at > 0) at -= static_cast<float>(static_cast<int64_t>(at) / ring_rows_ * ring_rows_);
  }
}

LensCorrector::Rows::Rows(const LensCorrector& lens, const FrameRows& frame)
    : lens_(lens),
      frame_(frame),
      ring_(lens.converter_ ? (lens.ring_rows_ + 1) * lens.frame_size_.width * lens.channels_ : 0),
      remap_(*lens.remap_, [&] {
        const auto [height, width] = lens.remap_->source_size();
        const TensorInfo info{DType::kUInt8, {height, width, lens.channels_}};
        if (lens.converter_) return TensorView(ring_.data(), info);
        return TensorView(frame[0][0], info, {frame.row_stride(), lens.channels_, 1});
      }()) {}

void LensCorrector::Rows::write(int64_t row, Interval columns, std::byte* to) {
  if (lens_.converter_) {
    const Interval read = lens_.rows_read_[row];
    for (int64_t y = read.begin; y < read.end; ++y) {
      if (y < in_ring_.begin || y >= in_ring_.end) convert(y);
    }
    in_ring_ = read;
  }
  remap_.run(row, columns, to);
}

void LensCorrector::Rows::convert(int64_t frame_row) {
  const int64_t stride = lens_.frame_size_.width * lens_.channels_;
  const int64_t bytes = lens_.columns_read_.size() * lens_.channels_;
  const int64_t ring_row = frame_row % lens_.ring_rows_;
  std::byte* const to =
      ring_.data() + ring_row * stride + lens_.columns_read_.begin * lens_.channels_;
  if (frame_row < lens_.frame_size_.height) {
    lens_.converter_->convert(frame_[frame_row], lens_.columns_read_, to);
  } else {
    std::memset(to, 0, bytes);
  }
  if (ring_row == 0) std::memcpy(to + lens_.ring_rows_ * stride, to, bytes);
}

}  // namespace swath::image
