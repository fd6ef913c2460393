#include "reference/color.h"

#include <algorithm>

namespace swath::reference {
namespace {

using enum PixelFormat;

// Where a pixel's four channels, or its Y, U and V, are among a dense frame's values. -1 is absent.
std::array<int64_t, 4> places(PixelFormat format, Size size, int64_t y, int64_t x) {
  const int64_t i = y * size.width + x;
  const int64_t area = size.height * size.width;
  const int64_t block = y / 2 * (size.width / 2) + x / 2;
  switch (format) {
    case kRgb:
      return {3 * i, 3 * i + 1, 3 * i + 2, -1};
    case kBgr:
      return {3 * i + 2, 3 * i + 1, 3 * i, -1};
    case kRgba:
      return {4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3};
    case kBgra:
      return {4 * i + 2, 4 * i + 1, 4 * i, 4 * i + 3};
    case kGray:
      return {i, i, i, -1};
    case kNv12:
      return {i, area + 2 * block, area + 2 * block + 1, -1};
    case kNv21:
      return {i, area + 2 * block + 1, area + 2 * block, -1};
    case kI420:
      return {i, area + block, area + area / 4 + block, -1};
    case kYuyv:
      break;
  }
  return {2 * i, i / 2 * 4 + 1, i / 2 * 4 + 3, -1};
}

Shape shape_of(PixelFormat format, Size size) {
  if (format == kGray) return {size.height, size.width};
  if (format == kYuyv) return {size.height, size.width, 2};
  if (format >= kNv12) return {size.height * 3 / 2, size.width};
  return {size.height, size.width, format >= kRgba ? 4 : 3};
}

}  // namespace

Expected convert_color(const TensorView& frame, PixelFormat source, PixelFormat target,
                       const ColorOptions& options) {
  const Array in(frame);
  const bool three_halves = source >= kNv12 && source != kYuyv;
  const Size size{three_halves ? in.shape[0] / 3 * 2 : in.shape[0], in.shape[1]};
  const double kr = options.matrix == ColorMatrix::kBt601 ? 0.299 : 0.2126;
  const double kb = options.matrix == ColorMatrix::kBt601 ? 0.114 : 0.0722;
  const bool limited = options.range == ColorRange::kLimited;
  const double black = limited ? 16 : 0;
  const double luma_scale = limited ? 219.0 / 255 : 1;
  const double chroma_scale = limited ? 224.0 / 255 : 1;
  const DType dtype = frame.dtype();
  const double white = dtype == DType::kUInt8 ? 255 : dtype == DType::kUInt16 ? 65535 : 1;

  Array out(shape_of(target, size));
  Array tolerance(out.shape);
  // 8-bit sums carry 6 or 7 fraction bits; the others are float32.
  const double rounding =
      dtype == DType::kUInt8 ? 0.54 : white * 8 * kFloatEpsilon + (white > 1) / 2.0;
  for (int64_t i = 0; i < size.height * size.width; ++i) {
    const auto from = places(source, size, i / size.width, i % size.width);
    const auto to = places(target, size, i / size.width, i % size.width);
    double r = in.values[from[0]], g = in.values[from[1]], b = in.values[from[2]];
    double luma = kr * r + (1 - kr - kb) * g + kb * b;
    if (source >= kNv12) {
      luma = (in.values[from[0]] - black) / luma_scale;
      r = luma + 2 * (1 - kr) * (in.values[from[2]] - 128) / chroma_scale;
      b = luma + 2 * (1 - kb) * (in.values[from[1]] - 128) / chroma_scale;
      g = (luma - kr * r - kb * b) / (1 - kr - kb);
    }
    if (target >= kNv12) {
      const double share = (target == kYuyv ? 0.5 : 0.25);
      out.values[to[0]] = black + luma * luma_scale;
      out.values[to[1]] += share * (128 + chroma_scale * (b - luma) / (2 * (1 - kb)));
      out.values[to[2]] += share * (128 + chroma_scale * (r - luma) / (2 * (1 - kr)));
      tolerance.values[to[0]] = rounding;
      // The mean of a block is rounded too.
      tolerance.values[to[1]] = tolerance.values[to[2]] = rounding + 0.45;
      continue;
    }
    const double values[] = {target == kGray ? luma : r, g, b,
                             from[3] < 0 ? white : in.values[from[3]]};
    for (int c = 0; c < (target == kGray ? 1 : to[3] < 0 ? 3 : 4); ++c) {
      out.values[to[c]] = values[c];
      tolerance.values[to[c]] = source >= kNv12 || target == kGray ? rounding : 0;
    }
  }
  for (double& value : out.values) value = std::clamp(value, 0.0, white);
  return {out, tolerance};
}

}  // namespace swath::reference
