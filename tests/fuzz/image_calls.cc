// Operators on images and camera frames.
#include "base/check.h"
#include "fuzz/operators.h"
#include "swath/color.h"
#include "swath/edges.h"
#include "swath/filters.h"
#include "swath/pixels.h"
#include "swath/preprocess.h"
#include "swath/pyramid.h"
#include "swath/remap.h"
#include "swath/reorient.h"
#include "swath/resize.h"
#include "swath/statistics.h"
#include "swath/warp.h"

namespace swath::fuzz {
namespace {

Size size(Draw& d) { return {d.number(1, 24), d.number(1, 80)}; }

// For functions that allocate their own output.
Size small_size(Draw& d) { return {d.byte() % 25, d.byte() % 81}; }

Tensor image(Draw& d, DType dtype) {
  const auto [height, width] = size(d);
  return d.tensor({dtype, d.flag() ? Shape{height, width} : Shape{height, width, d.number(1, 5)}},
                  0, 255);
}

Tensor image(Draw& d) {
  return image(d, d.dtype({DType::kUInt8, DType::kUInt8, DType::kUInt16, DType::kFloat32}));
}

PerChannel fill(Draw& d, double low = 0) {
  std::vector<double> values(d.rarely() ? d.byte() % 6 : 1);
  for (double& value : values) value = d.real(low, 255);
  return values;
}

RemapOptions sampling(Draw& d) { return {d.pick<Interpolation>(5), d.pick<Border>(), fill(d)}; }

Matrix3x3 near_identity(Draw& d) {
  Matrix3x3 matrix{d.real(0.5, 2),
                   d.real(-1, 1),
                   d.real(-9, 9),
                   d.real(-1, 1),
                   d.real(0.5, 2),
                   d.real(-9, 9),
                   0,
                   0,
                   1};
  if (d.flag()) std::generate(matrix.begin() + 6, matrix.end(), [&] { return d.real(-1, 1); });
  return matrix;
}

Maps maps(Draw& d, const Context& context) {
  if (d.flag()) {
    const auto [height, width] = size(d);
    const TensorInfo info{d.dtype({DType::kFloat32, DType::kFloat64}), {height, width}};
    return {d.tensor(info, -3, d.byte()), d.tensor(info, -3, d.byte())};
  }
  // A lens gives smooth maps, which take the fast paths.
  Lens lens{{d.real(9, 99), 0, d.real(0, 40), 0, d.real(9, 99), d.real(0, 12), 0, 0, 1},
            std::vector<double>(d.byte() % 16),
            d.pick<LensModel>(),
            d.maybe(near_identity(d))};
  for (double& coefficient : lens.distortion) coefficient = d.real(-0.1, 0.1);
  if (d.rarely()) lens.rotation = near_identity(d);
  return lens_maps(context, small_size(d), lens);
}

// The planes of a frame, and the tensors behind them.
struct DrawnFrame {
  DrawnFrame(Draw& d, PixelFormat format) {
    const auto add = [&](const Shape& shape) {
      planes.push_back(
          d.tensor({format == PixelFormat::kP010 ? DType::kUInt16 : DType::kUInt8, shape}, 0, 255));
    };
    constexpr int64_t kChannels[] = {3, 3, 4, 4, 1, 0, 0, 0, 2, 2, 0, 0, 3, 3};
    const auto [height, width] = small_size(d);
    if (const int64_t channels = kChannels[static_cast<int>(format)]; channels > 0) {
      add({height, width, channels});
    } else if (d.flag()) {
      add({height / 2 * 3, width / 2 * 2});
    } else {
      add({height, width});
      const bool is_444 = format == PixelFormat::kI444,
                 is_planar = is_444 || format == PixelFormat::kI420;
      const Shape chroma = is_444 ? Shape{height, width} : Shape{(height + 1) / 2, (width + 1) / 2};
      add(is_planar ? chroma : Shape{chroma[0], chroma[1], 2});
      if (is_planar) add(chroma);
    }
  }

  Frame frame() const {
    if (planes.size() == 1) return {planes[0]};
    return planes.size() == 2 ? Frame(planes[0], planes[1])
                              : Frame(planes[0], planes[1], planes[2]);
  }

