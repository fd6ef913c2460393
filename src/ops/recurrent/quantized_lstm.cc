// The products are quantized ones with float32 results. The gates take only additions,
// multiplications and divisions, which round alike on every CPU.
#include "swath/quantized_lstm.h"

#include <cmath>
#include <cstring>

#include "base/dtypes.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

constexpr std::string_view kLstmOp = "quantized_lstm";

// Every CPU's baseline has vectors of this size.
using Four [[gnu::vector_size(16)]] = float;

// `to[i] = formula(from[i]...)`
template <class Formula, class... Floats>
[[gnu::flatten]] void map_fours(int64_t count, float* to, const Formula& formula,
                                const Floats*... from) {
  const auto step = [&](int64_t at, size_t lanes) {
    const auto load = [&](const float* line) {
      Four values{};
      std::memcpy(&values, line + at, lanes * sizeof(float));
      return values;
    };
    const Four result = formula(load(from)...);
    std::memcpy(to + at, &result, lanes * sizeof(float));
  };
  int64_t at = 0;
  for (; at + 4 <= count; at += 4) step(at, 4);
  if (at < count) step(at, count % 4);
}

// NaN becomes `low`.
Four limited(Four x, float low, float high) {
  x = x > low ? x : Four{} + low;
  return x < high ? x : Four{} + high;
}

// Ties go to even.
Four whole_number(Four x, float low, float high) {
  return limited(x, low, high) + 0x1.8p23F - 0x1.8p23F;
}

// A Pade approximant, up to where it reaches one. Within 8e-6.
Four rational_tanh(Four x) {
  x = limited(x, -6.297F, 6.297F);
  const Four s = x * x;
  return x * (34459425.0F + s * (4729725.0F + s * (135135.0F + s * (990.0F + s)))) /
         (34459425.0F + s * (16216200.0F + s * (945945.0F + s * (13860.0F + s * 45.0F))));
}

Four rational_sigmoid(Four x) { return rational_tanh(x * 0.5F) * 0.5F + 0.5F; }

void normalize_gate(float* gate, int64_t count, const float* scales, const float* biases) {
  constexpr double kEpsilon = 1e-8;
  double sum = 0, squares = 0;
  for (const double value : std::span(gate, count)) sum += value, squares += value * value;
  const double mean = sum / static_cast<double>(count);
  const double variance = std::max(squares / static_cast<double>(count) - mean * mean, 0.0);
  const auto centre = static_cast<float>(mean);
  const auto factor = static_cast<float>(1 / std::sqrt(variance + kEpsilon));
  map_fours(
      count, gate, [=](Four x, Four a, Four b) { return (x - centre) * factor * a + b; }, gate,
      scales, biases);
}

// Returns the number of units.
int64_t check_lstm(const QuantizedLstmWeights& weights, const QuantizedLstmOptions& options) {
  const Shape& input = weights.input.levels.shape();
  require(input.rank() == 2 && input[0] > 0 && input[0] % 4 == 0, kLstmOp,
          ": the input weights are ", input, "; they must be [4 * units, inputs]");
  const int64_t units = input[0] / 4;
  int64_t outputs = units;
  if (weights.projection) {
    const Shape& projection = weights.projection->levels.shape();
    require(projection.rank() == 2 && projection[0] > 0 && projection[1] == units, kLstmOp,
            ": the projection is ", projection, "; it must be [outputs, ", units, "]");
    outputs = projection[0];
  }
  require(weights.hidden.levels.shape() == Shape{4 * units, outputs}, kLstmOp,
          ": the hidden weights are ", weights.hidden.levels.shape(), "; they must be ",
          Shape{4 * units, outputs});
  const auto require_shape = [](const char* name, const std::optional<TensorView>& given,
                                const Shape& shape) {
    if (!given) return;
    require(is_float(given->dtype()) && given->shape() == shape, kLstmOp, ": ", name, " is ",
            given->info(), "; it must be floats of ", shape);
  };
  require_shape("peepholes", weights.peepholes, {3 * units});
  require_shape("norm", weights.norm, {2, 4 * units});
  require(!options.unprojected || weights.projection, kLstmOp, ": unprojected needs a projection");
  for (const float scale : {options.cell_scale, options.hidden.scale,
                            options.unprojected.value_or(options.hidden).scale}) {
    require(scale > 0 && std::isnormal(scale), kLstmOp, ": a state's scale is ", scale,
            "; it must be positive and finite");
  }
  require(options.cell_clip.value_or(1) > 0, kLstmOp, ": cell_clip is ",
          options.cell_clip.value_or(1), "; it must be positive");
  return units;
}

