#include "image/geometry/tiled_remap.h"

#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::image {

void require_remap_options(std::string_view op, const RemapOptions& options) {
  using enum Interpolation;
  using enum Border;
  require_option(op, options.interpolation, {kFloor, kNearest, kLinear, kCubic});
  require_option(op, options.border,
                 {kConstant, kReplicate, kReflect, kReflect101, kWrap, kTransparent});
}

TensorInfo check_remap(std::string_view op, const TensorInfo& image, Size size,
                       const RemapOptions& options) {
  const ImageShape shape =
      check_image(op, image, {DType::kUInt8, DType::kUInt16, DType::kFloat16, DType::kFloat32});
  require_remap_options(op, options);
  require_fill(op, options.fill, shape.channels);
  require_size(op, "size", size);
  const TensorInfo out = with_size(image, size);
  const bool repeats =
      options.border != Border::kConstant && options.border != Border::kTransparent;
  require(!repeats || image.elements() > 0 || out.elements() == 0, op, ": image is ", image,
          ", which has no pixels for the border '", options.border, "' to repeat");
  return out;
}

Tensor new_output(const Context& context, const TensorInfo& info, const RemapOptions& options) {
  Tensor out(info);
  if (options.border == Border::kTransparent && out.elements() > 0) {
    const MutableView hwc = as_hwc<MutableView>(out);
    const Tensor pixel(TensorInfo{info.dtype, {hwc.shape()[2]}});
    write_fill(options.fill, info.dtype, pixel.elements(), pixel.data());
    const MutableView first_row = selected(hwc, 0, 0);
    ops::copy(context, pixel, first_row);
    ops::copy(context, first_row, sliced(hwc, 0, 1, hwc.shape()[0] - 1));
  }
  return out;
}

TiledRemap::TiledRemap(const Context& context, const TensorView& image, const RemapOptions& options,
                       Flow flow, const MutableView& out)
    : context_(context),
      image_(context, image),
      out_(context, out),
      plan_(context, image_.view(), options, flow) {
  if (options.border == Border::kTransparent) out_.keep_contents();
}

void TiledRemap::run(Span span) const {
  const int64_t tile_rows = plan_.tile_rows;
  const int64_t height = out_.height();
  const int64_t width = out_.width();
  const int64_t row_stride = out_.row_stride();
  const int64_t across = ceil_div(width, plan_.span);
  const auto tiles = [&](Interval range, std::byte* scratch) {
    Sampler sampler(plan_, image_.row(0), scratch);
    for (int64_t tile = range.begin; tile < range.end; ++tile) {
      const int64_t top = tile / across * tile_rows;
      const int64_t left = tile % across * plan_.span;
      std::byte* to = out_.row(0) + left * plan_.pixel_bytes;
      const Interval columns{left, std::min(width, left + plan_.span)};
      for (int64_t row = top; row < std::min(height, top + tile_rows); ++row) {
        prefetch_bytes(to + (row + kRowsAhead) * row_stride, columns.size() * plan_.pixel_bytes);
        span(sampler, row, columns, to + row * row_stride);
      }
    }
  };
  parallel_ranges(context_, ceil_div(height, tile_rows) * across,
                  plan_.pixel_cycles() * std::min(tile_rows, height) * std::min(plan_.span, width),
                  {.scratch_bytes = plan_.scratch.bytes()}, tiles);
  out_.finish();
}

}  // namespace swath::image
