// The taps of a block of pixels are sampled into the rows of a matrix, which multiplies the
// weights.
#include "ops/conv/deformable.h"

#include "cpu/parallel.h"
#include "ops/checks.h"
#include "ops/movement/copy.h"
#include "ops/window/window.h"
#include "swath/elementwise.h"
#include "swath/matmul.h"

namespace swath::ops {
namespace {

// Enough rows to repay the packing of the weights, which each block does again.
constexpr int64_t kSampledBlockBytes = 4 << 20;

Window deformable_window(const ConvOptions& options, const DeformableOperands& operands) {
  const Shape& weights = operands.weights.shape();
  const Dims kernel(std::span(weights.begin() + 2, weights.end()));
  return resolve_window("deform_conv", operands.x.shape(),
                        {kernel, options.stride, options.dilation, options.padding});
}

// Samples one image. Every operand is dense float32, with its channels last.
struct TapSampler {
  // Writes a row of [group, tap, channel of the group].
  void sample_pixel(int64_t pixel, float* row) const {
    const int64_t taps = window[0].kernel * window[1].kernel * window[2].kernel;
    std::fill_n(row, taps * channels, 0.0F);
    for (int64_t part = 0; part < offset_groups; ++part) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t index = (pixel * offset_groups + part) * taps + tap;
        Corners corners{{{0, mask != nullptr ? mask[index] : 1}}, 1};
        int64_t pixels_left = pixel, taps_left = tap, stride = channels;
        for (int axis = 2; axis >= 3 - axes; --axis) {
          const WindowAxis& along = window[axis];
          const int64_t place =
              along.start(pixels_left % along.output) + taps_left % along.kernel * along.dilation;
          const double offset = offsets[index * axes + axis - (3 - axes)];
          corners = spread(corners, static_cast<double>(place) + offset, along.input, stride);
          pixels_left /= along.output;
          taps_left /= along.kernel;
          stride *= along.input;
        }
        add_corners(corners, part, taps, tap, row);
      }
    }
  }

  // The places in the image that one tap reads, and the weight of each.
  struct Corners {
    struct {
      int64_t offset;
      float weight;
    } each[8];
    int count;
  };

  // Takes each corner to the one or two pixels around `place` on a further axis.
  static Corners spread(const Corners& corners, double place, int64_t length, int64_t stride) {
    Corners result;
    result.count = 0;
    if (!(place > -1 && place < static_cast<double>(length))) return result;
    const auto below = static_cast<int64_t>(place + 1) - 1;
    const auto fraction = static_cast<float>(place - static_cast<double>(below));
    for (int64_t at = std::max<int64_t>(below, 0); at < std::min(below + 2, length); ++at) {
      for (int i = 0; i < corners.count; ++i) {
        result.each[result.count++] = {
            corners.each[i].offset + at * stride,
            corners.each[i].weight * (at == below ? 1 - fraction : fraction)};
      }
    }
    return result;
  }

  // The channels of one offset group may lie in several of the convolution's groups.
  void add_corners(const Corners& corners, int64_t part, int64_t taps, int64_t tap,
                   float* row) const {
    const int64_t per_group = channels / groups;
    const Interval own = even_part(channels, offset_groups, part);
    for (int64_t first = own.begin, end = 0; first < own.end; first = end) {
      const int64_t group = first / per_group;
      end = std::min(own.end, (group + 1) * per_group);
      float* __restrict to = row + (group * taps + tap) * per_group + first % per_group;
      for (int i = 0; i < corners.count; ++i) {
        const float* from = image + corners.each[i].offset + first;
        const float weight = corners.each[i].weight;
        for (int64_t c = 0; c < end - first; ++c) to[c] += weight * from[c];
      }
    }
  }

  Window window;
  int axes;
  int64_t channels, groups, offset_groups;
  const float *image, *offsets, *mask;
};

}  // namespace

