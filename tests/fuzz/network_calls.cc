// The layers of neural networks.
#include "base/dtypes.h"
#include "base/views.h"
#include "fuzz/operators.h"
#include "swath/boxes.h"
#include "swath/grid_sample.h"
#include "swath/interpolate.h"
#include "swath/normalization.h"
#include "swath/pooling.h"
#include "swath/rotary.h"
#include "swath/shuffle.h"

namespace swath::fuzz {
namespace {

Tensor floats(Draw& d, int least_rank, int most_rank) {
  return d.tensor({d.float_type(), d.shape(least_rank, most_rank)});
}

// A batch of images, or of signals or volumes.
struct Batch {
  Batch(Draw& d, DType dtype, int least_rank = 3, int most_rank = 5)
      : layout(d.pick<Layout>()),
        x(d.tensor({dtype, d.shape(least_rank, most_rank)})),
        axes(x.rank() - 2) {
    if (axes >= 0) channels = layout == Layout::kNCHW ? x.shape()[1] : x.shape().back();
  }

  Layout layout;
  Tensor x;
  int axes;
  int64_t channels = 1;
};

// The tensors behind an `Affine`.
struct AffineTensors {
  AffineTensors(Draw& d, const Shape& shape)
      : scale(d.maybe(d.tensor({d.float_type(), shape}))),
        bias(d.maybe(d.tensor({d.float_type(), shape}))) {}
  operator Affine() const { return {scale, bias}; }

