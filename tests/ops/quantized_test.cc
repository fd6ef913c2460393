#include "support/quantized.h"

#include <cmath>

#include "kernels/quantize/quantize.h"
#include "ops/quantized/channel_scale.h"
#include "ops/quantized/softmax.h"
#include "reference/activation.h"
#include "reference/quantized.h"
#include "support/tables.h"
#include "swath/quantized.h"

namespace swath::test {
namespace {

using reference::Array;

TEST(QuantizedConversion, RoundsTiesToEvenAndSaturates) {
  for_each_tier([](const Context& context) {
    const auto levels = [&](std::initializer_list<float> x, const Quantization& to) {
      return quantize(context, Tensor::of({std::ssize(x)}, x), to, DType::kInt8);
    };
    EXPECT_TRUE(holds(levels({1, 3, 5, -1, -3}, {2, 1}), {1, 3, 3, 1, -1}));
    EXPECT_TRUE(holds(levels({1e10, -1e10, INFINITY, -200}, {}), {127, -128, 127, -128}));
    EXPECT_TRUE(holds(levels({NAN, -INFINITY}, {1, 7}), {7, -128}));
  });
}

TEST(QuantizedConversion, MatchesReferencePerTensorAxisAndBlock) {
  AcrossTiers tiers;
  for_each_case(90, rows_of<kernels::QuantizeFamily>(), [&](Case& c) {
    const DType dtype =
        c.pick({DType::kUInt8, DType::kInt8, DType::kUInt8, DType::kUInt16, DType::kInt16});
    const Shape shape{c.size(0, 3), c.size(2, 9), c.size(2, 200)};
    const int axis = static_cast<int>(c.between(1, 2));
    const int64_t block = c.seed % 3 == 2 ? c.between(1, 5) : 0;
    Shape parameters = c.seed % 3 == 0 ? Shape() : block > 0 ? shape : Shape{shape[axis]};
    if (block > 0) parameters[axis] = (shape[axis] + block - 1) / block;
    const Tensor x = c.sometimes_scattered(c.tensor(f32(shape), -9, 9));
    const Tensor scale = c.sometimes_scattered(c.tensor(f32(parameters), 0.03, 0.1));
    const Tensor zero_point = c.sometimes_scattered(c.tensor({dtype, parameters}, -100, 200));
    const QuantizeOptions options{axis, block};

    const Tensor levels = c.run_operator([&](const Context& on) { return Quantize(on, options); },
                                         x, scale, zero_point);
    const Tensor reals = c.run_operator([&](const Context& on) { return Dequantize(on, options); },
                                        levels, scale, zero_point);
    const Array xs(x), scales(scale), zero_points(zero_point), actual(levels);
    reference::Expected wanted_levels(xs), wanted_reals(xs);
    reference::for_each_index(shape, [&](const Dims& index) {
      Dims at = c.seed % 3 == 0 ? Dims() : block > 0 ? index : Dims{index[axis]};
      if (block > 0) at[axis] /= block;
      const Quantization own{static_cast<float>(scales[at]), static_cast<int32_t>(zero_points[at])};
      const reference::Expected level = reference::quantize(Array({}, xs[index]), own, dtype);
      wanted_levels.value[index] = level.value.values[0];
      wanted_levels.tolerance[index] = level.tolerance.values[0];
      wanted_reals.value[index] = (actual[index] - own.zero_point) * own.scale;
    });
    EXPECT_TRUE(matches(levels, wanted_levels));
    EXPECT_TRUE(matches(reals, wanted_reals));
    EXPECT_TRUE(tiers.agree(c, levels));
  });
}

TEST(QuantizedConversion, DynamicRangeCoversZeroAndEveryElement) {
  for_each_case(30, [](Case& c) {
    const double low = c.pick({-5.0, 1.0});
    const Tensor x = c.sometimes_scattered(
        c.tensor(f32({c.size(1, 90), c.size(1, 900)}), low, low + c.pick({2.0, 9.0})));
    const Array reals(x);
    const auto [least, most] = std::ranges::minmax(reals.values);
    const auto [levels, chosen] = dynamic_quantize(c.threaded, x);
    EXPECT_FLOAT_EQ(chosen.scale, (std::max(most, 0.0) - std::min(least, 0.0)) / 255);
    EXPECT_NEAR(chosen.zero_point, -std::min(least, 0.0) / chosen.scale, 0.5001);
    EXPECT_TRUE(matches(levels, reference::quantize(reals, chosen, DType::kUInt8)));
  });
  for_each_tier([](const Context& context) {
    EXPECT_EQ(dynamic_quantize(context, Tensor::of<float>({2}, {0, 0})).second, Quantization());
    EXPECT_EQ(dynamic_quantize(context, Tensor(f32({0}))).second, Quantization());
    EXPECT_TRUE(holds(dynamic_quantize(context, Tensor::of<float>({3}, {-55, NAN, 200})).first,
                      {0, 55, 255}));
  });
}

TEST(QuantizedActivate, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(66, rows_of<kernels::ByteTableFamily>(), [&](Case& c) {
    const Activation activation =
        static_cast<ActivationKind>(c.seed % names_of(ActivationKind{}).values.size());
    const DType from = any_byte_type(c), to = any_byte_type(c);
    const Requantization how{any_quantization(c, from, 0.04), any_quantization(c, to, 0.02), to};
    const Tensor x = any_levels(c, from, {c.size(0, 5), c.size(1, 1500)});
    const Tensor y = c.run_operator(
        [&](const Context& on) { return QuantizedActivate(on, activation, how); }, x);
    const Array reals = reference::activate(reference::dequantize(x, how.input), activation).value;
    EXPECT_TRUE(matches(y, reference::quantize(reals, how.output, to, 1)));
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

TEST(QuantizedBinary, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(90, [&](Case& c) {
    const BinaryKind kind = c.pick({BinaryKind::kAdd, BinaryKind::kSub, BinaryKind::kMul});
    const DType left = any_byte_type(c), right = any_byte_type(c), to = any_byte_type(c);
    const QuantizedBinaryOptions options{
        any_quantization(c, left, 0.02), any_quantization(c, right, 0.02),
        any_quantization(c, to, 0.03), to,
        c.pick<Activation>({{}, ActivationKind::kRelu, {ActivationKind::kClip, -1, 2}})};
    const Shape shape = c.seed % 3 == 0 ? Shape{c.between(60, 100), c.size(1, 70)}
                                        : Shape{c.size(0, 9), c.size(1, 1300)};
    const Tensor a = any_levels(c, left, c.pick({shape, shape, Shape{shape[1]}}));
    const Tensor b = any_levels(
        c, right,
        c.pick({shape, shape, Shape{shape[0], 1}, a.rank() == 2 ? Shape{shape[1]} : shape}));
    const Tensor y =
        c.run_operator([&](const Context& on) { return QuantizedBinary(on, kind, options); }, a, b);

    const Array as = reference::dequantize(a, options.a), bs = reference::dequantize(b, options.b);
    Array reals(shape);
    reference::for_each_index(shape, [&](const Dims& index) {
      const double p = as.broadcast_at(index), q = bs.broadcast_at(index);
      reals[index] = kind == BinaryKind::kMul ? p * q : kind == BinaryKind::kAdd ? p + q : p - q;
    });
    reals = reference::activate(reals, options.activation).value;
    EXPECT_TRUE(matches(y, reference::quantize(reals, options.output, to, 10)));
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

TEST(QuantizedChannelScale, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(30, [&](Case& c) {
    const DType from = any_byte_type(c), to = any_byte_type(c);
    const Requantization how{any_quantization(c, from, 0.02), any_quantization(c, to, 0.02), to};
    const auto clamp = c.pick<Activation>({{}, ActivationKind::kRelu});
    const int64_t channels = c.size(1, 200);
    const Array factors(c.tensor(f32({channels}))), offsets(c.tensor(f32({channels})));
    const Tensor x = c.tensor({from, {c.size(0, 20), channels}}, -128, 255), y({to, x.shape()});
    ops::QuantizedChannelScale(c.context, factors.values, offsets.values, from, how, clamp)
        .run(x, y);

    Array reals = reference::dequantize(x, how.input);
    for (int64_t i = 0; i < reals.size(); ++i) {
      reals.values[i] =
          reals.values[i] * factors.values[i % channels] + offsets.values[i % channels];
    }
    EXPECT_TRUE(matches(
        y, reference::quantize(reference::activate(reals, clamp).value, how.output, to, 1)));
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

TEST(QuantizedSoftmax, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(40, rows_of<kernels::ByteSoftmaxFamily>(), [&](Case& c) {
    const DType from = any_byte_type(c), to = any_byte_type(c);
    const int64_t length = c.seed == 0 ? 70000 : c.size(1, 300),
                  rows = c.seed == 0 ? 1 : c.size(1, 9);
    const Requantization how{any_quantization(c, from, c.pick({1e-4, 0.02, 0.3, 1e30})),
                             any_quantization(c, to, 0.02 / static_cast<double>(length)), to};

    const Tensor x = c.tensor({from, {rows, length}}, from == DType::kInt8 ? -128 : 0, 127);
    const Tensor y({to, x.shape()});
    ops::QuantizedSoftmax(c.context, from, how).run(x, y, length);

    Array shares = reference::dequantize(x, how.input);
    for (int64_t row = 0; row < rows; ++row) {
      const std::span line(shares.values.data() + row * length, length);
      const double top = std::ranges::max(line);
      double sum = 0;
      for (double& value : line) sum += value = std::exp(value - top);
      for (double& value : line) value /= sum;
    }
    // Each power is good to 3e-6, and so is their sum: as good as floats of this size.
    const double magnitude = 8 * 255 * how.output.scale;
    EXPECT_TRUE(matches(y, reference::quantize(shares, how.output, to, magnitude)));
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

TEST(QuantizedConcat, ConvertsEachPart) {
  const Tensor a = Tensor::of<uint8_t>({2, 1}, {10, 255}),
               b = Tensor::of<uint8_t>({2, 2}, {1, 2, 3, 4});
  const TensorView parts[] = {a, b};
  const Quantization each[] = {{2, 10}, {1, 5}};
  EXPECT_TRUE(
      holds(quantized_concat(default_context(), parts, -1, each, {1, 5}), {5, 1, 2, 255, 3, 4}));
  EXPECT_TRUE(
      throws([&] { quantized_concat(default_context(), parts, 0, each, {}); }, "cannot join"));
  EXPECT_TRUE(throws(
      [&] {
        quantized_concat(default_context(), parts, 1, {each, 1}, {});
      },
      "2 parts and 1 quantizations"));
}

TEST(QuantizedOperators, AllocateNothingWhenWarm) {
  const Context& context = default_context();
  const Tensor x = Tensor::of<float>({2}, {1, 2}), levels(u8({2}));
  const Tensor scale = Tensor::of<float>({}, {1}), zero_point = Tensor::of<uint8_t>({}, {3});
  const QuantizedActivate table(context, ActivationKind::kTanh, {});
  const auto run = [&] {
    Quantize(context).run(x, scale, zero_point, levels);
    DynamicQuantize(context).run(x, levels);
    table.run(levels, levels);
    QuantizedBinary(context, BinaryKind::kAdd, {}).run(levels, levels, levels);
    Dequantize(context).run(levels, scale, zero_point, x);
  };
  run();
  EXPECT_EQ(count_allocations(run), 0);
}

TEST(QuantizedOperators, Refuse) {
  const Context& context = default_context();
  const Quantize to_levels(context);
  EXPECT_TRUE(refuses(to_levels, "x is uint8", u8({2}), f32({}), u8({})));
  EXPECT_TRUE(refuses(to_levels, "scale is uint8", f32({2}), u8({}), u8({})));
  EXPECT_TRUE(refuses(to_levels, "zero_point is float32", f32({2}), f32({}), f32({})));
  EXPECT_TRUE(refuses(to_levels, "it must be [3]", f32({2, 3}), f32({2}), u8({2})));
  EXPECT_TRUE(refuses(to_levels, "zero_point has the shape [2]", f32({2, 3}), f32({3}), u8({2})));
  EXPECT_TRUE(
      refuses(Quantize(context, {1, 2}), "it must be [2, 2]", f32({2, 3}), f32({3}), u8({})));
  EXPECT_TRUE(refuses(Dequantize(context), "x is float32", f32({2}), f32({}), u8({})));
  EXPECT_TRUE(refuses(DynamicQuantize(context), "x is uint8", u8({2})));
  EXPECT_TRUE(throws([&] { quantize(context, Tensor(f32({0})), {1, 256}); }, "holds 256"));

  EXPECT_TRUE(refuses(QuantizedActivate(context, {}, {{1, -1}}), "zero point of x is -1", u8({2})));
  EXPECT_TRUE(refuses(QuantizedActivate(context, {}, {{}, {0}}), "output is 0", u8({2})));
  EXPECT_TRUE(refuses(QuantizedActivate(context, {}, {{NAN}}), "must be finite", u8({2})));
  EXPECT_TRUE(
      refuses(QuantizedBinary(context, BinaryKind::kDiv, {}), "kind is div", u8({}), u8({})));
  EXPECT_TRUE(
      refuses(QuantizedBinary(context, BinaryKind::kAdd, {.activation = ActivationKind::kGelu}),
              "the activation is gelu", u8({}), u8({})));
}

}  // namespace
}  // namespace swath::test
