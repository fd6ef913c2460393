#include <cmath>
#include <cstring>

#include "cpu/float_mode.h"
#include "cpu/parallel.h"
#include "image/filter/filter_stages.h"
#include "image/pixels/map_pixels.h"
#include "kernels/edges/edges.h"
#include "swath/edges.h"

namespace swath {
namespace {

using image::kDxStage;
using image::kDyStage;
using kernels::CannyFamily;
using kernels::kCannyBlock;

// Keeps a place among the marks within 32 bits.
constexpr int64_t kMaxMarks = int64_t{1} << 32;

// A 7x7 gradient would overflow int16.
double gradient_divisor(int64_t size) { return size == 7 ? 16 : 1; }

image::RowPipeline gradient_pipeline(const Context& context, int64_t size) {
  require(size == 3 || size == 5 || size == 7, "canny: size is ", size, "; it must be 3, 5 or 7");
  return image::linear_pipeline(context, DType::kUInt8, DType::kInt16, image::gradient_stages(size),
                                {.divisor = gradient_divisor(size)});
}

// A threshold in the units of a slope's strength.
int32_t strength_of(double threshold, const CannyOptions& options) {
  const double length = threshold / gradient_divisor(options.size);
  const double strength = options.norm == GradientNorm::kL2 ? length * length : length;
  return static_cast<int32_t>(std::min<double>(strength, INT32_MAX));
}

// An `EdgeMark` for each pixel, with one that is no edge between each row and the next.
struct Marks {
  static int64_t pitch_for(int64_t width) { return std::max(width, kCannyBlock) + 1; }
  uint8_t* row(int64_t y) const { return data + y * pitch; }

  uint8_t* data;
  int64_t pitch, width;
};

// Makes strong each weak mark in `rows` that a chain within them joins to a strong one in row `y`.
// A mark is put on the stack only as it turns strong, so `stack` needs a place for each in `rows`.
void follow_edges(const Marks& marks, Interval rows, int64_t y, uint32_t* stack) {
  const int64_t pitch = marks.pitch;
  const int64_t first = rows.begin * pitch;
  const auto count = static_cast<uint64_t>(rows.size() * pitch);
  uint8_t* const data = marks.data;
  uint32_t* top = stack;
  const auto spread_from = [&](int64_t place) {
    for (const int64_t step :
         {-pitch - 1, -pitch, 1 - pitch, int64_t{-1}, int64_t{1}, pitch - 1, pitch, pitch + 1}) {
      const int64_t next = place + step;
      if (static_cast<uint64_t>(next - first) >= count || data[next] != kernels::kWeakEdge)
        continue;
      data[next] = kernels::kStrongEdge;
      *top++ = static_cast<uint32_t>(next);
    }
  };
  const uint8_t* const end = marks.row(y) + marks.width;
  for (const uint8_t* at = marks.row(y);; ++at) {
    at = static_cast<const uint8_t*>(std::memchr(at, kernels::kStrongEdge, end - at));
    if (at == nullptr) return;
    spread_from(at - data);
    while (top != stack) spread_from(*--top);
  }
}

TensorInfo check_canny(const TensorInfo& image, const CannyOptions& options) {
  const image::ImageShape shape = image::check_image("canny", image, {DType::kUInt8});
  require(shape.channels == 1, "canny: image is ", image,
          "; it must have one channel, so convert it to grey");
  image::require_fill("canny", options.fill, 1);
  require(shape.width == 0 || shape.height <= kMaxMarks / Marks::pitch_for(shape.width),
          "canny: image is ", image, "; it must have fewer than 2^32 pixels");
  return image;
}

}  // namespace

struct Canny::State {
  // Rows of slopes: three that take turns, and one of zeros. Each has a zero before it.
  static constexpr int64_t kSlopeRows = 4;
  static int64_t slope_pitch(int64_t width) { return round_up(width, kCannyBlock) + kCannyBlock; }
  static int64_t slope_bytes(int64_t width) {
    return (kSlopeRows * slope_pitch(width) + kCannyBlock) * static_cast<int64_t>(sizeof(int32_t));
  }

  void mark_ridges(const image::InputRows& image, const image::WindowPlacement& placement,
                   Interval rows, const Marks& marks, std::byte* scratch) const;

