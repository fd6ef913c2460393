#include "image/image.h"

#include <cmath>
#include <limits>

#include "base/dtypes.h"
#include "cpu/float_mode.h"

namespace swath::image {
namespace {

// A pixel's index fits 32 bits, with room for rounding sizes up.
constexpr int64_t kMaxGreyPixels = int64_t{1} << 30;

template <class T>
T saturated(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<T>(std::nearbyint(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

ImageShape check_image(std::string_view op, const TensorInfo& image,
                       std::initializer_list<DType> allowed, std::string_view argument) {
  const Shape& shape = image.shape;
  require(shape.rank() == 2 || shape.rank() == 3, op, ": ", argument, " is ", image,
          "; it must be HW or HWC");
  if (allowed.size() > 0) require_dtype(op, argument, image.dtype, allowed);
  require_addressable(shape);
  return {shape[0], shape[1], shape.rank() == 3 ? shape[2] : 1};
}

Size check_grey(std::string_view op, const TensorInfo& image, std::initializer_list<DType> allowed,
                std::string_view argument) {
  const ImageShape shape = check_image(op, image, allowed, argument);
  require(shape.channels == 1, op, ": ", argument, " is ", image,
          "; it must have one channel, so convert it to grey");
  require(image.elements() <= kMaxGreyPixels, op, ": ", argument, " is ", image,
          "; it must have at most 2^30 pixels");
  return shape.size();
}

void require_size(std::string_view op, std::string_view argument, Size size) {
  require(size.height >= 0 && size.width >= 0, op, ": ", argument, " is (", size.height, ", ",
          size.width, "); a side cannot be negative");
}

void require_per_channel(std::string_view op, std::string_view argument, const PerChannel& numbers,
                         int64_t channels) {
  const auto count = std::ssize(numbers.values);
  require(count <= 1 || count == channels, op, ": ", argument, " has ", count,
          " values; it must have one, or one for each of the ", channels, " channels");
}

TensorInfo with_size(const TensorInfo& image, Size size) {
  TensorInfo resized = image;
  resized.shape[0] = size.height;
  resized.shape[1] = size.width;
  require_addressable(resized.shape);
  return resized;
}

void store_saturated(std::span<const double> values, DType dtype, void* to) {
  const FloatMode mode(Denormals::kKeep);
  visit_dtype(dtype, [&]<class T>(T) {
    std::transform(values.begin(), values.end(), static_cast<T*>(to), saturated<T>);
  });
}

void write_fill(const PerChannel& fill, DType dtype, int64_t channels, void* pixel) {
  for (int64_t c = 0; c < channels; ++c) {
    const double value = fill[c];
    store_saturated({&value, 1}, dtype, static_cast<std::byte*>(pixel) + c * size_of(dtype));
  }
}

bool has_dense_rows(const TensorView& image) {
  const TensorView hwc = as_hwc(image);
  const int64_t channels = hwc.shape()[2];
  return (channels <= 1 || hwc.strides()[2] == 1) &&
         (hwc.shape()[1] <= 1 || hwc.strides()[1] == channels);
}

}  // namespace swath::image