QuantizedMatMul product_with(const Context& context, QuantizedWeights weights,
                             const Requantization& requantization) {
  weights.levels = transposed(weights.levels, {1, 0});
  return {context, weights, requantization};
}

}  // namespace

struct QuantizedLstm::State {
  State(const Context& context, const QuantizedLstmWeights& weights,
        const QuantizedLstmOptions& options)
      : context(context),
        options(options),
        units(check_lstm(weights, options)),
        inputs(weights.input.levels.shape()[1]),
        outputs(weights.hidden.levels.shape()[1]),
        from_input(product_with(context, weights.input, {options.input, {}, DType::kFloat32})),
        from_hidden(product_with(context, weights.hidden, {options.hidden, {}, DType::kFloat32})) {
    if (weights.projection) {
      projection = product_with(context, *weights.projection, {gated(), options.hidden});
    }
    if (weights.peepholes) peepholes = cast(context, *weights.peepholes, DType::kFloat32);
    if (weights.norm) norm = cast(context, *weights.norm, DType::kFloat32);
  }

  // Of what the output gate lets through.
  Quantization gated() const { return options.unprojected.value_or(options.hidden); }

  TensorInfo check(const TensorInfo& x) const {
    require((x.dtype == DType::kUInt8 || x.dtype == DType::kInt8) && x.shape.rank() == 3 &&
                x.shape[2] == inputs,
            kLstmOp, ": x is ", x, "; it must be uint8 or int8 of [steps, batch, ", inputs, "]");
    from_input.validate(x).value();
    from_hidden.validate({x.dtype, {x.shape[1], outputs}}).value();
    if (projection) projection->validate({x.dtype, {x.shape[1], units}}).value();
    const Shape shape{x.shape[0], x.shape[1], outputs};
    require_addressable(shape);
    return {x.dtype, shape};
  }

  // One batch item's step. `gates` holds the input's share, and `cell` holds levels.
  void advance(float* gates, const float* recurrent, float* cell, DType dtype, uint8_t* to) const {
    map_fours(
        4 * units, gates, [](Four a, Four b) { return a + b; }, gates, recurrent);
    const float step = options.cell_scale;
    const auto finished = [&](int64_t index) {
      float* gate = gates + index * units;
      if (peepholes && index < 3) {
        map_fours(
            units, gate, [=](Four x, Four weight, Four c) { return x + weight * (c * step); }, gate,
            peepholes->data<float>() + index * units, cell);
      }
      if (norm) {
        const float* scales = norm->data<float>() + index * units;
        normalize_gate(gate, units, scales, scales + 4 * units);
      }
      return gate;
    };
    const float limit = options.cell_clip.value_or(INFINITY) / step;
    const float least = std::max<float>(-limit, INT16_MIN),
                most = std::min<float>(limit, INT16_MAX);
    const auto next_cell = [=, coupled = options.input_forget](Four c, Four i, Four f, Four g) {
      const Four input = rational_sigmoid(i), forget = coupled ? 1 - input : rational_sigmoid(f);
      return whole_number(forget * c + input * rational_tanh(g) / step, least, most);
    };
    map_fours(units, cell, next_cell, cell, finished(0), finished(2), finished(3));

    const Quantization out = gated();
    const auto lowest = static_cast<float>((dtype == DType::kInt8 ? -128 : 0) - out.zero_point);
    const auto next_hidden = [=](Four c, Four o) {
      const Four real = rational_sigmoid(o) * rational_tanh(c * step);
      return whole_number(real / out.scale, lowest, lowest + 255);
    };
    map_fours(units, gates, next_hidden, cell, finished(1));
    for (int64_t i = 0; i < units; ++i) {
      to[i] = static_cast<uint8_t>(static_cast<int32_t>(gates[i]) + out.zero_point);
    }
  }