  Context context;
  CannyOptions options;
  image::RowPipeline gradients;
  CannyFamily::Function kernel;
  int32_t low, high;
};

void Canny::State::mark_ridges(const image::InputRows& image,
                               const image::WindowPlacement& placement, Interval rows,
                               const Marks& marks, std::byte* scratch) const {
  const int64_t width = image.width();
  std::memset(scratch, 0, slope_bytes(width));
  const auto slopes = [&](int64_t y) {
    const int64_t slot = y < 0 || y >= image.height() ? 3 : y % 3;
    return reinterpret_cast<int32_t*>(scratch) + kCannyBlock + slot * slope_pitch(width);
  };
  const int64_t first = std::max<int64_t>(rows.begin - 1, 0);
  image::RowBand band(gradients, image, placement, first, scratch + slope_bytes(width));
  for (int64_t y = first; y <= rows.end; ++y) {
    if (y < image.height()) {
      band.advance();
      kernel.measure_slopes(reinterpret_cast<const int16_t*>(band.row_of(kDxStage)),
                            reinterpret_cast<const int16_t*>(band.row_of(kDyStage)), slopes(y),
                            width);
      slopes(y)[width] = 0;
    }
    if (y <= rows.begin) continue;
    uint8_t* row = marks.row(y - 1);
    kernel.mark_ridges(slopes(y - 2), slopes(y - 1), slopes(y), row, width, low, high);
    std::fill(row + width, row + marks.pitch, kernels::kNotAnEdge);
  }
}

Canny::Canny(Context context, double low, double high, const CannyOptions& options) {
  require(low >= 0 && low <= high, "canny: low is ", low, " and high is ", high,
          "; they must have 0 <= low <= high");
  const FloatMode mode(Denormals::kKeep);
  image::require_outer_border("canny", options.border);
  state_ = std::make_shared<State>(
      State{context, options, gradient_pipeline(context, options.size),
            kernels::select<CannyFamily>(context, options.norm == GradientNorm::kL2).function(),
            strength_of(low, options), strength_of(high, options)});
}

Result<TensorInfo> Canny::validate(const TensorInfo& image) const {
  return attempt([&] { return check_canny(image, state_->options); });
}

void Canny::run(const TensorView& image, const MutableView& out) const {
  const Context& context = state_->context;
  const CannyOptions& options = state_->options;
  require_output("canny", out, check_canny(image.info(), options));
  if (out.elements() == 0) return;
  const image::InputRows from(context, image);
  const int64_t height = from.height();
  const int64_t pitch = Marks::pitch_for(from.width());
  const Scratch mark_memory(height * pitch);
  const Scratch stack(height * pitch * static_cast<int64_t>(sizeof(uint32_t)));
  const Marks marks{mark_memory.data<uint8_t>(), pitch, from.width()};

  // Each band follows its own edges, which leaves only those that cross from band to band.
  const int64_t centre = options.size / 2;
  const image::WindowPlacement placement{centre,         centre,         from.width(),
                                         options.border, options.border, options.fill};
  const int64_t bands = state_->gradients.band_count(context, height, from.width());
  const int64_t scratch_bytes =
      State::slope_bytes(from.width()) + state_->gradients.scratch_bytes(from, placement);
  parallel_for(context, bands, {scratch_bytes}, [&](int64_t index, std::byte* scratch) {
    const Interval rows = even_part(height, bands, index);
    state_->mark_ridges(from, placement, rows, marks, scratch);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      follow_edges(marks, rows, y, stack.data<uint32_t>() + rows.begin * pitch);
    }
  });
  for (int64_t band = 1; band < bands; ++band) {
    const int64_t seam = even_part(height, bands, band).begin;
    for (const int64_t y : {seam - 1, seam})
      follow_edges(marks, {0, height}, y, stack.data<uint32_t>());
  }

  const TensorView marked(marks.data, {DType::kUInt8, {height, from.width()}}, {pitch, 1});
  image::map_pixels(context, kernels::PixelOp::kThreshold, marked, marked, out,
                    {.limit = kernels::kWeakEdge, .above = {.value = 255}});
}

}  // namespace swath
