#include "swath/color.h"

#include "cpu/parallel.h"
#include "image/color/color_converter.h"
#include "image/image.h"

namespace swath {
namespace {

constexpr std::string_view kOp = "convert_color";
constexpr double kCyclesPerPixel = 0.7;
constexpr double kCyclesPerColorSpacePixel = 3;

// For the rows of an output.
kernels::MutablePlaneRuns writable(const kernels::PlaneRuns& row) {
  return {const_cast<std::byte*>(row[0]), const_cast<std::byte*>(row[1]),
          const_cast<std::byte*>(row[2])};
}

}  // namespace

TensorInfo ConvertColor::check(const FrameInfo& frame) const {
  image::require_color_options(kOp, source_, options_);
  image::require_color_options(kOp, target_, options_);
  require(source_ != PixelFormat::kP010 || !image::is_yuv(target_), kOp, ": target is ", target_,
          "; p010 goes to rgb, bgr, rgba, bgra and gray");
  require(target_ != PixelFormat::kP010, kOp, ": target is p010, which can only be a source");
  const Size size = image::check_frame(kOp, source_, frame);
  const DType dtype = image::is_yuv(source_) ? DType::kUInt8 : frame.planes[0].dtype;
  if (image::is_color_space(source_) || image::is_color_space(target_)) {
    require(source_ == target_ || std::min(source_, target_) <= PixelFormat::kBgra, kOp,
            ": source is ", source_, " and target is ", target_,
            "; hsv and lab go to and from rgb, bgr, rgba and bgra");
    require_dtype(kOp, "frame", dtype, {DType::kUInt8, DType::kFloat32});
  }
  if (image::is_yuv(target_)) require_dtype(kOp, "frame", dtype, {DType::kUInt8});
  return image::frame_array(kOp, target_, dtype, size);
}

Result<TensorInfo> ConvertColor::validate(const FrameInfo& frame) const {
  return attempt([&] { return check(frame); });
}

void ConvertColor::run(const Frame& frame, const MutableView& output) const {
  require_output(kOp, output, check(frame.info()));
  for (int i = 0; i < frame.count; ++i) require_apart(kOp, frame.planes[i], output);
  if (output.elements() == 0) return;

  const Size size = image::check_frame(kOp, source_, frame.info());
  const image::ColorConverter converter(context_, source_, target_, output.dtype(), options_);
  const image::FrameRows from(context_, source_, frame, size);
  std::optional<ops::DenseOutput> staged;
  if (!image::has_dense_rows(output) || target_ == PixelFormat::kI420) {
    staged.emplace(context_, output);
  }
  const image::FrameRows to(context_, target_, staged ? staged->view() : output, size);

  const int64_t step = image::is_420(target_) ? 2 : 1;
  const bool is_slow = image::is_color_space(source_) || image::is_color_space(target_);
  const double cycles = (is_slow ? kCyclesPerColorSpacePixel : kCyclesPerPixel) *
                        static_cast<double>(step * size.width);
  parallel_ranges(context_, size.height / step, cycles, [&](Interval range) {
    for (int64_t y = range.begin * step; y < range.end * step; y += step) {
      const int64_t last = y + step - 1;
      if (image::is_yuv(target_)) {
        converter.encode({from[y], from[last]}, size.width, {writable(to[y]), writable(to[last])});
      } else {
        converter.convert(from[y], {0, size.width}, writable(to[y])[0]);
      }
    }
  });
  if (staged) staged->finish();
}

std::string ConvertColor::explain(const FrameInfo& frame) const {
  return image::ColorConverter(context_, source_, target_, check(frame).dtype, options_)
      .explain(context_);
}

}  // namespace swath
