// ROI align and ROI pool differ only in which rows and columns a bin reads, and with what weights.
#include "kernels/roi/roi.h"

#include <cmath>
#include <cstring>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/detection.h"

namespace swath {
namespace {

using kernels::RoiFamily;
using kernels::RoiTap;

constexpr int64_t kMostSamples = 256;

// One bin along one axis of a region.
struct Span {
  double from, to;  // the region's ends, as given
  int64_t bin, bins;
  int64_t pixels;  // of the feature map
};

// Appends a bin's taps, with offsets in pixels, and returns the new end.
using FindTaps = FunctionRef<RoiTap*(const Span&, RoiTap*)>;

RoiTap* aligned_taps(const RoiAlignOptions& options, const Span& span, RoiTap* taps) {
  const double start = span.from * options.spatial_scale - (options.aligned ? 0.5 : 0);
  const double extent = (span.to - span.from) * options.spatial_scale;
  const double side =
      (options.aligned ? extent : std::max(extent, 1.0)) / static_cast<double>(span.bins);
  const double origin = start + side * static_cast<double>(span.bin);
  const auto limit = static_cast<double>(span.pixels);
  // Rounding first keeps a side that is whole in float32 from taking one sample more.
  const double samples = options.sampling_ratio > 0 ? static_cast<double>(options.sampling_ratio)
                                                    : std::ceil(static_cast<float>(side));
  if (!(samples >= 1 && samples < 1e15)) return taps;
  const double spacing = side / samples;
  // A huge region has more samples than there is time for, but few of them fall on the map.
  double first = 0;
  double count = samples;
  if (samples > kMostSamples) {
    first = std::clamp(std::floor((-1 - origin) / spacing) - 1, 0.0, samples);
    count = std::min(samples - first, 2 * limit + 8);
  }

  const bool average = options.mode == RoiMode::kAvg;
  RoiTap* end = taps;
  const auto add = [&](int64_t pixel, double weight) {
    // Sums are separable, so a pixel that neighbouring samples share is read once.
    for (RoiTap* recent = end - std::min<int64_t>(end - taps, 2); recent != end && average;
         ++recent) {
      if (recent->offset == pixel) return void(recent->weight += weight / samples);
    }
    *end++ = {pixel, average ? weight / samples : weight};
  };
  bool any_outside = count < samples;
  for (double i = first; i < first + count; ++i) {
    const double at = origin + (i + 0.5) * spacing;
    if (!(at >= -1 && at <= limit)) {
      any_outside = true;
      continue;
    }
    const double inside = std::clamp(at, 0.0, limit - 1);
    const auto low = static_cast<int64_t>(inside);
    const double fraction = inside - static_cast<double>(low);
    add(low, 1 - fraction);
    add(std::min(low + 1, span.pixels - 1), fraction);
  }
  if (any_outside && !average && end != taps) add(taps->offset, 0);  // such a sample counts as 0
  return end;
}

// In float32, as the peers do, so that a bin's edges fall on the same pixels.
RoiTap* whole_pixel_taps(float spatial_scale, const Span& span, RoiTap* taps) {
  const float start = std::round(static_cast<float>(span.from) * spatial_scale);
  const float extent =
      std::max(std::round(static_cast<float>(span.to) * spatial_scale) - start + 1, 1.0F);
  const float side = extent / static_cast<float>(span.bins);
  const auto pixel = [&](double at) {
    return at > 0 ? static_cast<int64_t>(std::min(at, static_cast<double>(span.pixels))) : 0;
  };
  const int64_t end = pixel(start + std::ceil(static_cast<float>(span.bin + 1) * side));
  for (int64_t i = pixel(start + std::floor(static_cast<float>(span.bin) * side)); i < end; ++i)
    *taps++ = {i, 1};
  return taps;
}

TensorInfo check_regions(std::string_view op, const PerAxis& size, float spatial_scale,
                         Layout layout, const TensorInfo& x, const TensorInfo& rois) {
  require(is_float(x.dtype) && x.shape.rank() == 4, op, ": x is ", x,
          "; it must be floats with four axes");
  require(is_float(rois.dtype) && rois.shape.rank() == 2 && rois.shape[1] == 5, op, ": rois is ",
          rois, "; it must be floats of the shape [R, 5]");
  require_addressable(x.shape);
  const Dims& sides = size.values;
  require((sides.rank() == 1 || sides.rank() == 2) && sides[0] > 0 && sides.back() > 0, op,
          ": size is ", sides, "; it must be one or two positive numbers");
  require(std::isfinite(spatial_scale), op, ": spatial_scale is ", spatial_scale,
          "; it must be finite");
  const int height_axis = layout == Layout::kNCHW ? 2 : 1;
  TensorInfo y = x;
  y.shape[0] = rois.shape[0];
  y.shape[height_axis] = sides[0];
  y.shape[height_axis + 1] = sides.back();
  require_addressable(y.shape);
  return y;
}

TensorInfo check_roi_align(const PerAxis& size, const RoiAlignOptions& options, const TensorInfo& x,
                           const TensorInfo& rois) {
  require(options.sampling_ratio >= 0 && options.sampling_ratio <= kMostSamples,
          "roi_align: sampling_ratio is ", options.sampling_ratio, "; it must be from 0 to ",
          kMostSamples);
  return check_regions("roi_align", size, options.spatial_scale, options.layout, x, rois);
}

void pool_regions(std::string_view op, const Context& context, Layout layout, bool max,
                  FindTaps find_taps, TensorView x, const TensorView& rois, MutableView y) {
  require_apart(op, x, y);
  require_apart(op, rois, y);
  if (y.elements() == 0) return;
  if (layout == Layout::kNCHW) x = transposed(x, {0, 2, 3, 1}), y = transposed(y, {0, 2, 3, 1});
  const ops::DenseInput dense_rois(context, rois, DType::kFloat64);
  const double* regions = dense_rois.view().data<double>();
  for (int64_t r = 0; r < y.shape()[0]; ++r) {
    const double item = regions[5 * r];
    require(item >= 0 && item < static_cast<double>(x.shape()[0]), op, ": region ", r,
            " is in batch item ", item, ", but there are ", x.shape()[0]);
  }
  const DType dtype = ops::working_type(x.dtype());
  const ops::DenseInput input(context, x, dtype);
  // One side of an empty map may be huge, and must not size the tables of taps.
  const bool is_empty = x.elements() == 0;
  const int64_t height = is_empty ? 0 : x.shape()[1], width = is_empty ? 0 : x.shape()[2];
  const int64_t channels = x.shape()[3];
  const TensorInfo pooled{dtype, without_axis(y.shape(), 0)};
  const int64_t pixel_bytes = channels * size_of(dtype);
  const auto kernel = kernels::select<RoiFamily>(context, {dtype, max}).function();

  // A bin has at most two taps for each sample, and one for those outside the map.
  const auto most_taps = [](int64_t pixels) {
    return 2 * std::max(kMostSamples, 2 * pixels + 8) + 1;
  };
  ScratchLayout scratch;
  const auto result = scratch.add<std::byte>(pooled.bytes());
  const auto row_taps = scratch.add<RoiTap>(most_taps(height));
  const auto column_taps = scratch.add<RoiTap>(most_taps(width));
  const auto pool_one = [&](int64_t r, std::byte* memory) {
    const double* region = regions + 5 * r;
    const auto taps_of = [&](const Span& span, int64_t stride, RoiTap* first) {
      const std::span<RoiTap> taps(first, span.pixels > 0 ? find_taps(span, first) : first);
      for (RoiTap& tap : taps) tap.offset *= stride;
      return taps;
    };
    const void* image = selected(input.view(), 0, static_cast<int64_t>(region[0])).data();
    std::byte* to = result.in(memory);
    for (int64_t i = 0; i < pooled.shape[0]; ++i) {
      const auto rows = taps_of({region[2], region[4], i, pooled.shape[0], height},
                                width * channels, row_taps.in(memory));
      for (int64_t j = 0; j < pooled.shape[1]; ++j, to += pixel_bytes) {
        const auto columns = taps_of({region[1], region[3], j, pooled.shape[1], width}, channels,
                                     column_taps.in(memory));
        if (rows.empty() || columns.empty()) {
          std::memset(to, 0, pixel_bytes);
        } else {
          kernel({image, to, channels, rows, columns});
        }
      }
    }
    ops::copy_here(context, {result.in(memory), pooled}, selected(y, 0, r));
  };
  parallel_ranges(context, y.shape()[0], 4.0 * static_cast<double>(pooled.elements()),
                  {.scratch_bytes = scratch.bytes()}, [&](Interval range, std::byte* memory) {
                    for (int64_t r = range.begin; r < range.end; ++r) pool_one(r, memory);
                  });
}

}  // namespace

Result<TensorInfo> RoiAlign::validate(const TensorInfo& x, const TensorInfo& rois) const {
  return attempt([&] { return check_roi_align(size_, options_, x, rois); });
}

void RoiAlign::run(const TensorView& x, const TensorView& rois, const MutableView& y) const {
  require_output("roi_align", y, check_roi_align(size_, options_, x.info(), rois.info()));
  const auto taps = [&](const Span& span, RoiTap* first) {
    return aligned_taps(options_, span, first);
  };
  pool_regions("roi_align", context_, options_.layout, options_.mode == RoiMode::kMax, taps, x,
               rois, y);
}

Result<TensorInfo> RoiPool::validate(const TensorInfo& x, const TensorInfo& rois) const {
  return attempt([&] {
    return check_regions("roi_pool", size_, options_.spatial_scale, options_.layout, x, rois);
  });
}

void RoiPool::run(const TensorView& x, const TensorView& rois, const MutableView& y) const {
  require_output("roi_pool", y,
                 check_regions("roi_pool", size_, options_.spatial_scale, options_.layout, x.info(),
                               rois.info()));
  const auto taps = [&](const Span& span, RoiTap* first) {
    return whole_pixel_taps(options_.spatial_scale, span, first);
  };
  pool_regions("roi_pool", context_, options_.layout, true, taps, x, rois, y);
}

}  // namespace swath
