#include "image_input.h"

#include <algorithm>
#include <cmath>

#include "io/console.h"
#include "io/numbers.h"

namespace swath::cli {
namespace {

// The sizes of the input's last three axes, with -1 for those that are open.
std::array<int64_t, 3> last_three(const ValueInfo& input) {
  if (!input.shape || input.shape->size() < 3) return {-1, -1, -1};
  const auto end = input.shape->end();
  return {end[-3].size, end[-2].size, end[-1].size};
}

bool could_be_channels(int64_t size) { return size == 1 || size == 3; }

PerChannel given_or(const std::vector<double>& given, PerChannel otherwise) {
  return given.empty() ? std::move(otherwise) : PerChannel(given);
}

void set_levels(PreprocessOptions& options, const ImageArguments& arguments) {
  // A model with an integer input normalises the levels itself.
  if (is_real(options.dtype)) {
    const bool grey = options.target == PixelFormat::kGray;
    options.scale = 1.0 / 255;
    options.mean = grey ? PerChannel(0.449) : PerChannel{0.485, 0.456, 0.406};
    options.std = grey ? PerChannel(0.226) : PerChannel{0.229, 0.224, 0.225};
    if (options.target == PixelFormat::kBgr) {
      std::reverse(options.mean.values.begin(), options.mean.values.end());
      std::reverse(options.std.values.begin(), options.std.values.end());
    }
  }
  if (options.dtype == DType::kInt8) options.quantization.zero_point = -128;
  options.scale = given_or(arguments.scale, options.scale);
  options.mean = given_or(arguments.mean, options.mean);
  options.std = given_or(arguments.std, options.std);
}

std::string listed(const PerChannel& fill) {
  std::vector<std::string> numbers;
  for (const double value : fill.values) numbers.push_back(formatted("%.4g", value));
  return joined(numbers, ",");
}

}  // namespace

ImageInput::ImageInput(ValueInfo input, const ImageArguments& arguments)
    : input_(std::move(input)), arguments_(arguments) {
  const auto [outer, middle, inner] = last_three(input_);
  const bool channels_last = !could_be_channels(outer) && could_be_channels(inner);
  options_.layout = arguments.layout.value_or(channels_last ? Layout::kNHWC : Layout::kNCHW);
  const bool planar = options_.layout == Layout::kNCHW;
  const int64_t channels = planar ? outer : inner;
  const size_t rank = input_.shape ? input_.shape->size() : 4;
  fits_image_ = (rank == 3 || rank == 4) && (channels < 0 || could_be_channels(channels));
  batched_ = rank == 4;

  size_ = planar ? Size{middle, inner} : Size{outer, middle};
  if (arguments.size.size() > 2) throw Error("--size takes one or two numbers: H,W");
  if (!arguments.size.empty()) size_ = {arguments.size.front(), arguments.size.back()};

  options_.source = channels == 1 ? PixelFormat::kGray : PixelFormat::kRgb;
  options_.target = arguments.bgr && channels != 1 ? PixelFormat::kBgr : options_.source;
  options_.fit = arguments.fit;
  options_.crop_fraction = arguments.crop_fraction;
  options_.interpolation = arguments.interpolation;
  options_.antialias = !arguments.no_antialias;
  options_.dtype = input_.dtype.value_or(DType::kFloat32);
  set_levels(options_, arguments);
}

ImageOptions ImageInput::decoding() const {
  using Pixels = ImageOptions::Pixels;
  return {options_.source == PixelFormat::kGray ? Pixels::kGrey8 : Pixels::kRgb8,
          arguments_.max_pixels};
}

// An open side keeps the image's proportions.
Size ImageInput::size_for(const TensorView& image) const {
  const Size own{image.shape()[0], image.shape()[1]};
  const auto scaled = [](int64_t side, int64_t to, int64_t from) {
    return static_cast<int64_t>(std::clamp(std::round(1.0 * side * to / from), 1.0, 1e15));
  };
  if (size_.height < 0 && size_.width < 0) return own;
  if (size_.width < 0) return {size_.height, scaled(own.width, size_.height, own.height)};
  if (size_.height < 0) return {scaled(own.height, size_.width, own.width), size_.width};
  return size_;
}

Tensor ImageInput::prepare(const Context& context, const TensorView& image) const {
  if (!fits_image_) {
    throw Error("an image cannot be the input " + to_string(input_) + "; give a .npy file");
  }
  const Size size = size_for(image);
  if (1.0 * size.height * size.width > arguments_.max_pixels) {
    throw Error(formatted("an input of %" PRId64 " x %" PRId64
                          " pixels is over the limit (--max-pixels)",
                          size.height, size.width));
  }
  Tensor tensor = preprocess(context, image, size, options_);
  if (!batched_) {
    const auto rest = [](const Dims& dims) { return Dims{dims[1], dims[2], dims[3]}; };
    tensor.reframe(rest(tensor.shape()), rest(tensor.strides()));
  }
  return tensor;
}

std::string ImageInput::describe() const {
  const auto side = [](int64_t size) { return size < 0 ? "any" : std::to_string(size); };
  const auto name = [](auto value) { return std::string(to_string(value)); };
  std::string text = input_.name + ": " + name(options_.target) + ", " + name(options_.layout);
  if (size_.height < 0 && size_.width < 0) {
    text += ", at the image's own size";
  } else {
    text += ", resized to " + side(size_.height) + " x " + side(size_.width) +
            (options_.antialias ? " with" : " without") + " antialiasing, " +
            (options_.fit == Fit::kCrop ? "centre crop" : name(options_.fit));
  }
  return text + "; scale " + listed(options_.scale) + ", mean " + listed(options_.mean) + ", std " +
         listed(options_.std);
}

}  // namespace swath::cli
