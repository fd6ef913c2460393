#include "image/color/color_converter.h"

#include <bit>
#include <cstring>
#include <numeric>

#include "cpu/float_mode.h"

namespace swath::image {
namespace {

using namespace kernels;
using enum PixelFormat;

// Four bytes of full alpha.
uint32_t opaque_bits(DType dtype) {
  return dtype == DType::kFloat32 ? std::bit_cast<uint32_t>(1.0F) : ~uint32_t{0};
}

// For packed formats, and a target that is not grey.
Reordering reordering_of(PixelFormat source, PixelFormat target, DType dtype) {
  const int64_t element = size_of(dtype);
  Reordering how{{}, {}, 0, channels_of(source) * element, channels_of(target) * element};
  how.pixels = Reordering::kBytes / std::max(how.from_pixel_bytes, how.to_pixel_bytes);
  std::memset(how.order, Reordering::kZero, sizeof how.order);
  const uint32_t opaque = opaque_bits(dtype);
  for (int64_t pixel = 0, at = 0; pixel < how.pixels; ++pixel) {
    for (int64_t c = 0; c < channels_of(target); ++c, at += element) {
      if (c == 3 && channels_of(source) < 4) {
        std::memcpy(how.opaque + at, &opaque, element);
        continue;
      }
      const int64_t from = source_channel(source, target, c);
      std::iota(how.order + at, how.order + at + element,
                static_cast<uint8_t>(pixel * how.from_pixel_bytes + from * element));
    }
  }
  return how;
}

YuvDecodeFamily::Problem decoding(PixelFormat source, PixelFormat target) {
  // In the order of the formats, from NV12 on.
  constexpr YuvLayout kLayouts[] = {
      YuvLayout::kSemiPlanar, YuvLayout::kSemiPlanar, YuvLayout::kPlanar,      YuvLayout::kYuyv,
      YuvLayout::kUyvy,       YuvLayout::kPlanar444,  YuvLayout::kSemiPlanar16};
  return {kLayouts[static_cast<int>(source) - static_cast<int>(kNv12)], channels_of(target)};
}

ColorSpaceOp change_of(PixelFormat source, PixelFormat target) {
  if (source == kHsv) return ColorSpaceOp::kHsvToRgb;
  if (source == kLab) return ColorSpaceOp::kLabToRgb;
  return target == kHsv ? ColorSpaceOp::kRgbToHsv : ColorSpaceOp::kRgbToLab;
}

}  // namespace

ColorConverter::ColorConverter(const Context& context, PixelFormat source, PixelFormat target,
                               DType dtype, const ColorOptions& options)
    : source_(source),
      target_(target),
      dtype_(dtype),
      element_bytes_(size_of(dtype)),
      color_(select<ColorFamily>(context, dtype).function()) {
  const FloatMode mode(Denormals::kKeep);
  const auto channels_kernel = [&](PixelFormat format) {
    const int64_t channels = is_yuv(format) ? 2 : channels_of(format);
    return select<ChannelsFamily>(context, {element_bytes_, channels}).function();
  };
  if (reorders()) {
    reordering_ = reordering_of(source, target, dtype);
  } else if (source == kP010 || (is_yuv(source) && target < kGray)) {
    decode_ = select<YuvDecodeFamily>(context, decoding(source, target)).function();
  } else {
    if (source != kGray) unpack_ = channels_kernel(source);
    if (target != kGray) pack_ = channels_kernel(target);
  }
  if (is_color_space(source) != is_color_space(target)) {
    space_ = select<ColorSpaceFamily>(context, {change_of(source, target), dtype}).function();
  }

  constexpr std::pair<float, float> kRedAndBlue[] = {
      {0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}};
  const auto [red, blue] = kRedAndBlue[static_cast<size_t>(options.matrix)];
  const float green = 1 - red - blue;
  const bool limited = options.range == ColorRange::kLimited && (is_yuv(source) || is_yuv(target));
  const float black = limited ? 16 : 0;
  // Ten bits count as quarters of a level, and so their full range goes a little past 255.
  const float full = source == kP010 ? 1023.0F / 1020 : 1;
  const float y = limited ? 219.0F / 255 : full;
  const float u = (limited ? 112.0F / 255 : full / 2) / (1 - blue);  // times B - Y
  const float v = (limited ? 112.0F / 255 : full / 2) / (1 - red);   // times R - Y
  gains_ =
      YuvGains::of(black, 1 / y, {{0, 1 / v}, {-blue / green / u, -red / green / v}, {1 / u, 0}});
  if (is_blue_first(target)) std::swap(gains_.chroma[0], gains_.chroma[2]);
  if (source == kNv21) {
    for (auto& [first, second] : gains_.chroma) std::swap(first, second);
  }
  mixes_[1] = {{-red * u, -green * u, (1 - blue) * u}, 128};
  mixes_[2] = {{(1 - red) * v, -green * v, -blue * v}, 128};
  // Grey from YUV is Y alone, with its gain in thirds because a weight must be below one.
  mixes_[0] = is_yuv(source) ? ColorMix{{1 / y / 3, 1 / y / 3, 1 / y / 3}, -black / y}
                             : ColorMix{{red * y, green * y, blue * y}, black};
}

void ColorConverter::decode(const PlaneRuns& row, Interval columns, std::byte* to) const {
  const auto bytes = bytes_per_pair(decoding(source_, target_).layout);
  const auto pair_at = [&](int64_t x) -> PlaneRuns {
    return {row[0] + x / 2 * bytes[0], row[1] + x / 2 * bytes[1], row[2] + x / 2 * bytes[2]};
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
  if (source_ == kUyvy) return {own[1], own[1], own[1]};
  if (is_blue_first(source_)) std::swap(own[0], own[2]);
  return {own[0], own[1], own[2]};
}

// With chroma for each pixel. `columns` start on a pair.
PlaneRuns ColorConverter::yuv_planes(const PlaneRuns& row, Interval columns, Chunk& chunk) const {
  const auto bytes = bytes_per_pair(decoding(source_, target_).layout);
  PlaneRuns planes{};
  for (int p = 0; p < 3; ++p) planes[p] = row[p] + columns.begin / 2 * bytes[p];
  if (source_ == kI444) return planes;
  if (is_422(source_)) {
    const bool luma_first = source_ == kYuyv;
    unpack_.split(planes[0], {chunk.rgba[luma_first ? 0 : 3], chunk.rgba[luma_first ? 3 : 0]},
                  columns.size());
    planes = {chunk.rgba[0], chunk.rgba[3]};
  }
  const int64_t pairs = ceil_div(columns.size(), 2);
  if (source_ != kI420) {
    unpack_.split(planes[1], {chunk.yuv[1], chunk.yuv[2]}, pairs);
    planes[1] = chunk.yuv[1], planes[2] = chunk.yuv[2];
  }
  if (source_ == kNv21) std::swap(planes[1], planes[2]);
  for (const int p : {1, 2}) unpack_.merge({planes[p], planes[p]}, chunk.rgba[p], pairs);
  return {planes[0], chunk.rgba[1], chunk.rgba[2]};
}

void ColorConverter::change_space(const std::byte* from, int64_t pixels, std::byte* to) const {
  Chunk chunk;
  const MutablePlaneRuns rgba{chunk.rgba[0], chunk.rgba[1], chunk.rgba[2], chunk.rgba[3]};
  const auto as_stored = [&](PixelFormat format) {
    return is_blue_first(format) ? MutablePlaneRuns{rgba[2], rgba[1], rgba[0], rgba[3]} : rgba;
  };
  const MutablePlaneRuns read = as_stored(source_), written = as_stored(target_);
  // Floats wait for memory, and in short runs the arithmetic hides some of that.
  const int64_t step = element_bytes_ == 4 ? 64 : kChunkBytes;
  // The kernel reads on past a short row.
  if (pixels < step) std::memset(chunk.rgba, 0, sizeof chunk.rgba);
  if (channels_of(target_) == 4) {
    std::fill_n(reinterpret_cast<uint32_t*>(rgba[3]), kChunkBytes / 4, opaque_bits(dtype_));
  }
  for (int64_t x = 0; x < pixels; x += step) {
    const int64_t count = std::min(step, pixels - x);
    unpack_.split(from + x * channels_of(source_) * element_bytes_, read, count);
    space_(rgba, count);
    pack_.merge({written[0], written[1], written[2], written[3]},
                to + x * channels_of(target_) * element_bytes_, count);
  }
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
  if (space_ != nullptr) {
    return change_space(row[0] + columns.begin * channels_of(source_) * element_bytes_,
                        columns.size(), to);
  }
  Chunk chunk;
  const int64_t step = kChunkBytes / element_bytes_;
  for (int64_t x = columns.begin; x < columns.end; x += step) {
    const Interval part{x, std::min(x + step, columns.end)};
    color_.mix(rgb_planes(row, part, chunk), to + (x - columns.begin) * pixel_bytes, part.size(),
               mixes_[0]);
  }
}

void ColorConverter::encode(const PlaneRuns (&rows)[2], int64_t width,
                            const MutablePlaneRuns (&to)[2]) const {
  Chunk chunks[2];
  Chunk& spare = chunks[0];
  const bool packed = is_422(target_);
  const bool repacks = is_yuv(source_);
  const auto read = repacks ? &ColorConverter::yuv_planes : &ColorConverter::rgb_planes;
  // Y, U or V.
  const auto write = [&](int plane, const PlaneRuns& from, std::byte* run, int64_t count) {
    if (!repacks) return color_.mix(from, run, count, mixes_[plane]);
    std::memcpy(run, from[plane], count);
  };
  for (int64_t x = 0; x < width; x += kChunkBytes) {
    const Interval part{x, std::min(x + kChunkBytes, width)};
    const int64_t pairs = part.size() / 2;
    const PlaneRuns upper = (this->*read)(rows[0], part, chunks[0]);
    if (target_ == kI444) {
      for (int p = 0; p < 3; ++p) write(p, upper, to[0][p] + x, part.size());
      continue;
    }
    const PlaneRuns lower = packed ? upper : (this->*read)(rows[1], part, chunks[1]);
    write(0, upper, packed ? spare.yuv[0] : to[0][0] + x, part.size());
    if (!packed) write(0, lower, to[1][0] + x, part.size());

    auto& mean = chunks[1].yuv;
    for (int c = 0; c < 3; ++c) color_.halve(upper[c], lower[c], mean[c], pairs);
    const bool planar = target_ == kI420;
    std::byte* u = planar ? to[0][1] + x / 2 : spare.yuv[1];
    std::byte* v = planar ? to[0][2] + x / 2 : spare.yuv[2];
    write(1, {mean[0], mean[1], mean[2]}, u, pairs);
    write(2, {mean[0], mean[1], mean[2]}, v, pairs);
    if (planar) continue;

    if (target_ == kNv21) std::swap(u, v);
    pack_.merge({u, v}, packed ? spare.chroma_pairs : to[0][1] + x, pairs);
    if (!packed) continue;
    PlaneRuns halves{spare.yuv[0], spare.chroma_pairs};
    if (target_ == kUyvy) std::swap(halves[0], halves[1]);
    pack_.merge(halves, to[0][0] + 2 * x, part.size());
  }
}

std::string ColorConverter::explain(const Context& context) const {
  if (space_ != nullptr) {
    return kernels::explain<ColorSpaceFamily>(context, {change_of(source_, target_), dtype_});
  }
  if (decode_ == nullptr) return kernels::explain<ColorFamily>(context, dtype_);
  return kernels::explain<YuvDecodeFamily>(context, decoding(source_, target_));
}

}  // namespace swath::image
