#include "image/color/color_converter.h"

#include <bit>
#include <cstring>
#include <numeric>

namespace swath::image {
namespace {

using namespace kernels;
using enum PixelFormat;

bool is_blue_first(PixelFormat format) { return format == kBgr || format == kBgra; }

// For packed formats, and a target that is not grey.
Reordering reordering_of(PixelFormat source, PixelFormat target, DType dtype) {
  const int64_t element = size_of(dtype);
  Reordering how{{}, {}, 0, channels_of(source) * element, channels_of(target) * element};
  how.pixels = Reordering::kBytes / std::max(how.from_pixel_bytes, how.to_pixel_bytes);
  std::memset(how.order, Reordering::kZero, sizeof how.order);
  const auto opaque = dtype == DType::kFloat32 ? std::bit_cast<uint32_t>(1.0F) : ~uint32_t{0};
  const bool swaps = is_blue_first(source) != is_blue_first(target);
  for (int64_t pixel = 0, at = 0; pixel < how.pixels; ++pixel) {
    for (int64_t c = 0; c < channels_of(target); ++c, at += element) {
      if (c == 3 && channels_of(source) < 4) {
        std::memcpy(how.opaque + at, &opaque, element);
        continue;
      }
      const int64_t from = source == kGray ? 0 : swaps && c < 3 ? 2 - c : c;
      std::iota(how.order + at, how.order + at + element,
                static_cast<uint8_t>(pixel * how.from_pixel_bytes + from * element));
    }
  }
  return how;
}

YuvDecodeFamily::Problem decoding(PixelFormat source, PixelFormat target) {
  return {source == kYuyv ? 1 : source == kI420 ? 3 : 2, channels_of(target)};
}

}  // namespace

ColorConverter::ColorConverter(const Context& context, PixelFormat source, PixelFormat target,
                               DType dtype, const ColorOptions& options)
    : source_(source),
      target_(target),
      dtype_(dtype),
      element_bytes_(size_of(dtype)),
      color_(select<ColorFamily>(context, dtype).function()) {
  const auto channels_kernel = [&](PixelFormat format) {
    const int64_t channels = is_yuv(format) ? 2 : channels_of(format);
    return select<ChannelsFamily>(context, {element_bytes_, channels}).function();
  };
  if (reorders()) {
    reordering_ = reordering_of(source, target, dtype);
  } else if (is_yuv(source) && target != kGray) {
    decode_ = select<YuvDecodeFamily>(context, decoding(source, target)).function();
  } else {
    if (source != kGray) unpack_ = channels_kernel(source);
    if (target != kGray) pack_ = channels_kernel(target);
  }

  const bool bt601 = options.matrix == ColorMatrix::kBt601;
  const float red = bt601 ? 0.299F : 0.2126F;
  const float blue = bt601 ? 0.114F : 0.0722F;
  const float green = 1 - red - blue;
  const bool limited = options.range == ColorRange::kLimited && (is_yuv(source) || is_yuv(target));
  const float black = limited ? 16 : 0;
  const float y = limited ? 219.0F / 255 : 1;
  const float u = (limited ? 112.0F / 255 : 0.5F) / (1 - blue);  // times B - Y
  const float v = (limited ? 112.0F / 255 : 0.5F) / (1 - red);   // times R - Y
  gains_ = {black, 1 / y, {{0, 1 / v}, {-blue / green / u, -red / green / v}, {1 / u, 0}}};
  if (is_blue_first(target)) std::swap(gains_.chroma[0], gains_.chroma[2]);
  if (source == kNv21) {
    for (auto& [first, second] : gains_.chroma) std::swap(first, second);
  }
  blue_chroma_ = {{-red * u, -green * u, (1 - blue) * u}, 128};
  red_chroma_ = {{(1 - red) * v, -green * v, -blue * v}, 128};
  // Grey from YUV is Y alone, with its gain in thirds because a weight must be below one.
  luma_ = is_yuv(source) ? ColorMix{{1 / y / 3, 1 / y / 3, 1 / y / 3}, -black / y}
                         : ColorMix{{red * y, green * y, blue * y}, black};
}

void ColorConverter::decode(const PlaneRuns& row, Interval columns, std::byte* to) const {
  const auto pair_at = [&](int64_t x) -> PlaneRuns {
    if (source_ == kYuyv) return {row[0] + 2 * x};
    if (source_ == kI420) return {row[0] + x, row[1] + x / 2, row[2] + x / 2};
    return {row[0] + x, row[1] + x};
  };
  if (columns.begin % 2 != 0 && columns.size() > 0) {
    const int64_t channels = channels_of(target_);
    std::byte pair[2 * kMaxPackedChannels];
    decode_(pair_at(columns.begin - 1), pair, 2, gains_);
    to = std::copy_n(pair + channels, channels, to);
    ++columns.begin;
  }
  if (columns.size() > 0) decode_(pair_at(columns.begin), to, columns.size(), gains_);
}

// Grey, and the luma of YUV, stand for all three.
PlaneRuns ColorConverter::rgb_planes(const PlaneRuns& row, Interval columns, Chunk& chunk) const {
  const std::byte* first = row[0] + columns.begin * channels_of(source_) * element_bytes_;
  if (channels_of(source_) == 1) return {first, first, first};
  MutablePlaneRuns own{chunk.rgba[0], chunk.rgba[1], chunk.rgba[2], chunk.rgba[3]};
  unpack_.split(first, own, columns.size());
  if (source_ == kYuyv) return {own[0], own[0], own[0]};
  if (is_blue_first(source_)) std::swap(own[0], own[2]);
  return {own[0], own[1], own[2]};
}

void ColorConverter::convert(const PlaneRuns& row, Interval columns, std::byte* to) const {
  const int64_t pixel_bytes = channels_of(target_) * element_bytes_;
  if (source_ == target_) {
    std::memcpy(to, row[0] + columns.begin * pixel_bytes, columns.size() * pixel_bytes);
    return;
  }
  if (reorders()) {
    return color_.reorder(row[0] + columns.begin * reordering_.from_pixel_bytes, to, columns.size(),
                          reordering_);
  }
  if (decode_ != nullptr) return decode(row, columns, to);
  Chunk chunk;
  const int64_t step = kChunkBytes / element_bytes_;
  for (int64_t x = columns.begin; x < columns.end; x += step) {
    const Interval part{x, std::min(x + step, columns.end)};
    color_.mix(rgb_planes(row, part, chunk), to + (x - columns.begin) * pixel_bytes, part.size(),
               luma_);
  }
}

void ColorConverter::encode(const PlaneRuns (&rows)[2], int64_t width,
                            const MutablePlaneRuns (&to)[2]) const {
  Chunk chunks[2];
  Chunk& spare = chunks[0];
  const bool packed = target_ == kYuyv;
  for (int64_t x = 0; x < width; x += kChunkBytes) {
    const Interval part{x, std::min(x + kChunkBytes, width)};
    const int64_t pairs = part.size() / 2;
    const PlaneRuns upper = rgb_planes(rows[0], part, chunks[0]);
    const PlaneRuns lower = packed ? upper : rgb_planes(rows[1], part, chunks[1]);
    color_.mix(upper, packed ? spare.yuv[0] : to[0][0] + x, part.size(), luma_);
    if (!packed) color_.mix(lower, to[1][0] + x, part.size(), luma_);

    auto& mean = chunks[1].yuv;
    for (int c = 0; c < 3; ++c) color_.halve(upper[c], lower[c], mean[c], pairs);
    const bool planar = target_ == kI420;
    std::byte* u = planar ? to[0][1] + x / 2 : spare.yuv[1];
    std::byte* v = planar ? to[0][2] + x / 2 : spare.yuv[2];
    color_.mix({mean[0], mean[1], mean[2]}, u, pairs, blue_chroma_);
    color_.mix({mean[0], mean[1], mean[2]}, v, pairs, red_chroma_);
    if (planar) continue;

    if (target_ == kNv21) std::swap(u, v);
    pack_.merge({u, v}, packed ? spare.chroma_pairs : to[0][1] + x, pairs);
    if (packed) pack_.merge({spare.yuv[0], spare.chroma_pairs}, to[0][0] + 2 * x, part.size());
  }
}

std::string ColorConverter::explain(const Context& context) const {
  if (decode_ == nullptr) return kernels::explain<ColorFamily>(context, dtype_);
  return kernels::explain<YuvDecodeFamily>(context, decoding(source_, target_));
}

}  // namespace swath::image
