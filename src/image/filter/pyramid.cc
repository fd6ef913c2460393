#include "swath/pyramid.h"

#include "base/shape_cache.h"
#include "cpu/parallel.h"
#include "image/filter/filter_stages.h"
#include "image/pixels/map_pixels.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

using image::Axis;
using image::RowPipeline;
using image::Stage;
using image::weighted_line;
using Pipelines = ShapeCache<DType, RowPipeline>;

constexpr int64_t kMaxLevels = 32;

// Columns first, so that a dropped row costs only its load.
std::vector<Stage> down_stages() {
  constexpr double kWeights[] = {1 / 16.0, 4 / 16.0, 6 / 16.0, 4 / 16.0, 1 / 16.0};
  return image::separable_stages(kWeights, kWeights);
}

// Every other weight meets a zero, which leaves one short kernel for even places and one for odd.
// The pixels of parities `(y, x)` come from stage `kFirstUpOutput + 2 * y + x`.
constexpr int kFirstUpOutput = 2;

std::vector<Stage> up_stages() {
  constexpr double kWeights[2][3] = {{1 / 8.0, 6 / 8.0, 1 / 8.0}, {0, 0.5, 0.5}};
  std::vector<Stage> stages;
  for (const auto& along_y : kWeights)
    stages.push_back(weighted_line(image::kImageRing, Axis::kY, along_y));
  for (const int ring : {1, 2}) {
    for (const auto& along_x : kWeights) stages.push_back(weighted_line(ring, Axis::kX, along_x));
  }
  return stages;
}

Pipelines::Entry pipeline_for(const Context& context, const Pipelines& cache, DType dtype,
                              std::vector<Stage> (*stages)()) {
  return cache.get(dtype, [&] {
    return std::make_shared<RowPipeline>(image::linear_pipeline(context, dtype, dtype, stages()));
  });
}

TensorInfo check_down(const TensorInfo& image, const PyramidOptions& options) {
  const image::ImageShape shape = image::check_image("pyramid_down", image, image::kSampleTypes);
  image::require_fill("pyramid_down", options.fill, shape.channels);
  return image::with_size(image, {ceil_div(shape.height, 2), ceil_div(shape.width, 2)});
}

TensorInfo check_up(const TensorInfo& image, const std::optional<Size>& wanted) {
  const image::ImageShape shape = image::check_image("pyramid_up", image, image::kSampleTypes);
  const Size size =
      wanted.value_or(Size{checked_mul(shape.height, 2), checked_mul(shape.width, 2)});
  image::require_size("pyramid_up", "size", size);
  require(Size{ceil_div(size.height, 2), ceil_div(size.width, 2)} == shape.size(),
          "pyramid_up: size is (", size.height, ", ", size.width,
          "); each side must be twice that of ", image, ", or one less");
  return image::with_size(image, size);
}

// The first level is `image` itself, borrowed.
std::vector<Tensor> halvings(const char* op, const Context& context, const TensorView& image,
                             int64_t levels, const PyramidOptions& options) {
  require(levels >= 1 && levels <= kMaxLevels, op, ": levels is ", levels,
          "; it must be from 1 to ", kMaxLevels);
  image::require_outer_border(op, options.border);
  image::require_fill(op, options.fill, image::as_hwc(image).shape()[2]);
  const PyramidDown halve(context, options);
  std::vector<Tensor> pyramid{
      {MutableView(const_cast<void*>(image.data()), image.info(), image.strides()), nullptr}};
  for (int64_t level = 1; level < levels; ++level)
    pyramid.push_back(evaluate(halve, pyramid.back()));
  return pyramid;
}

Tensor owned(const Context& context, const TensorView& image) {
  const Tensor copy(image.info());
  ops::copy(context, image, copy);
  return copy;
}

}  // namespace

struct PyramidDown::State {
  Context context;
  PyramidOptions options;
  Pipelines pipelines{};
};

PyramidDown::PyramidDown(Context context, const PyramidOptions& options)
    : state_(new State{std::move(context), options}) {
  image::require_outer_border("pyramid_down", options.border);
}

Result<TensorInfo> PyramidDown::validate(const TensorInfo& image) const {
  return attempt([&] { return check_down(image, state_->options); });
}

