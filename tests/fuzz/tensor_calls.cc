// Operators on tensors of any rank.
#include "base/arithmetic.h"
#include "base/views.h"
#include "fuzz/operators.h"
#include "swath/activation.h"
#include "swath/elementwise.h"
#include "swath/indexing.h"
#include "swath/interpolate.h"
#include "swath/movement.h"
#include "swath/range.h"
#include "swath/reduction.h"
#include "swath/signal.h"

namespace swath::fuzz {
namespace {

Tensor anything(Draw& d, int least_rank = 1) {
  return d.tensor({d.flag() ? DType::kFloat32 : d.pick<DType>(), d.shape(least_rank, 5)});
}

Dims some_axes(Draw& d, const TensorView& x) { return d.dims(d.byte() % 3, -1, x.rank() - 2); }

Arange::Number range_number(Draw& d) {
  return d.flag() ? Arange::Number(d.number(-50, 200)) : Arange::Number(d.real(-50, 50));
}

Tensor indices_for(Draw& d, const TensorView& x, Indexing indexing) {
  Shape shape = indexing == Indexing::kElements ? x.shape() : d.shape(1, 2);
  if (indexing == Indexing::kTuples) shape[shape.rank() - 1] = d.number(1, x.rank());
  return d.tensor({d.dtype({DType::kInt32, DType::kInt64}), shape}, -1, d.byte() % 3);
}

template <class Join>
void join(Draw& d, const Context& context) {
  std::vector<Tensor> parts{anything(d)};
  while (parts.size() < 5 && d.flag()) parts.push_back(d.tensor(parts[0].info()));
  exercise_list(d, Join(context, axis_of(d, parts[0])), parts);
}

void interpolation(Draw& d, const Context& context) {
  const Tensor x = anything(d);
  const Interpolate op(
      context, {d.pick<Interpolation>(), d.pick<CoordinateMode>(), d.pick<NearestMode>(), d.flag(),
                d.real(-1, 0), d.flag(), d.real(0, 9)});
  InterpolateTarget target{x.shape()};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (d.flag()) continue;
    target.shape[axis] = d.number(1, 20);
    const double ratio =
        static_cast<double>(target.shape[axis]) / static_cast<double>(x.shape()[axis]);
    target.axes[axis] = {d.flag() ? 0 : ratio * d.real(1, 1.02), d.real(-1, 1), d.real(0, 2)};
  }
  is_valid(op, enlarged(d, x.info()), target);
  op.run(x, target, d.output(op.validate(x.info(), target).value()));
}

Tensor signal(Draw& d) {
  Shape shape = d.shape(1, 3);
  shape.push_back(d.number(1, 2));
  return d.tensor({d.float_type(), shape});
}

template <class Convert>
void convert_levels(Draw& d, const Context& context) {
  const DType levels = d.dtype({DType::kUInt8, DType::kInt8, DType::kInt16, DType::kInt32});
  const DType reals = d.float_type();
  const Shape shape = d.shape(1, 4);
  const int axis = d.byte() % shape.rank();
  const int64_t block = d.flag() ? 0 : d.number(1, 9);
  Shape scales = block > 0 ? shape : d.flag() ? Shape{shape[axis]} : Shape();
  if (block > 0) scales[axis] = ceil_div(shape[axis], block);
  const Convert op(context, {d.number(axis, axis), block});
  exercise(d, op, d.tensor({std::is_same_v<Convert, Quantize> ? reals : levels, shape}),
           d.tensor({reals, scales}, 0.01, 2), d.tensor({levels, scales}));
}

constexpr Call kTensorCalls[] = {
    convert_levels<Quantize>,
    convert_levels<Dequantize>,
    [](Draw& d, const Context& context) { exercise(d, DynamicQuantize(context), anything(d, 0)); },
    [](Draw& d, const Context& context) {
      exercise(d, QuantizedActivate(context, activation(d), requantization(d)),
               d.tensor({byte_type(d), d.shape(0, 4)}, -128, 127));
    },
    [](Draw& d, const Context& context) {
      const Tensor a = d.tensor({byte_type(d), d.shape(0, 4)}, -128, 127);
      const QuantizedBinaryOptions options{quantization(d), quantization(d), quantization(d),
                                           d.maybe(byte_type(d)),
                                           d.flag() ? Activation() : activation(d)};
      exercise(d, QuantizedBinary(context, d.pick<BinaryKind>(4), options), a,
               d.tensor({byte_type(d), d.broadcastable(a.shape())}, -128, 127));
    },
    [](Draw& d, const Context& context) {
      const Tensor a = d.tensor({byte_type(d), d.shape(1, 4)});
      const Tensor b = d.tensor(a.info());
      quantized_concat(context, std::vector<TensorView>{a, b}, axis_of(d, a),
                       std::vector(d.rarely() ? 1 : 2, quantization(d)), quantization(d));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Activate(context, activation(d)), anything(d, 0));
    },
    [](Draw& d, const Context& context) {
      exercise(d, Unary(context, d.pick<UnaryKind>()), anything(d, 0));
    },
    [](Draw& d, const Context& context) {
      const Tensor a = anything(d, 0);
      const Tensor b = d.tensor({a.dtype(), d.broadcastable(a.shape())}, d.flag() ? 1 : -4);
      const bool swapped = d.flag();
      exercise(d, Binary(context, d.pick<BinaryKind>()), swapped ? b : a, swapped ? a : b);
    },
    [](Draw& d, const Context& context) {
      const Tensor a = anything(d, 0);
      const Tensor b = d.tensor({a.dtype(), d.broadcastable(a.shape())});
      exercise(d, Where(context), d.tensor({DType::kBool, d.broadcastable(a.shape())}, 0, 1), a, b);
    },
    [](Draw& d, const Context& context) {
      exercise(d, Cast(context, d.pick<DType>()), anything(d, 0));
    },
    [](Draw& d, const Context& context) {
      exercise(d,
               Arange(context, range_number(d), range_number(d), range_number(d), d.pick<DType>()));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d, 0);
      exercise(d, Reduce(context, d.pick<ReduceKind>(), {some_axes(d, x), d.flag()}), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      exercise(d, ArgReduce(context, d.pick<Extreme>(2), {axis_of(d, x), d.flag(), d.flag()}), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      const TopK op(context, d.number(0, 4), {axis_of(d, x), d.flag()});
      is_valid(op, enlarged(d, x.info()));
      const Tensor values = d.output(op.validate(x.info()).value());
      op.run(x, values, d.output({DType::kInt64, values.shape()}));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      exercise(d,
               Cumulative(context, d.pick<CumulativeKind>(2), {axis_of(d, x), d.flag(), d.flag()}),
               x);
    },
    join<Concat>,
    join<Stack>,
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      const int64_t first = d.number(0, 2);
      const int64_t rest = x.rank() > 0 && first >= 0 ? x.shape().back() - first : d.extreme();
      const Split op(context, d.number(-1, -1), {first, d.number(0, 0), rest});
      std::vector<Tensor> parts;
      for (const TensorInfo& info : op.validate(x.info()).value()) parts.push_back(d.output(info));
      op.run(x, std::vector<MutableView>(parts.begin(), parts.end()));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      std::vector<SliceRange> ranges(d.byte() % 3);
      for (SliceRange& range : ranges) {
        range = {axis_of(d, x), d.maybe(d.number(-9, 9)), d.maybe(d.number(-9, 9)),
                 d.number(-3, 3)};
      }
      exercise(d, Slice(context, ranges), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      exercise(d, Reverse(context, some_axes(d, x)), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d, 0);
      Dims order = d.rarely() ? d.dims(x.rank(), -2, 4) : row_major_order(x.rank());
      for (int i = 1; i < order.rank(); ++i) std::swap(order[i], order[d.byte() % i]);
      exercise(d, Transpose(context, order), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      const PadOptions options{d.dims(x.rank(), -1, 4), d.dims(x.rank(), 0, 3), d.pick<PadMode>(),
                               d.real(0, 128)};
      exercise(d, Pad(context, options), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d, 0);
      exercise(d, Tile(context, d.dims(x.rank(), 1, 3)), x);
    },
    [](Draw& d, const Context& context) {
      Fill(context, d.real(-64, 64)).run(d.output({d.pick<DType>(), d.shape(0, 4)}));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      const GatherOptions options{d.flag() ? 0 : axis_of(d, x), d.pick<Indexing>()};
      exercise(d, Gather(context, options), x, indices_for(d, x, options.indexing));
    },
    [](Draw& d, const Context& context) {
      const Tensor x = anything(d);
      const GatherOptions where{d.flag() ? 0 : axis_of(d, x), d.pick<Indexing>()};
      const Tensor indices = indices_for(d, x, where.indexing);
      const Tensor updates =
          d.tensor(Gather(context, where).validate(x.info(), indices.info()).value());
      exercise(d, Scatter(context, {where.axis, where.indexing, d.pick<ScatterReduction>()}), x,
               indices, updates);
    },
    interpolation,
    [](Draw& d, const Context& context) {
      const Tensor x = signal(d);
      const int64_t axis = d.flag() ? -2 : axis_of(d, x);
      exercise(d, Fft(context, {axis, d.maybe(d.number(1, 100)), d.flag(), d.flag()}), x);
    },
    [](Draw& d, const Context& context) {
      const Tensor x = signal(d);
      const int64_t length = d.number(1, 8);
      const Tensor window = d.flag() ? d.tensor({x.dtype(), {length}}) : Tensor();
      const auto given = window.elements() > 0 ? std::optional<TensorView>(window) : std::nullopt;
      exercise(d, Stft(context, length, d.number(1, 5), {given, d.flag()}), x);
    },
};

}  // namespace

std::span<const Call> tensor_calls() { return kTensorCalls; }

}  // namespace swath::fuzz
