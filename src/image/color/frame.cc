#include "image/color/frame.h"

#include "base/arithmetic.h"
#include "image/image.h"

namespace swath::image {
namespace {

using enum PixelFormat;

Size check_planes(std::string_view op, PixelFormat format, const FrameInfo& frame) {
  const int wanted = has_three_planes(format) ? 3 : is_420(format) ? 2 : 1;
  require(frame.count == wanted, op, ": the frame has ", frame.count, " planes; ", format,
          wanted == 1   ? " is one array"
          : wanted == 2 ? " has Y and UV"
                        : " has Y, U and V");
  const DType dtype = sample_type(format);
  const ImageShape y = check_image(op, frame.planes[0], {dtype}, "the Y plane");
  require(y.channels == 1, op, ": the Y plane is ", frame.planes[0], "; it must be (H, W)");
  const int64_t block = is_420(format) ? 2 : 1;
  const Shape chroma{ceil_div(y.height, block), ceil_div(y.width, block), wanted == 3 ? 1 : 2};
  for (int i = 1; i < wanted; ++i) {
    const TensorInfo& plane = frame.planes[i];
    const TensorInfo flat{dtype, {chroma[0], chroma[1] * chroma[2]}};
    require(plane == flat || plane == TensorInfo{dtype, chroma}, op, ": a chroma plane is ", plane,
            "; beside a Y plane of ", frame.planes[0], ", ", format, " needs ", flat, " or ",
            chroma);
  }
  return y.size();
}

}  // namespace

void require_color_options(std::string_view op, PixelFormat format, const ColorOptions& options) {
  require_option(op, format,
                 {kRgb, kBgr, kRgba, kBgra, kGray, kNv12, kNv21, kI420, kYuyv, kUyvy, kI444, kP010,
                  kHsv, kLab});
  require_option(op, options.matrix,
                 {ColorMatrix::kBt601, ColorMatrix::kBt709, ColorMatrix::kBt2020});
  require_option(op, options.range, {ColorRange::kLimited, ColorRange::kFull});
}

Size check_frame(std::string_view op, PixelFormat format, const FrameInfo& frame) {
  if (frame.count != 1) return check_planes(op, format, frame);
  const TensorInfo& array = frame.planes[0];
  const auto [height, width, channels] =
      check_image(op, array, {DType::kUInt8, DType::kUInt16, DType::kFloat32}, "frame");
  if (is_yuv(format)) require_dtype(op, "frame", array.dtype, {sample_type(format)});
  if (is_420(format)) {
    require(channels == 1 && height % 3 == 0 && width % 2 == 0, op, ": frame is ", array, "; ",
            format, " in one array must be (H * 3 / 2, W), with H and W even");
    return {height / 3 * 2, width};
  }
  if (format == kI444) {
    require(channels == 1 && height % 3 == 0, op, ": frame is ", array,
            "; i444 in one array must be (H * 3, W). Give packed channels as three planes");
    return {height / 3, width};
  }
  if (is_422(format)) {
    require(channels == 2 ? width % 2 == 0 : channels == 1 && width % 4 == 0, op, ": frame is ",
            array, "; ", format, " must be (H, W, 2) or (H, W * 2), with W even");
    return {height, width * channels / 2};
  }
  require(channels == channels_of(format), op, ": frame is ", array, "; ", format, " must be ",
          "(H, W, ", channels_of(format), ")");
  return {height, width};
}

TensorInfo frame_array(std::string_view op, PixelFormat format, DType dtype, Size size) {
  const auto [height, width] = size;
  require(is_420(format) ? width % 2 == 0 && height % 2 == 0 : !is_422(format) || width % 2 == 0,
          op, ": the frame is ", height, " x ", width, "; ", format, " needs an even ",
          is_422(format) ? "width" : "height and width");
  Shape shape{is_420(format) ? checked_mul(height / 2, 3) : height, width};
  if (format == kI444) shape[0] = checked_mul(height, 3);
  if (channels_of(format) > 1) shape.push_back(channels_of(format));
  require_addressable(shape);
  return {dtype, shape};
}

FrameRows::FrameRows(const Context& context, PixelFormat format, const Frame& frame, Size size)
    : chroma_shift_(is_420(format) ? 1 : 0) {
  // In one I420 array, two rows of chroma share each row of the array.
  const bool shared_rows = format == kI420 && frame.count == 1;
  for (int i = 0; i < frame.count; ++i) {
    const TensorView* plane = &frame.planes[i];
    if (shared_rows || !has_dense_rows(*plane)) plane = &copies_[i].emplace(context, *plane).view();
    origins_[i] = static_cast<const std::byte*>(plane->data());
    strides_[i] = plane->strides()[0] * size_of(plane->dtype());
  }
  if (!is_yuv(format) || is_422(format) || frame.count > 1) return;
  origins_[1] = origins_[0] + size.height * strides_[0];
  strides_[1] = shared_rows ? size.width / 2 : strides_[0];
  if (has_three_planes(format)) {
    origins_[2] = origins_[1] + (size.height >> chroma_shift_) * strides_[1];
    strides_[2] = strides_[1];
  }
}

}  // namespace swath::image