void PyramidDown::run(const TensorView& image, const MutableView& out) const {
  const Context& context = state_->context;
  const PyramidOptions& options = state_->options;
  require_output("pyramid_down", out, check_down(image.info(), options));
  if (out.elements() == 0) return;
  const auto pipeline = pipeline_for(context, state_->pipelines, image.dtype(), down_stages);
  const image::InputRows from(context, image, may_overlap(image, out));
  const image::OutputRows to(context, out);
  const int64_t pixel_bytes = to.channels() * size_of(to.dtype());
  const auto keep_even =
      kernels::select<kernels::PixelPairFamily>(context, pixel_bytes).function().keep_even;

  const image::WindowPlacement placement{
      2, 2, from.width(), options.border, options.border, options.fill};
  const int64_t bands = pipeline->band_count(context, to.height(), from.length());
  parallel_for(context, bands, {pipeline->scratch_bytes(from, placement)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(to.height(), bands, index);
                 image::RowBand band(*pipeline, from, placement, 2 * rows.begin, scratch);
                 for (int64_t y = rows.begin; y < rows.end; ++y) {
                   if (y > rows.begin) band.skip();
                   band.advance();
                   keep_even(band.row_of(1), to.row(y), to.width(), pixel_bytes);
                 }
               });
  to.finish();
}

struct PyramidUp::State {
  Context context;
  std::optional<Size> size;
  Pipelines pipelines{};
};

PyramidUp::PyramidUp(Context context, std::optional<Size> size)
    : state_(new State{std::move(context), size}) {}

Result<TensorInfo> PyramidUp::validate(const TensorInfo& image) const {
  return attempt([&] { return check_up(image, state_->size); });
}

void PyramidUp::run(const TensorView& image, const MutableView& out) const {
  const Context& context = state_->context;
  require_output("pyramid_up", out, check_up(image.info(), state_->size));
  if (out.elements() == 0) return;
  const auto pipeline = pipeline_for(context, state_->pipelines, image.dtype(), up_stages);
  const image::InputRows from(context, image, may_overlap(image, out));
  const image::OutputRows to(context, out);
  const int64_t pixel_bytes = to.channels() * size_of(to.dtype());
  const auto interleave =
      kernels::select<kernels::PixelPairFamily>(context, pixel_bytes).function().interleave;

  // The doubled image ends in a zero, and reflecting about that repeats the last pixel.
  const PerChannel no_fill;
  const image::WindowPlacement placement{
      1, 1, from.width(), Border::kReflect101, Border::kReplicate, no_fill};
  const int64_t bands = pipeline->band_count(context, from.height(), from.length());
  parallel_for(context, bands, {pipeline->scratch_bytes(from, placement)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(from.height(), bands, index);
                 image::RowBand band(*pipeline, from, placement, rows.begin, scratch);
                 for (int64_t y = 2 * rows.begin; y < std::min(2 * rows.end, to.height()); ++y) {
                   if (y % 2 == 0) {
                     // Four stages fetch half a row of the output each.
                     const int64_t bytes = size_of(to.dtype());
                     for (int half = 0; half < 4; ++half) {
                       const std::byte* row = to.row(std::min(y + half / 2, to.height() - 1));
                       band.fetch_during(1 + half, {row + half % 2 * from.length() * bytes, bytes});
                     }
                     band.advance();
                   }
                   const int stage = kFirstUpOutput + 2 * static_cast<int>(y % 2);
                   interleave(band.row_of(stage), band.row_of(stage + 1), to.row(y), to.width(),
                              pixel_bytes);
                 }
               });
  to.finish();
}

std::vector<Tensor> gaussian_pyramid(const Context& context, const TensorView& image,
                                     int64_t levels, const PyramidOptions& options) {
  image::check_image("gaussian_pyramid", image.info(), image::kSampleTypes);
  std::vector<Tensor> pyramid = halvings("gaussian_pyramid", context, image, levels, options);
  pyramid[0] = owned(context, image);
  return pyramid;
}

std::vector<Tensor> laplacian_pyramid(const Context& context, const TensorView& image,
                                      int64_t levels, const PyramidOptions& options) {
  image::check_image("laplacian_pyramid", image.info(),
                     {DType::kUInt8, DType::kUInt16, DType::kFloat32});
  std::vector<Tensor> pyramid = halvings("laplacian_pyramid", context, image, levels, options);
  if (levels == 1) return {owned(context, image)};
  for (int64_t level = 0; level + 1 < levels; ++level) {
    const TensorInfo info = pyramid[level].info();
    const Scratch memory(info.bytes());
    const MutableView coarse(memory.data(), info);
    PyramidUp(context, Size{info.shape[0], info.shape[1]}).run(pyramid[level + 1], coarse);
    const Tensor detail(
        {info.dtype == DType::kUInt8 ? DType::kInt16 : DType::kFloat32, info.shape});
    image::map_pixels(context, kernels::PixelOp::kSubtract, pyramid[level], coarse, detail);
    pyramid[level] = detail;
  }
  return pyramid;
}

}  // namespace swath
