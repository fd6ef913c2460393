#include "image/preprocess/tensor_writer.h"

#include <cmath>
#include <limits>

#include "base/built_types.h"
#include "cpu/float_mode.h"
#include "image/color/frame.h"
#include "image/image.h"

namespace swath::image {
namespace {

using namespace kernels;

constexpr std::string_view kOp = "preprocess";

Quantization checked_quantization(const PreprocessOptions& options) {
  const auto [scale, zero_point] = options.quantization;
  if (size_of(options.dtype) > 1) {
    require(options.quantization == Quantization(), kOp, ": dtype is ", options.dtype,
            "; a quantization needs uint8 or int8");
    return {};
  }
  require(scale > 0 && std::isfinite(scale), kOp, ": the quantization's scale is ", scale,
          "; it must be positive and finite");
  const int lowest = options.dtype == DType::kInt8 ? -128 : 0;
  require(zero_point >= lowest && zero_point <= lowest + 255, kOp, ": the zero point is ",
          zero_point, "; ", options.dtype, " must be able to hold it");
  return options.quantization;
}

}  // namespace

TensorWriter::TensorWriter(const Context& context, Size size, const PreprocessOptions& options)
    : size_(size) {
  const FloatMode mode(Denormals::kKeep);
  using enum DType;
  require_option(kOp, options.target, {PixelFormat::kRgb, PixelFormat::kBgr, PixelFormat::kGray});
  require_option(kOp, options.layout, {Layout::kNCHW, Layout::kNHWC});
  require_option(kOp, options.dtype, {kFloat32, kFloat16, kUInt8, kInt8});
  require_built(kOp, "dtype", options.dtype);
  channels_ = channels_of(options.target);
  require_per_channel(kOp, "scale", options.scale, channels_);
  require_per_channel(kOp, "mean", options.mean, channels_);
  require_per_channel(kOp, "std", options.std, channels_);
  const Quantization quantization = checked_quantization(options);

  const bool planar = options.layout == Layout::kNCHW;
  planes_ = planar ? channels_ : 1;
  info_ = {options.dtype, planar ? Shape{1, channels_, size.height, size.width}
                                 : Shape{1, size.height, size.width, channels_}};
  require_addressable(info_.shape);
  channels_kernel_ = select<ChannelsFamily>(context, {1, 3}).function();
  scale_ = select<ScaleLevelsFamily>(context, options.dtype).function();

  for (int64_t plane = 0; plane < planes_; ++plane) {
    LevelScaling& scaling = scalings_[plane];
    scaling.zero_point = quantization.zero_point;
    for (int i = 0; i < LevelScaling::kPeriod; ++i) {
      const int64_t c = planar ? plane : i % channels_;
      const double gain = options.scale[c] / options.std[c] / quantization.scale;
      const double bias = -options.mean[c] / options.std[c] / quantization.scale;
      require(255 * std::abs(gain) + std::abs(bias) <= std::numeric_limits<float>::max(), kOp,
              ": scale is ", options.scale[c], ", mean ", options.mean[c], " and std ",
              options.std[c], "; (x * scale - mean) / std must be finite");
      scaling.gains[i] = static_cast<float>(gain);
      scaling.biases[i] = static_cast<float>(bias);
    }
  }
}

void TensorWriter::write_row(const std::byte* pixels, std::byte* spare, int64_t y,
                             std::byte* tensor) const {
  const int64_t count = planes_ == 1 ? size_.width * channels_ : size_.width;
  if (planes_ > 1) {
    channels_kernel_.split(pixels, {spare, spare + count, spare + 2 * count}, count);
    pixels = spare;
  }
  for (int64_t plane = 0; plane < planes_; ++plane) {
    scale_(reinterpret_cast<const uint8_t*>(pixels) + plane * count,
           tensor + (plane * size_.height + y) * count * size_of(info_.dtype), count,
           scalings_[plane]);
  }
}

}  // namespace swath::image
