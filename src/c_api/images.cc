// Preprocess and Remap.
#include "c_api/boundary.h"
#include "swath/preprocess.h"
#include "swath/remap.h"

// NOLINTBEGIN(readability-identifier-naming)
struct swath_preprocess {
  swath::Preprocess preprocess;
};

struct swath_remap {
  swath::Remap remap;
};
// NOLINTEND(readability-identifier-naming)

namespace swath::c_api {
namespace {

// The order differs from C++'s so that zero is the default.
Interpolation interpolation_of(swath_interpolation value) {
  using enum Interpolation;
  constexpr Interpolation kInOrder[] = {kLinear, kNearest, kFloor, kCubic, kArea, kLanczos};
  return kInOrder[checked_constant(value, SWATH_INTERPOLATION_LANCZOS, "options.interpolation")];
}

void set_if_given(PerChannel& option, const swath_per_channel& given, Argument argument) {
  const std::span<const double> values = array_of(given.values, given.count, argument);
  if (!values.empty()) option.values.assign(values.begin(), values.end());
}

TensorView required_view(const swath_view* view, Argument argument) {
  return view_of(required(view, argument), argument);
}

// `Maps` holds tensors, but `Preprocess` only reads them, to make its own copy.
Tensor borrowed_map(const swath_view* map, Argument argument) {
  const TensorView view = required_view(map, argument);
  return {MutableView(const_cast<void*>(view.data()), view.info(), view.strides()), nullptr};
}

PreprocessOptions options_of(const swath_preprocess_options& given) {
  PreprocessOptions options{
      .source = enum_of<PixelFormat>(given.source, SWATH_FORMAT_P010, "options.source"),
      .color = {enum_of<ColorMatrix>(given.matrix, SWATH_MATRIX_BT2020, "options.matrix"),
                enum_of<ColorRange>(given.range, SWATH_RANGE_FULL, "options.range")},
      .fit = enum_of<Fit>(given.fit, SWATH_FIT_LETTERBOX, "options.fit"),
      .interpolation = interpolation_of(given.interpolation),
      .antialias = given.no_antialias == 0,
      .target = enum_of<PixelFormat>(given.target, SWATH_FORMAT_P010, "options.target"),
      .layout = enum_of<Layout>(given.layout, SWATH_LAYOUT_NHWC, "options.layout"),
      .dtype = enum_of<DType>(given.dtype, SWATH_BOOL, "options.dtype"),
      .quantization = {.zero_point = given.quantization_zero_point}};
  if (given.map_x != nullptr || given.map_y != nullptr) {
    options.maps = Maps{borrowed_map(given.map_x, "options.map_x"),
                        borrowed_map(given.map_y, "options.map_y")};
  }
  set_unless_zero(options.crop_fraction, given.crop_fraction);
  set_unless_zero(options.quantization.scale, given.quantization_scale);
  set_if_given(options.fill, given.fill, "options.fill");
  set_if_given(options.scale, given.scale, "options.scale");
  set_if_given(options.mean, given.mean, "options.mean");
  set_if_given(options.std, given.std, "options.std");
  return options;
}

RemapOptions options_of(const swath_remap_options& given) {
  RemapOptions options{
      .interpolation = interpolation_of(given.interpolation),
      .border = enum_of<Border>(given.border, SWATH_BORDER_TRANSPARENT, "options.border")};
  set_if_given(options.fill, given.fill, "options.fill");
  return options;
}

// A `Frame` or a `FrameInfo`.
template <class Whole, class Plane, class CPlane>
Whole frame_of(const CPlane* planes, size_t count, Plane (*convert)(const CPlane&, Argument)) {
  if (count < 1 || count > 3) {
    Argument("plane_count").refuse("is " + std::to_string(count) + "; it must be 1, 2 or 3");
  }
  Whole frame(convert(required(planes, "planes"), {"planes", 0}));
  for (size_t i = 1; i < count; ++i) frame.planes[i] = convert(planes[i], {"planes", i});
  frame.count = static_cast<int>(count);
  return frame;
}

std::optional<Rect> crop_of(const swath_rect* crop) {
  if (crop == nullptr) return std::nullopt;
  return Rect{crop->top, crop->left, crop->height, crop->width};
}

swath_frame_transform c_transform_of(const FrameTransform& back) {
  return {back.scale_x, back.scale_y, back.offset_x, back.offset_y};
}

}  // namespace
}  // namespace swath::c_api