  Context context;
  QuantizedLstmOptions options;
  int64_t units, inputs, outputs;
  QuantizedMatMul from_input, from_hidden;
  std::optional<QuantizedMatMul> projection;
  std::optional<Tensor> peepholes, norm;
};

QuantizedLstm::QuantizedLstm(const Context& context, const QuantizedLstmWeights& weights,
                             const QuantizedLstmOptions& options)
    : state_(std::make_shared<const State>(context, weights, options)) {}

Result<TensorInfo> QuantizedLstm::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void QuantizedLstm::run(const TensorView& x, const MutableView& hidden, const MutableView& cell,
                        const MutableView& sequence) const {
  const State& layer = *state_;
  const Context& context = layer.context;
  require_output(kLstmOp, sequence, layer.check(x.info()));
  const int64_t steps = x.shape()[0], batch = x.shape()[1], units = layer.units;
  require_output(kLstmOp, hidden, {x.dtype(), {batch, layer.outputs}});
  require_output(kLstmOp, cell, {DType::kInt16, {batch, units}});
  for (const MutableView* output : {&hidden, &cell, &sequence}) require_apart(kLstmOp, x, *output);
  require(
      !may_overlap(hidden, cell) && !may_overlap(hidden, sequence) && !may_overlap(cell, sequence),
      kLstmOp, ": two outputs overlap in memory");
  if (sequence.elements() == 0) return;

  // The input's share is one product for many steps, whose results are still in cache when needed.
  constexpr int64_t kRowsAtOnce = 120;
  const int64_t block = std::min(steps, ceil_div(kRowsAtOnce, batch));
  const ops::ScratchTensor gates({DType::kFloat32, {block, batch, 4 * units}});
  const ops::ScratchTensor recurrent({DType::kFloat32, {batch, 4 * units}});
  const ops::ScratchTensor levels({DType::kFloat32, {batch, units}});
  const ops::ScratchTensor unprojected({x.dtype(), {batch, units}});
  const ops::DenseOutput states(context, sequence);
  ops::copy(context, cell, levels);
  TensorView last = hidden;
  for (int64_t t = 0; t < steps; ++t) {
    if (t % block == 0) {
      const int64_t count = std::min(block, steps - t);
      layer.from_input.run(sliced(x, 0, t, count), sliced<MutableView>(gates, 0, 0, count));
    }
    layer.from_hidden.run(last, recurrent);
    const MutableView next = selected(states.view(), 0, t);
    auto* gated = static_cast<uint8_t*>(layer.projection ? unprojected.data() : next.data());
    parallel_ranges(context, batch, 20 * static_cast<double>(units), [&](Interval items) {
      for (int64_t b = items.begin; b < items.end; ++b) {
        layer.advance(gates.data<float>() + (t % block * batch + b) * 4 * units,
                      recurrent.data<float>() + b * 4 * units, levels.data<float>() + b * units,
                      x.dtype(), gated + b * units);
      }
    });
    if (layer.projection) layer.projection->run(unprojected, next);
    last = next;
  }
  ops::copy(context, last, hidden);
  ops::copy(context, levels, cell);
  states.finish();
}

RecurrentResults QuantizedLstm::operator()(const TensorView& x,
                                           const std::optional<TensorView>& hidden,
                                           const std::optional<TensorView>& cell) const {
  const State& layer = *state_;
  const Tensor sequence(layer.check(x.info()));
  const auto start = [&](const char* name, const std::optional<TensorView>& given,
                         const TensorInfo& info, int32_t zero) {
    if (given) {
      require(given->info() == info, kLstmOp, ": ", name, " is ", given->info(), "; it must be ",
              info);
    }
    Tensor state(info);
    ops::copy(layer.context, given.value_or(TensorView(&zero, {})), state);
    return state;
  };
  const int64_t batch = x.shape()[1];
  RecurrentResults results{
      sequence,
      start("hidden", hidden, {x.dtype(), {batch, layer.outputs}}, layer.options.hidden.zero_point),
      start("cell", cell, {DType::kInt16, {batch, layer.units}}, 0)};
  run(x, results.hidden, results.cell, sequence);
  return results;
}

}  // namespace swath