  std::optional<Tensor> scale, bias;
};

void pooling(Draw& d, const Context& context) {
  const Batch in(d, d.flag() ? d.float_type() : d.dtype({DType::kUInt8, DType::kInt8}));
  const auto kind = d.pick<PoolKind>();
  PoolOptions options{.layout = in.layout};
  if (d.byte() % 8 != 7) {
    options = {per_axis(d, in.axes, 1, 4), per_axis(d, in.axes, 1, 3), padding(d, in.axes),
               d.flag() ? 1 : per_axis(d, in.axes, 1, 3), d.flag()};
    options.layout = in.layout;
  }
  (kind == PoolKind::kMax ? options.finite : options.count_include_pad) = d.flag();
  if (!is_float(in.x.dtype())) {
    options.input_quantization = quantization(d);
    options.output_quantization = d.maybe(quantization(d));
  }
  if (kind != PoolKind::kMax || d.flag()) return exercise(d, Pool(context, kind, options), in.x);
  options.indices = d.pick<IndexKind>();
  const Pool op(context, kind, options);
  is_valid(op, enlarged(d, in.x.info()));
  const Tensor indices = d.output(op.validate_indices(in.x.info()).value());
  op.run(in.x, d.output({in.x.dtype(), indices.shape()}), indices);
}

void unpooling(Draw& d, const Context& context) {
  const Batch in(d, d.dtype({DType::kFloat32, DType::kFloat16, DType::kUInt8}));
  const UnpoolOptions options{per_axis(d, in.axes, 1, 4),
                              per_axis(d, in.axes, 1, 3),
                              padding(d, in.axes),
                              per_axis(d, in.axes, 1, 2),
                              d.pick<IndexKind>(),
                              d.flag() ? PerAxis() : per_axis(d, in.axes, 1, 30),
                              in.layout,
                              static_cast<int32_t>(d.number(0, 0))};
  const DType dtype = options.kind >= IndexKind::kPlane ? DType::kInt64 : DType::kUInt32;
  exercise(d, MaxUnpool(context, options), in.x, d.tensor({dtype, in.x.shape()}, 0, d.byte() % 9));
}

// Rows of batch item and corners.
Tensor regions(Draw& d) {
  const Tensor rois = d.tensor({DType::kFloat32, {d.number(0, 3), 5}}, -2, 12);
  if (rois.dtype() != DType::kFloat32 || rois.rank() != 2 || rois.elements() == 0) return rois;
  for (int64_t row = 0; row < rois.shape()[0]; ++row) {
    *selected(rois, 0, row).data<float>() = static_cast<float>(d.number(0, 0));
  }
  return rois;
}

template <class Shuffle>
void depth_shuffle(Draw& d, const Context& context) {
  const Batch in(d, d.pick<DType>(), 4, 4);
  exercise(d, Shuffle(context, {d.number(1, 3), d.pick<DepthOrder>(), in.layout}), in.x);
}

template <class Shuffle>
void batch_shuffle(Draw& d, const Context& context) {
  const Batch in(d, d.pick<DType>(), 4, 4);
  exercise(d, Shuffle(context, {per_axis(d, 2, 1, 2), padding(d, 2), in.layout}), in.x);
}

void priors(Draw& d, const Context& context) {
  const auto sizes = [&](size_t count) {
    std::vector<float> numbers(count);
    for (float& number : numbers) number = d.single(0.2, 9);
    return numbers;
  };
  const size_t count = 1 + d.byte() % 2;
  const PriorBoxOptions options{sizes(count),
                                sizes(d.byte() % 3),
                                sizes(d.byte() % 3),
                                d.flag(),
                                d.flag(),
                                d.maybe(std::array{d.single(1, 9), d.single(1, 9)}),
                                d.single(0, 1)};
  prior_boxes(context, {d.byte() % 9, d.byte() % 9}, {d.number(1, 99), d.number(1, 99)}, options);
}

void proposals(Draw& d, const Context& context) {
  const ProposalOptions options{d.single(1, 16), d.single(0, 2), d.number(0, 40), d.number(0, 9),
                                d.single(0, 1),  d.flag(),       d.pick<Layout>()};
  Shape shape = d.dims(4, 0, 4);
  if (shape.rank() != 4) return;
  const Tensor scores = d.tensor({d.float_type(), shape});
  int64_t& channels = shape[options.layout == Layout::kNCHW ? 1 : 3];
  const Tensor anchors = d.tensor({d.float_type(), {channels, 4}}, -9, 9);
  channels = channels % 1024 * 4;
  region_proposals(context, scores, d.tensor({d.float_type(), shape}), anchors,
                   {d.number(1, 99), d.number(1, 99)}, options);
}

void detections(Draw& d, const Context& context) {
  const int64_t count = d.number(0, 40), classes = d.number(1, 4);
  const DecodeBoxesOptions decoding{d.pick<BoxCoding>(),
                                    {d.single(0.1, 1), 1, d.single(0.1, 1), 1},
                                    d.pick<BoxFormat>(),
                                    d.single(1, 99),
                                    d.flag(),
                                    d.maybe(Size{d.number(1, 9), d.number(1, 9)})};
  const Tensor boxes = d.tensor({d.float_type(), {count, 4}});
  const Tensor deltas =
      d.tensor({d.float_type(), d.flag() ? Shape{count, 4} : Shape{count, classes, 4}});
  const DetectionOptions options{d.single(0, 1),  d.maybe(d.single(-1, 1)), d.number(0, 9),
                                 d.number(0, 40), d.number(0, 20),          d.maybe(d.number(0, 0)),
                                 d.number(0, 2)};
  const Tensor decoded = decode_boxes(context, boxes, deltas, decoding);
  select_detections(context, decoded, d.tensor({d.float_type(), {count, classes}}), options);
}

constexpr Call kNetworkCalls[] = {
    priors,
    proposals,
    detections,
    pooling,
    unpooling,
    [](Draw& d, const Context& context) {
      const Tensor x = floats(d, 1, 4);
      exercise(d, Softmax(context, {axis_of(d, x), d.single(-2, 2), d.flag()}), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = floats(d, 1, 4);
      const AffineTensors affine(d, d.broadcastable(x.shape()));
      exercise(d, LayerNorm(context, affine, {axis_of(d, x), d.single(0, 1), d.flag()}), x);
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.float_type(), 2);
      const Tensor mean = d.tensor({d.float_type(), {in.channels}});
      const Tensor variance = d.tensor(mean.info(), 0);
      const AffineTensors affine(d, {in.channels});
      exercise(d, BatchNorm(context, mean, variance, affine, {d.single(0, 1), in.layout}), in.x);
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.float_type(), 2);
      const AffineTensors affine(d, {in.channels});
      exercise(d, GroupNorm(context, d.maybe(d.number(1, 3)), affine, {d.single(0, 1), in.layout}),
               in.x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = floats(d, 1, 4);
      exercise(d, MeanVarianceNorm(context, d.dims(d.byte() % 3, -1, x.rank() - 2), d.single(0, 1)),
               x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = floats(d, 1, 4);
      exercise(d, LpNorm(context, {axis_of(d, x), d.number(1, 2)}), x);
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.float_type());
      const LocalResponseNormOptions options{d.single(0, 1), d.single(0, 1), d.single(0, 2),
                                             in.layout, d.number(0, 2)};
      exercise(d, LocalResponseNorm(context, d.number(1, 7), options), in.x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = floats(d, 1, 4);
      Shape shape = d.broadcastable(x.shape());
      if (shape.rank() > 0) shape[shape.rank() - 1] = x.shape().back() / (2 + d.byte() % 2);
      exercise(d, RotaryEmbedding(context, {d.flag()}), x, d.tensor({x.dtype(), shape}),
               d.tensor({x.dtype(), shape}));
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.pick<DType>());
      exercise(d, ChannelShuffle(context, d.number(1, 3), in.layout), in.x);
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.flag() ? d.float_type() : d.pick<DType>());
      Shape grid = d.shape(std::max(in.axes, 0) + 1, std::max(in.axes, 0) + 1);
      grid[0] = in.x.rank() > 0 ? in.x.shape()[0] : 1;
      grid.push_back(in.axes);
      const GridSample op(context,
                          {d.pick<Interpolation>(), d.pick<Border>(), d.flag(), in.layout});
      exercise(d, op, in.x, d.tensor({d.float_type(), grid}, -2, 2));
    },
    [](Draw& d, const Context& context) {
      const int axes = 2 + d.byte() % 2;
      exercise(d, AffineGrid(context, d.dims(axes, 0, 20), d.flag()),
               d.tensor({d.float_type(), {d.byte() % 3, axes, axes + 1}}));
    },
    depth_shuffle<SpaceToDepth>,
    depth_shuffle<DepthToSpace>,
    batch_shuffle<SpaceToBatch>,
    batch_shuffle<BatchToSpace>,
    [](Draw& d, const Context& context) {
      const NonMaxSuppression op(context, {d.single(0, 1), d.maybe(d.single(-1, 1)), d.number(0, 9),
                                           d.pick<BoxFormat>(), d.number(0, 50)});
      const Shape batch{d.number(1, 2), d.number(1, 3), d.number(0, 40)};
      const bool single = d.flag();
      const Tensor boxes =
          d.tensor({d.float_type(), single ? Shape{batch[2], 4} : Shape{batch[0], batch[2], 4}});
      exercise(d, op, boxes, d.tensor({boxes.dtype(), single ? Shape{batch[2]} : batch}));
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.dtype({DType::kFloat32}), 4, 4);
      const RoiAlignOptions options{d.single(0.1, 2), d.number(0, 3), d.flag(), d.pick<RoiMode>(),
                                    in.layout};
      exercise(d, RoiAlign(context, per_axis(d, 2, 1, 5), options), in.x, regions(d));
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.dtype({DType::kFloat32}), 4, 4);
      exercise(d, RoiPool(context, per_axis(d, 2, 1, 5), {d.single(0.1, 2), in.layout}), in.x,
               regions(d));
    },
    [](Draw& d, const Context& context) {
      const Batch in(d, d.dtype({DType::kFloat32, DType::kUInt8}), 4, 4);
      const int64_t count = d.byte() % 4;
      crop_and_resize(context, in.x, d.tensor({DType::kFloat32, {count, 4}}, -0.5, 1.5),
                      d.tensor({d.dtype({DType::kInt32, DType::kInt64}), {count}}, 0, 0),
                      {d.byte() % 9, d.byte() % 9},
                      {d.pick<Interpolation>(), d.real(0, 9), in.layout});
    },
};

}  // namespace

std::span<const Call> network_calls() { return kNetworkCalls; }

}  // namespace swath::fuzz