  std::vector<Tensor> planes;
};

void preprocessing(Draw& d, const Context& context) {
  PreprocessOptions options{
      .source = d.pick<PixelFormat>(),
      .color = {d.pick<ColorMatrix>(), d.pick<ColorRange>()},
      .fit = d.pick<Fit>(),
      .interpolation = d.pick<Interpolation>(),
      .antialias = d.flag(),
      .target = d.pick<PixelFormat>(5),
      .fill = fill(d),
      .scale = fill(d),
      .mean = fill(d),
      .std = fill(d, 1),
      .layout = d.pick<Layout>(),
      .dtype = d.dtype({DType::kFloat32, DType::kFloat16, DType::kUInt8, DType::kInt8})};
  if (options.fit == Fit::kCrop) options.crop_fraction = d.real(0.1, 1);
  if (size_of(options.dtype) == 1) options.quantization = quantization(d);
  const Preprocess op(context, size(d), options);
  const DrawnFrame in(d, options.source);
  if (d.byte() % 4 == 3) {
    const Tensor boxes = d.tensor({d.pick<DType>(), {d.number(0, 2), 4}}, -9, 90);
    op.transform_boxes(size(d), boxes);
    const TensorInfo batch = op.validate_boxes(in.frame().info(), boxes.info()).value();
    return op.run_boxes(in.frame(), boxes, d.output(batch));
  }
  const auto crop = d.maybe(Rect{d.number(0, 3), d.number(0, 3), d.number(1, 9), d.number(1, 30)});
  is_valid(op, FrameInfo(enlarged(d, in.planes[0].info())), crop);
  op.run(in.frame(), d.output(op.validate(in.frame().info(), crop).value()), crop);
}

LinearOptions linear(Draw& d) {
  return {d.maybe(d.dtype({DType::kUInt8, DType::kInt16, DType::kFloat32})),
          d.flag() ? 1 : d.real(-2, 2), d.flag() ? 0 : d.real(-9, 9), d.pick<Border>(), fill(d)};
}

RankOptions rank(Draw& d) { return {d.pick<Border>(), fill(d)}; }

Tensor taps(Draw& d, int axes) {
  return d.tensor({d.dtype({DType::kFloat32, DType::kInt32, DType::kUInt8}), d.dims(axes, 1, 7)},
                  -1, 2);
}

int64_t odd_size(Draw& d) { return d.number(1, 9) | 1; }

template <class Morphology>
void morphology(Draw& d, const Context& context) {
  if (d.flag()) return exercise(d, Morphology(context, taps(d, 2), rank(d)), image(d));
  exercise(d, Morphology(context, per_axis(d, 2, 1, 9), rank(d)), image(d));
}

constexpr Call kImageCalls[] = {
    [](Draw& d, const Context& context) {
      const Maps at = maps(d, context);
      const Tensor x = image(d);
      // An empty image may have any number of channels, and the result really has as many.
      require(x.rank() < 3 || x.shape()[2] <= 1024, x.info(), " is too large to try");
      remap(context, x, at.x, at.y, sampling(d));
    },
    [](Draw& d, const Context& context) {
      const Maps at = maps(d, context);
      const Tensor x = image(d);
      const Size source = x.rank() < 2 || d.rarely() ? size(d) : Size{x.shape()[0], x.shape()[1]};
      exercise(d, Remap(context, at.x, at.y, source, sampling(d)), x);
    },
    [](Draw& d, const Context& context) {
      const RemapOptions how = sampling(d);
      exercise(d,
               Warp(context, near_identity(d), size(d),
                    {d.flag(), how.interpolation, how.border, how.fill}),
               image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Resize(context, size(d), {d.pick<Interpolation>(), d.flag()}), image(d));
    },
    preprocessing,
    [](Draw& d, const Context& context) {
      const auto source = d.pick<PixelFormat>();
      const ConvertColor op(context, source, d.pick<PixelFormat>(),
                            {d.pick<ColorMatrix>(), d.pick<ColorRange>()});
      const DrawnFrame in(d, source);
      is_valid(op, FrameInfo(enlarged(d, in.planes[0].info())));
      op.run(in.frame(), d.output(op.validate(in.frame().info()).value()));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = image(d, d.pick<DType>());
      if (x.elements() == 0) return;  // it may have billions of empty planes
      const std::vector<Tensor> planes = split_channels(context, x);
      merge_channels(context, std::vector<TensorView>(planes.begin(), planes.end()));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Filter2D(context, taps(d, 2), linear(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, SeparableFilter(context, taps(d, 1), taps(d, 1), linear(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, BoxFilter(context, per_axis(d, 2, 1, 12), linear(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      const Gaussian gaussian{d.flag() ? 0 : odd_size(d), d.real(0, 3), d.maybe(d.real(0, 3))};
      exercise(d, GaussianBlur(context, gaussian, linear(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Sobel(context, {d.number(0, 2), d.number(0, 2)}, odd_size(d), linear(d)),
               image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Scharr(context, {d.number(0, 1), d.number(0, 1)}, linear(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Reorient(context, d.pick<Reorientation>()), image(d, d.pick<DType>()));
    },
    morphology<Erode>,
    morphology<Dilate>,
    [](Draw& d, const Context& context) {
      if (d.flag()) return exercise(d, MedianFilter(context, taps(d, 2), rank(d)), image(d));
      exercise(d, MedianFilter(context, odd_size(d), rank(d)), image(d));
    },
    [](Draw& d, const Context& context) {
      const Tensor dx = image(d, d.dtype({DType::kInt16, DType::kFloat32}));
      if (d.flag()) return exercise(d, Phase(context, {d.flag()}), dx, d.tensor(dx.info()));
      exercise(d, Magnitude(context, d.pick<GradientNorm>()), dx, d.tensor(dx.info()));
    },
    [](Draw& d, const Context& context) {
      const CannyOptions options{odd_size(d), d.pick<GradientNorm>(), d.pick<Border>(), fill(d)};
      exercise(d, Canny(context, d.real(0, 200), d.real(100, 900), options),
               image(d, DType::kUInt8));
    },
    [](Draw& d, const Context& context) {
      exercise(
          d, Threshold(context, d.real(0, 255), {d.pick<ThresholdMode>(), d.maybe(d.real(0, 255))}),
          image(d));
    },
    [](Draw& d, const Context& context) {
      const Tensor table =
          d.tensor({d.pick<DType>(), d.flag() ? Shape{256} : Shape{256, d.number(1, 4)}});
      exercise(d, LookUp(context, table), image(d, DType::kUInt8));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = image(d);
      const Tensor other = d.tensor({d.dtype({x.dtype(), DType::kFloat32}), x.shape()});
      if (d.flag()) return exercise(d, AbsDiff(context), x, other);
      accumulate_weighted(context, x, other, d.real(0, 1));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = image(d);
      const Tensor total = d.tensor({d.dtype({DType::kInt16, DType::kFloat32}), x.shape()});
      accumulate(context, x, total, {d.flag(), d.number(0, 15)});
    },
    [](Draw& d, const Context& context) {
      exercise(d, PyramidDown(context, {d.pick<Border>(), fill(d)}), image(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, PyramidUp(context, d.rarely() ? std::optional(size(d)) : std::nullopt), image(d));
    },
    [](Draw& d, const Context& context) {
      (d.flag() ? gaussian_pyramid : laplacian_pyramid)(context, image(d), d.number(1, 8),
                                                        {d.pick<Border>(), fill(d)});
    },
    [](Draw& d, const Context& context) {
      const auto range = d.maybe(std::pair(d.real(-9, 99), d.real(99, 300)));
      exercise(d, Histogram(context, {d.number(1, 256), range}), image(d));
    },
    [](Draw& d, const Context& context) { exercise(d, EqualizeHistogram(context), image(d)); },
    [](Draw& d, const Context& context) {
      exercise(d, Integral(context, {d.maybe(d.dtype({DType::kFloat64, DType::kInt32})), d.flag()}),
               image(d));
    },
    [](Draw& d, const Context& context) { exercise(d, MeanStdDev(context), image(d)); },
    [](Draw& d, const Context& context) { min_max(context, image(d)); },
};

}  // namespace

std::span<const Call> image_calls() { return kImageCalls; }

}  // namespace swath::fuzz
