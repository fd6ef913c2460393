#include "reference/color.h"

#include <algorithm>
#include <cmath>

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
    case kHsv:
    case kLab:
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
    case kP010:
      return {i, area + 2 * block, area + 2 * block + 1, -1};
    case kNv21:
      return {i, area + 2 * block + 1, area + 2 * block, -1};
    case kI420:
      return {i, area + block, area + area / 4 + block, -1};
    case kI444:
      return {i, area + i, 2 * area + i, -1};
    case kUyvy:
      return {2 * i + 1, i / 2 * 4, i / 2 * 4 + 2, -1};
    case kYuyv:
      break;
  }
  return {2 * i, i / 2 * 4 + 1, i / 2 * 4 + 3, -1};
}

Shape shape_of(PixelFormat format, Size size) {
  if (format == kGray) return {size.height, size.width};
  if (format == kYuyv || format == kUyvy) return {size.height, size.width, 2};
  if (format >= kHsv) return {size.height, size.width, 3};
  if (format == kI444) return {size.height * 3, size.width};
  if (format >= kNv12) return {size.height * 3 / 2, size.width};
  return {size.height, size.width, format >= kRgba ? 4 : 3};
}

using Color = std::array<double, 3>;

Color hsv_of(const Color& rgb) {
  const auto [least, most] = std::ranges::minmax(rgb);
  if (least == most) return {0, 0, most};
  const auto top = std::ranges::max_element(rgb) - rgb.begin();
  const double lean = (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / (most - least);
  return {120 * static_cast<double>(top) + 60 * lean, (most - least) / most, most};
}

Color rgb_of_hsv(const Color& hsv) {
  const auto channel = [&](double start) {
    const double k = std::fmod(start + hsv[0] / 60, 6);
    return hsv[2] * (1 - hsv[1] * std::clamp(std::min(k, 4 - k), 0.0, 1.0));
  };
  return {channel(5), channel(3), channel(1)};
}

// X, Y and Z of linear red, green and blue. Each row adds up to white's.
constexpr Color kPrimaries[] = {
    {0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}};

double dot(const Color& a, const Color& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Color lab_of(Color rgb) {
  for (double& x : rgb) x = x > 0.04045 ? std::pow((x + 0.055) / 1.055, 2.4) : x / 12.92;
  Color f;
  for (int i = 0; i < 3; ++i) {
    const double share = dot(kPrimaries[i], rgb) / dot(kPrimaries[i], {1, 1, 1});
    f[i] = share > 216.0 / 24389 ? std::cbrt(share) : (24389.0 / 27 * share + 16) / 116;
  }
  return {116 * f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])};
}

Color rgb_of_lab(const Color& lab) {
  const double y = (lab[0] + 16) / 116;
  Color xyz{y + lab[1] / 500, y, y - lab[2] / 200}, rgb{};
  for (int i = 0; i < 3; ++i) {
    xyz[i] = xyz[i] > 6.0 / 29 ? std::pow(xyz[i], 3) : (116 * xyz[i] - 16) * 27 / 24389;
    xyz[i] *= dot(kPrimaries[i], {1, 1, 1});
  }
  // Gauss and Seidel's iteration solves for the three.
  for (int step = 0, i = 0; step < 120; i = ++step % 3) {
    rgb[i] += (xyz[i] - dot(kPrimaries[i], rgb)) / kPrimaries[i][i];
  }
  for (double& x : rgb) {
    x = std::clamp(x, 0.0, 1.0);
    x = x > 0.0031308 ? 1.055 * std::pow(x, 1 / 2.4) - 0.055 : 12.92 * x;
  }
  return rgb;
}

}  // namespace

Expected convert_color_space(const TensorView& image, PixelFormat source, PixelFormat target) {
  const Array in(image);
  const Size size{in.shape[0], in.shape[1]};
  const bool bytes = image.dtype() == DType::kUInt8;
  // A channel is stored as `value * gain + offset`.
  const auto stored = [&](PixelFormat format, int c) -> std::pair<double, double> {
    if (!bytes) return {1, 0};
    if (format == kLab) return c == 0 ? std::pair(2.55, 0.0) : std::pair(1.0, 128.0);
    return {format == kHsv && c == 0 ? 0.5 : 255, 0};
  };
  // The curves are fitted, and 8-bit HSV divides with 12 fraction bits.
  const Color errors = target == kLab   ? Color{1e-3, 6e-3, 3e-3}
                       : source == kLab ? Color{1e-4, 1e-4, 1e-4}
                       : target != kHsv ? Color{2e-6, 2e-6, 2e-6}
                       : bytes          ? Color{0.32, 1.3e-4, 0}
                                        : Color{1e-4, 2e-7, 0};
  Expected out{Array(shape_of(target, size), bytes ? 255 : 1)};
  for (int64_t i = 0; i < size.height * size.width; ++i) {
    const auto from = places(source, size, 0, i), to = places(target, size, 0, i);
    Color color;
    for (int c = 0; c < 3; ++c) {
      color[c] = (in.values[from[c]] - stored(source, c).second) / stored(source, c).first;
    }
    if (source >= kHsv) color = source == kHsv ? rgb_of_hsv(color) : rgb_of_lab(color);
    if (target >= kHsv) color = target == kHsv ? hsv_of(color) : lab_of(color);
    for (int c = 0; c < 3; ++c) {
      const auto [gain, offset] = stored(target, c);
      out.value.values[to[c]] = color[c] * gain + offset;
      out.tolerance.values[to[c]] = errors[c] * gain + (bytes ? 0.5 : 0);
    }
  }
  return out;
}

Expected convert_color(const TensorView& frame, PixelFormat source, PixelFormat target,
                       const ColorOptions& options) {
  Array in(frame);
  // As 8-bit levels with a fraction, whose full range ends at 1023 / 4.
  for (double& value : in.values) value /= source == kP010 ? 256 : 1;
  const double full = source == kP010 ? 1023.0 / 4 / 255 : 1;
  const Size size{in.shape[0] * 2 / shape_of(source, {2, 2})[0], in.shape[1]};
  const double kr = std::array{0.299, 0.2126, 0.2627}[static_cast<int>(options.matrix)];
  const double kb = std::array{0.114, 0.0722, 0.0593}[static_cast<int>(options.matrix)];
  const bool limited = options.range == ColorRange::kLimited;
  const double black = limited ? 16 : 0;
  const double luma_scale = limited ? 219.0 / 255 : full;
  const double chroma_scale = limited ? 224.0 / 255 : full;
  const DType dtype = source == kP010 ? DType::kUInt8 : frame.dtype();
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
      const double share = target == kI444 ? 1 : target == kYuyv || target == kUyvy ? 0.5 : 0.25;
      out.values[to[0]] = black + luma * luma_scale;
      out.values[to[1]] += share * (128 + chroma_scale * (b - luma) / (2 * (1 - kb)));
      out.values[to[2]] += share * (128 + chroma_scale * (r - luma) / (2 * (1 - kr)));
      tolerance.values[to[0]] = rounding;
      // The mean of a block is rounded too.
      const bool mixes_means = source < kNv12 && target != kI444;
      tolerance.values[to[1]] = tolerance.values[to[2]] = rounding + (mixes_means ? 0.45 : 0);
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
