// The argument checks and views that the image functions share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/border.h"
#include "base/check.h"
#include "base/views.h"
#include "swath/image.h"

namespace swath::image {

// What the linear filters, and most functions of single samples, take.
inline constexpr std::initializer_list<DType> kSampleTypes = {DType::kUInt8, DType::kUInt16,
                                                              DType::kInt16, DType::kFloat32};

struct ImageShape {
  int64_t height, width;
  int64_t channels;  // 1 for HW

  Size size() const { return {height, width}; }
};

// Refuses anything but an addressable HW or HWC array of one of the `allowed` types. An empty list
// allows every type.
ImageShape check_image(std::string_view op, const TensorInfo& image,
                       std::initializer_list<DType> allowed = {},
                       std::string_view argument = "image");

// The same for an image that must have one channel, and at most 2^30 pixels.
Size check_grey(std::string_view op, const TensorInfo& image, std::initializer_list<DType> allowed,
                std::string_view argument = "image");

// Refuses a negative side.
void require_size(std::string_view op, std::string_view argument, Size size);

// Refuses numbers that are neither one value nor one for each channel.
void require_per_channel(std::string_view op, std::string_view argument, const PerChannel& numbers,
                         int64_t channels);

inline void require_fill(std::string_view op, const PerChannel& fill, int64_t channels) {
  require_per_channel(op, "fill", fill, channels);
}

// Refuses an interpolation, border or other named option that `op` lacks.
template <NamedEnum Enum>
void require_option(std::string_view op, Enum value, std::initializer_list<Enum> allowed) {
  if (std::find(allowed.begin(), allowed.end(), value) != allowed.end()) return;
  std::string choices;
  for (const Enum choice : allowed) choices += text(choices.empty() ? "" : ", ", choice);
  fail(op, ": ", names_of(value).subject, " is '", value, "'; the choices are ", choices);
}

// Refuses a border that puts nothing around the image.
inline void require_outer_border(std::string_view op, Border border) {
  using enum Border;
  require_option(op, border, {kConstant, kReplicate, kReflect, kReflect101, kWrap});
}

// The type, rank and channels of `image` at another size.
TensorInfo with_size(const TensorInfo& image, Size size);

// Writes `values` as `dtype`. Integers round to even and saturate; NaN becomes zero.
void store_saturated(std::span<const double> values, DType dtype, void* to);

// The same for one pixel of `fill`.
void write_fill(const PerChannel& fill, DType dtype, int64_t channels, void* pixel);

// An HW view gains a channel axis.
template <class View>
View as_hwc(const View& image) {
  if (image.rank() == 3) return image;
  return reframed(image, with_axis(image.shape(), 2, 1), with_axis(image.strides(), 2, 1));
}

// Whether each row's elements follow each other in memory. Rows may be any distance apart.
bool has_dense_rows(const TensorView& image);

}  // namespace swath::image