using namespace swath::c_api;

swath_status swath_preprocess_create(const swath_context* context, int64_t height, int64_t width,
                                     const swath_preprocess_options* options,
                                     swath_preprocess** preprocess) {
  return create(__func__, preprocess, "preprocess", [&] {
    return swath_preprocess{swath::Preprocess(required(context, "context").context, {height, width},
                                              options_of(read_options(options)))};
  });
}

void swath_preprocess_destroy(swath_preprocess* preprocess) { delete preprocess; }

swath_status swath_preprocess_validate(const swath_preprocess* preprocess,
                                       const swath_tensor_info* planes, size_t plane_count,
                                       const swath_rect* crop, swath_tensor_info* output) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    const auto frame = frame_of<swath::FrameInfo, swath::TensorInfo>(planes, plane_count, info_of);
    required(output, "output") = c_info_of(op.validate(frame, crop_of(crop)).value());
  });
}

swath_status swath_preprocess_run(const swath_preprocess* preprocess, const swath_view* planes,
                                  size_t plane_count, const swath_rect* crop,
                                  const swath_mutable_view* output) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    const auto frame = frame_of<swath::Frame, swath::TensorView>(planes, plane_count, view_of);
    op.run(frame, view_of(required(output, "output"), "output"), crop_of(crop));
  });
}

swath_status swath_preprocess_transform(const swath_preprocess* preprocess, int64_t height,
                                        int64_t width, const swath_rect* crop,
                                        swath_frame_transform* transform) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    required(transform, "transform") = c_transform_of(op.transform({height, width}, crop_of(crop)));
  });
}

swath_status swath_preprocess_validate_boxes(const swath_preprocess* preprocess,
                                             const swath_tensor_info* planes, size_t plane_count,
                                             const swath_tensor_info* boxes,
                                             swath_tensor_info* output) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    const auto frame = frame_of<swath::FrameInfo, swath::TensorInfo>(planes, plane_count, info_of);
    const swath::TensorInfo rows = info_of(required(boxes, "boxes"), "boxes");
    required(output, "output") = c_info_of(op.validate_boxes(frame, rows).value());
  });
}

swath_status swath_preprocess_run_boxes(const swath_preprocess* preprocess,
                                        const swath_view* planes, size_t plane_count,
                                        const swath_view* boxes, const swath_mutable_view* output) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    const auto frame = frame_of<swath::Frame, swath::TensorView>(planes, plane_count, view_of);
    op.run_boxes(frame, required_view(boxes, "boxes"),
                 view_of(required(output, "output"), "output"));
  });
}

swath_status swath_preprocess_transform_boxes(const swath_preprocess* preprocess, int64_t height,
                                              int64_t width, const swath_view* boxes,
                                              swath_frame_transform* transforms) {
  return guarded(__func__, [&] {
    const swath::Preprocess& op = required(preprocess, "preprocess").preprocess;
    const auto each = op.transform_boxes({height, width}, required_view(boxes, "boxes"));
    if (!each.empty())
      std::ranges::transform(each, &required(transforms, "transforms"), c_transform_of);
  });
}

swath_status swath_remap_create(const swath_context* context, const swath_view* map_x,
                                const swath_view* map_y, int64_t height, int64_t width,
                                const swath_remap_options* options, swath_remap** remap) {
  return create(__func__, remap, "remap", [&] {
    return swath_remap{swath::Remap(required(context, "context").context,
                                    required_view(map_x, "map_x"), required_view(map_y, "map_y"),
                                    {height, width}, options_of(read_options(options)))};
  });
}

void swath_remap_destroy(swath_remap* remap) { delete remap; }

swath_status swath_remap_validate(const swath_remap* remap, const swath_tensor_info* image,
                                  swath_tensor_info* output) {
  return guarded(__func__, [&] {
    const swath::Remap& op = required(remap, "remap").remap;
    const swath::TensorInfo info = info_of(required(image, "image"), "image");
    required(output, "output") = c_info_of(op.validate(info).value());
  });
}

swath_status swath_remap_run(const swath_remap* remap, const swath_view* image,
                             const swath_mutable_view* output) {
  return guarded(__func__, [&] {
    const swath::Remap& op = required(remap, "remap").remap;
    op.run(required_view(image, "image"), view_of(required(output, "output"), "output"));
  });
}