TensorInfo check_deformable_conv(const DeformableOptions& options,
                                 const DeformableOperands& operands) {
  const TensorInfo &x = operands.x.info(), &weights = operands.weights.info();
  require_fits_float32("deform_conv", "x", x.dtype);
  const int rank = channels_first_shape("deform_conv", x.shape, Layout::kNCHW).rank();
  const int64_t channels = x.shape[1], groups = options.conv.groups;
  require(weights.shape.rank() == rank, "deform_conv: the weights are ", weights, "; they need ",
          rank, " axes");
  require(groups > 0 && channels > 0 && channels % groups == 0 && weights.shape[0] % groups == 0 &&
              weights.shape[1] == channels / groups && weights.dtype == x.dtype,
          "deform_conv: the weights are ", weights, ", which do not suit ", x, " in ", groups,
          " groups");
  require(options.offset_groups > 0 && channels % options.offset_groups == 0,
          "deform_conv: offset_group is ", options.offset_groups, "; it must divide the ", channels,
          " channels");
  const Shape y = window_output_shape(deformable_window(options.conv, operands), x.shape[0],
                                      weights.shape[0], rank, Layout::kNCHW);
  const auto check = [&](const char* name, const TensorView* given, const Shape& shape) {
    if (given == nullptr) return;
    const TensorInfo wanted{x.dtype, shape};
    require(given->info() == wanted, "deform_conv: ", name, " is ", given->info(), "; it must be ",
            wanted);
  };
  Shape per_tap = y;
  per_tap[1] = checked_mul(options.offset_groups, product(weights.shape, 2));
  check("the mask", operands.mask, per_tap);
  per_tap[1] = checked_mul(per_tap[1], rank - 2);
  check("the offset", &operands.offsets, per_tap);
  check("the bias", operands.bias, {y[1]});
  return {x.dtype, y};
}

void deformable_conv(const Context& context, const DeformableOptions& options,
                     const DeformableOperands& operands, const MutableView& y) {
  if (y.elements() == 0) return;
  const Dims order = channels_last_order(y.rank());
  const auto floats = [&](const TensorView& view) {
    return DenseInput(context, view, DType::kFloat32, order);
  };
  const DenseInput x = floats(operands.x), weights = floats(operands.weights),
                   offsets = floats(operands.offsets);
  std::optional<DenseInput> mask;
  if (operands.mask != nullptr) mask.emplace(context, *operands.mask, DType::kFloat32, order);
  const DenseOutput output(context, y, DType::kFloat32, order);

  const int64_t images = y.shape()[0], pixels = product(y.shape(), 2), groups = options.conv.groups;
  const int64_t filters = y.shape()[1] / groups, depth = product(operands.weights.shape(), 1);
  const TensorView matrices =
      reframed(weights.view(), {groups, depth, filters}, {filters * depth, 1, depth});
  const MutableView sums = reshaped(output.view(), {images, pixels, groups, filters});
  const int64_t row_length = groups * depth;
  const int64_t block = std::clamp<int64_t>(kSampledBlockBytes / 4 / row_length, 1, pixels);
  const ScratchTensor sampled({DType::kFloat32, {block, groups, depth}});

  for (int64_t image = 0; image < images; ++image) {
    const auto of_image = [&](const DenseInput& all) {
      return selected(all.view(), 0, image).data<float>();
    };
    const TapSampler sampler{deformable_window(options.conv, operands),
                             y.rank() - 2,
                             operands.x.shape()[1],
                             groups,
                             options.offset_groups,
                             of_image(x),
                             of_image(offsets),
                             mask ? of_image(*mask) : nullptr};
    for (int64_t first = 0; first < pixels; first += block) {
      const int64_t count = std::min(block, pixels - first);
      parallel_ranges(context, count, 2.0 * static_cast<double>(row_length), [&](Interval rows) {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          sampler.sample_pixel(first + row, sampled.data<float>() + row * row_length);
        }
      });
      MatMul(context).run(transposed(sliced<TensorView>(sampled, 0, 0, count), {1, 0, 2}), matrices,
                          transposed(sliced(selected(sums, 0, image), 0, first, count), {1, 0, 2}));
    }
  }
  if (operands.bias != nullptr) {
    const DenseInput bias(context, *operands.bias, DType::kFloat32);
    Binary(context, BinaryKind::kAdd).run(sums, reshaped(bias.view(), {groups, filters}), sums);
  }
  output.finish();
}

}  // namespace swath::ops
