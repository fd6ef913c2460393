#include "swath/quantized_conv.h"

#include <cmath>

#include "kernels/gemm/gemm.h"
#include "kernels/quantized_gemm/quantized_gemm.h"
#include "kernels/quantized_winograd/quantized_winograd.h"
#include "ops/quantized/layers.h"
#include "ops/window/window.h"
#include "reference/activation.h"
#include "reference/quantized.h"
#include "support/quantized.h"
#include "support/tables.h"
#include "swath/matmul.h"

namespace swath::test {
namespace {

using reference::Array;

// Weights of every kind, and a requantization that spreads their sums over the output's levels.
struct RandomLayer {
  RandomLayer(Case& c, DType input, const Shape& shape, int64_t channels, int64_t products,
              double farthest_zero_point = 127) {
    const DType dtype = any_byte_type(c);
    const double middle = dtype == DType::kUInt8 ? 128 : 0;
    levels =
        c.sometimes_scattered(c.tensor({dtype, shape}, middle - c.pick({127, 128}), middle + 127));
    const Shape each = c.chance(0.7) ? Shape{channels} : Shape();
    scale = c.sometimes_scattered(c.tensor(f32(each), 0.005, 0.01));
    const double spread = c.pick({0.0, 0.0, farthest_zero_point});
    zero_point = c.sometimes_scattered(c.tensor({dtype, each}, middle - spread, middle + spread));
    const DType to =
        c.pick({DType::kUInt8, DType::kInt8, input, input, DType::kInt32, DType::kFloat32});
    how = {any_quantization(c, input, 0.02), {}, to};
    if (size_of(to) == 1) {
      how.output = any_quantization(c, to, 0.03 * std::sqrt(products + 1));
      clamp = c.pick<Activation>({{}, ActivationKind::kRelu, ActivationKind::kRelu6});
    }
    if (c.chance(0.2) && to != DType::kInt32) {
      bias = c.tensor(f32({channels}));
    } else if (c.chance(0.8)) {
      bias = c.sometimes_scattered(c.tensor({DType::kInt32, {channels}}, -9999, 9999));
    }
    c.describe("weights ", levels.info(), " to ", to, " zero points within ", spread);
  }

  QuantizedWeights weights() const { return {levels, scale, zero_point, bias}; }

  // From exact sums, whose output channels are along `axis`.
  reference::Expected finish(Array sums, int axis) const {
    const Array scales(scale), biases = bias ? Array(*bias) : Array(Shape());
    const bool real_bias = bias && bias->dtype() == DType::kFloat32;
    Array reals = sums, tolerance = sums;
    reference::for_each_index(sums.shape, [&](const Dims& at) {
      const int64_t channel = axis < 0 ? 0 : at[axis];
      const double offset = biases.values[channel % biases.size()];
      if (!real_bias) sums[at] += offset;
      reals[at] = sums[at] * how.input.scale * scales.values[channel % scales.size()] +
                  (real_bias ? offset : 0);
      tolerance[at] = 4 * reference::kFloatEpsilon * (std::abs(reals[at]) + 1);
    });
    if (how.dtype == DType::kInt32) return sums;
    if (how.dtype == DType::kFloat32) return {reals, tolerance};
    return reference::quantize(reference::activate(reals, clamp).value, how.output, *how.dtype, 1);
  }

  Tensor levels, scale, zero_point;
  std::optional<Tensor> bias;
  Requantization how;
  Activation clamp;
};

void check_quantized_conv(Case& c, AcrossTiers& tiers, const Shape& input, const Shape& filter,
                          ConvOptions options) {
  const DType dtype = any_byte_type(c);
  // Tiles of 4 x 4 refuse a weight that is more than 227 from its zero point.
  const RandomLayer layer(c, dtype, filter, filter[0], product(filter, 1),
                          options.method == ConvMethod::kWinograd4 ? 99 : 127);
  options.activation = layer.clamp;
  options.layout = c.pick({Layout::kNCHW, Layout::kNHWC, Layout::kNHWC});
  const Tensor x = any_levels(
      c, dtype,
      options.layout == Layout::kNCHW ? input : permuted(input, channels_last_order(input.rank())));
  c.describe("stride ", options.stride.values, " padding ", options.padding.before.values,
             options.padding.after.values, " dilation ", options.dilation.values, " groups ",
             options.groups);
  const Tensor y = c.run_operator(
      [&](const Context& on) { return QuantizedConv(on, layer.weights(), layer.how, options); }, x);
  if (tiers.is_first(c)) {
    const Array sums =
        reference::conv_sums(ops::channels_first(x, options.layout), layer.how.input.zero_point,
                             layer.levels, layer.zero_point, options);
    EXPECT_TRUE(matches(ops::channels_first(y, options.layout), layer.finish(sums, 1)));
  }
  EXPECT_TRUE(tiers.agree(c, y));
}

// Draws a window and an input that holds it.
void check_any_window(Case& c, AcrossTiers& tiers, int64_t groups, int64_t inputs,
                      int64_t outputs) {
  const int axes = c.pick({1, 2, 2, 2, 3});
  Shape input{c.pick({1, 1, 2}), groups * inputs}, filter{groups * outputs, inputs};
  ConvOptions options{Dims(), 0, Dims(), groups};
  options.padding.before = options.padding.after = Dims();
  const bool pointwise = c.chance(0.2), padded = c.chance(0.7) && !pointwise;
  for (int i = 0; i < axes; ++i) {
    const int64_t kernel = pointwise ? 1 : c.pick({1, 2, 3, 3}), dilation = c.pick({1, 1, 1, 2, 7});
    const int64_t before = padded ? c.between(0, 3) : 0, after = padded ? c.between(0, 3) : 0;
    filter.push_back(kernel);
    options.stride.values.push_back(pointwise ? 1 : c.pick({1, 1, 2, 5}));
    options.dilation.values.push_back(dilation);
    options.padding.before.values.push_back(before);
    options.padding.after.values.push_back(after);
    input.push_back(std::max<int64_t>(1, (kernel - 1) * dilation + 1 - before - after) +
                    c.size(0, axes == 1   ? 60
                              : axes == 2 ? 9
                                          : 2));
  }
  check_quantized_conv(c, tiers, input, filter, options);
}

TEST(QuantizedConv, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(100, rows_of<kernels::QuantizedGemmFamily, kernels::StagingFamily>(), [&](Case& c) {
    const int64_t groups = c.pick({1, 1, 1, 3});
    const int64_t inputs = c.chance(0.5) ? 8 * c.size(1, 2) : c.size(1, 19);
    check_any_window(c, tiers, groups, inputs, c.size(1, 80 / groups));
  });
}

TEST(QuantizedConv, NarrowGroupsMatchReference) {
  AcrossTiers tiers;
  for_each_case(40, [&](Case& c) {
    const int64_t groups = c.size(2, 13), inputs = c.pick({2, 4, 4, 8, 24});
    check_any_window(c, tiers, groups, inputs, c.pick({1, 2, 3, 4, 8}));
  });
}

TEST(QuantizedConv, DepthwiseMatchesReference) {
  AcrossTiers tiers;
  for_each_case(80, rows_of<kernels::QuantizedDepthwiseFamily>(), [&](Case& c) {
    const int64_t channels = c.chance(0.3) ? 16 * c.size(1, 9) : c.size(2, 140);
    if (c.seed % 2 == 0) return check_any_window(c, tiers, channels, 1, c.pick({1, 1, 1, 1, 2}));
    const Shape input{1, channels, c.size(1, 12), c.size(1, 12)};
    check_quantized_conv(c, tiers, input, {channels, 1, 3, 3}, {c.between(1, 2), 1, 1, channels});
  });
}

TEST(QuantizedConv, WinogradMatchesReference) {
  AcrossTiers tiers;
  auto rows = rows_of<kernels::QuantizedWinogradFamily>();
  for (const TableRow& row : named("i16", rows_of<kernels::GemmFamily>())) rows.push_back(row);
  for_each_case(48, rows, [&](Case& c) {
    const bool large = c.seed < 4;
    const int64_t inputs = large ? 3 : c.size(1, 40), outputs = large ? 2 : c.size(1, 90);
    Shape input{c.pick({1, 1, 2}), inputs, c.size(3, 9), c.size(3, 9)},
        filter{outputs, inputs, 3, 3};
    if (large) input = c.seed < 2 ? Shape{1, inputs, 6, 290} : Shape{1, inputs, 50, 30};
    ConvOptions options{.padding = c.between(0, 2)};
    if (!large && c.chance(0.15)) {
      input = with_axis(input, 2, 2);
      filter = with_axis(filter, 2, 1);
    }
    options.method = c.seed % 2 == 0 ? ConvMethod::kWinograd4 : ConvMethod::kWinograd2;
    check_quantized_conv(c, tiers, input, filter, options);
  });
}

// Sums wrap on their way, and tiles of 4 x 4 leave them 26 bits.
TEST(QuantizedConv, WinogradIsExactUpToItsLimitsAndRefusedPastThem) {
  for_each_tier([](const Context& context) {
    const auto make = [&](int64_t channels, int weight, int zero_point, ConvMethod method) {
      const Tensor levels = Array({17, channels, 3, 3}, weight).to_tensor(DType::kInt8);
      return QuantizedConv(context, {levels, {}, Tensor::of<int32_t>({}, {zero_point})},
                           {.dtype = DType::kInt32}, {.method = method});
    };
    const auto is_exact = [&](int64_t channels, int weight, int zero_point, ConvMethod method) {
      const QuantizedConv conv = make(channels, weight, zero_point, method);
      return std::ranges::all_of(std::array{0.0, 255.0}, [&](double level) {
        const Tensor x = Array({1, channels, 10, 10}, level).to_tensor(DType::kUInt8);
        const double sum = 9 * static_cast<double>(channels) * level * (weight - zero_point);
        return static_cast<bool>(matches(evaluate(conv, x), Array({1, 17, 8, 8}, sum)));
      });
    };
    const ConvMethod four = ConvMethod::kWinograd4;
    EXPECT_TRUE(is_exact(229, 127, 0, four));
    EXPECT_TRUE(is_exact(227, -128, 0, four));
    EXPECT_TRUE(is_exact(1, 127, -100, four));
    EXPECT_TRUE(refuses(make(230, 127, 0, four), "would not be exact", u8({1, 230, 3, 3})));
    EXPECT_TRUE(refuses(make(1, 127, -101, four), "would not be exact", u8({1, 1, 3, 3})));
    EXPECT_TRUE(is_exact(230, 127, 0, ConvMethod::kAuto));
    EXPECT_TRUE(is_exact(1827, -128, 127, ConvMethod::kWinograd2));
    EXPECT_TRUE(is_exact(1828, -128, 127, ConvMethod::kAuto));
  });
}

TEST(QuantizedConv, CutsLargeImagesIntoBlocks) {
  AcrossTiers tiers;
  for_each_case(6, [&](Case& c) {
    const Shape inputs[] = {{1, 2, 3, 1100}, {1, 2, 90, 60}, {2, 2, 1, 4300}};
    const int64_t groups = c.seed < 3 ? 1 : 2;
    check_quantized_conv(c, tiers, inputs[c.seed % 3], {2, 2 / groups, 3, 3},
                         {.padding = 1, .groups = groups, .method = ConvMethod::kGemm});
  });
}

// Without VNNI, x86 adds small levels in 16 bits. These are at the edge of each of its forms, and
// meet the largest weights.
TEST(QuantizedMatMul, SumsOfSmallLevelsAreExact) {
  for_each_case(60, [&](Case& c) {
    const int64_t rows = c.size(1, 21), depth = 8 * c.size(1, 24), columns = c.size(1, 70);
    const int zero_point = c.pick({0, 0, 9, 33, 128, 250});
    const int usual = c.pick({20, 32, 33, 64, 65, 128, 129});
    const double outliers = c.pick({0.0, 0.003, 0.03});
    const Tensor x = c.tensor(u8({rows, depth})), w = c.tensor({DType::kInt8, {depth, columns}});
    const int sign = zero_point > 32 ? c.pick({-1, 1}) : 1;
    for (uint8_t& level : std::span(x.data<uint8_t>(), x.elements())) {
      const int64_t near = (zero_point > 32 ? zero_point : 0) + sign * (usual - c.between(0, 1));
      level = c.chance(outliers) ? c.pick({0, 255}) : std::clamp<int64_t>(near, 0, 255);
    }
    for (int64_t i = 0; i < w.elements(); ++i) {
      const int64_t kind = i % columns % 3;
      w.data<int8_t>()[i] = static_cast<int8_t>(kind == 0   ? 127
                                                : kind == 1 ? -128
                                                            : c.between(-128, 127));
    }
    const Requantization how{{1, zero_point}, {}, DType::kInt32};
    const Tensor y =
        c.run_operator([&](const Context& on) { return QuantizedMatMul(on, {w}, how); }, x);
    EXPECT_TRUE(matches(y, reference::matmul_sums(x, zero_point, w, Tensor::of<int8_t>({}, {0}))));
  });
}

TEST(QuantizedMatMul, MatchesReference) {
  AcrossTiers tiers;
  for_each_case(90, rows_of<kernels::QuantizedGemmFamily>(), [&](Case& c) {
    const int64_t rows = c.size(0, 30), depth = c.size(0, 70), columns = c.size(1, 140);
    const Shape left = c.pick<Shape>({{rows, depth}, {rows, depth}, {2, 1, rows, depth}, {depth}});
    const Shape right =
        c.pick<Shape>({{depth, columns}, {depth, columns}, {3, depth, columns}, {depth}});
    const DType dtype = any_byte_type(c);
    const RandomLayer layer(c, dtype, right, right.rank() > 1 ? columns : 1, depth);
    const Tensor x = any_levels(c, dtype, left);
    const Tensor y = c.run_operator(
        [&](const Context& on) {
          return QuantizedMatMul(on, layer.weights(), layer.how, layer.clamp);
        },
        x);
    if (tiers.is_first(c)) {
      const Array sums =
          reference::matmul_sums(x, layer.how.input.zero_point, layer.levels, layer.zero_point);
      EXPECT_TRUE(matches(y, layer.finish(sums, right.rank() > 1 ? y.rank() - 1 : -1)));
    }
    EXPECT_TRUE(tiers.agree(c, y));
  });
}

// Tiers are compared only within one architecture. This holds x86 and Arm to the same roundings,
// with sums that are halfway between two levels, as far as the scales' own rounding lets them be.
TEST(QuantizedMatMul, RoundsAsPlainFloat32Does) {
  Random random(1);
  const Tensor x = random.tensor(u8({200, 1}), 0, 255);
  const Tensor levels = random.tensor({DType::kInt8, {1, 70}}, -9, 9);
  const Requantization how{{0.013F, 128}, {0.013F * 0.07F * 6, 101}};
  const float scale = 0.07F, factor = how.input.scale * scale / how.output.scale;
  const Tensor expected(u8({200, 70}));
  for (int i = 0; i < 200 * 70; ++i) {
    const int sum = (x.data<uint8_t>()[i / 70] - 128) * levels.data<int8_t>()[i % 70];
    const float steps = std::nearbyint(static_cast<float>(sum) * factor);
    expected.data<uint8_t>()[i] = static_cast<uint8_t>(std::clamp(steps + 101, 0.0F, 255.0F));
  }
  for_each_tier([&](const Context& context) {
    EXPECT_TRUE(same_bits(quantized_matmul(context, x, {levels, TensorView(&scale, Shape())}, how),
                          expected));
  });
}

TEST(QuantizedMatMul, NeverSaturatesASum) {
  for_each_tier([](const Context& context) {
    const auto dot = [&](int64_t depth, DType dtype, double level, double weight) {
      return quantized_matmul(context, Array({depth}, level).to_tensor(dtype),
                              {Array({depth}, weight).to_tensor(DType::kInt8)},
                              {.dtype = DType::kInt32});
    };
    EXPECT_TRUE(holds(dot(2, DType::kUInt8, 255, 127), {64770}));
    EXPECT_TRUE(holds(dot(66000, DType::kUInt8, 255, 127), {64770.0 * 33000}));
    EXPECT_TRUE(holds(dot(64, DType::kInt8, -128, -128), {128 * 128 * 64}));
    EXPECT_TRUE(throws([&] { dot(67000, DType::kUInt8, 255, 127); }, "32 bits cannot hold"));
  });
}

// Quantizers give such a bias to a channel whose weights are nearly zero.
TEST(QuantizedMatMul, AddsABiasNearTheLimitOfItsType) {
  const Tensor x = Tensor::of<uint8_t>({1}, {255}),
               levels = Tensor::of<int8_t>({1, 2}, {127, -127});
  const Tensor bias = Tensor::of<int32_t>({2}, {INT32_MAX, INT32_MIN});
  for_each_tier([&](const Context& context) {
    const QuantizedWeights weights{.levels = levels, .bias = bias};
    EXPECT_TRUE(holds(quantized_matmul(context, x, weights, {{}, {0x1p25F, 100}}), {164, 36}));
    EXPECT_TRUE(refuses(QuantizedMatMul(context, weights, {.dtype = DType::kInt32}), "leave room",
                        u8({1})));
  });
}

TEST(QuantizedConv, PadsWithTheZeroPointHoweverFar) {
  const Tensor x = Tensor::of<uint8_t>({1, 1, 1}, {13}),
               levels = Tensor::of<int8_t>({1, 1, 2}, {2, 5});
  const int64_t far = 1 << 30;
  for_each_tier([&](const Context& context) {
    EXPECT_TRUE(
        holds(quantized_conv(context, x, {levels}, {{1, 10}}, {.padding = 2}), {0, 15, 6, 0}));
    EXPECT_TRUE(holds(quantized_conv(context, x, {levels}, {{1, 10}}, {far, far, far}), {15, 6}));
  });
}

TEST(QuantizedConv, AllocatesNothingWhenWarm) {
  Random random(1);
  const QuantizedConv conv(default_context(), {random.tensor(u8({8, 3, 3, 3}), 0, 255)}, {},
                           {.padding = 1});
  const Tensor x = random.tensor(u8({1, 3, 9, 9})), y(u8({1, 8, 9, 9}));
  conv.run(x, y);
  EXPECT_EQ(count_allocations([&] { conv.run(x, y); }), 0);
  EXPECT_TRUE(conv.explain(x.info()).starts_with("quantized_gemm."));
}

TEST(QuantizedConv, EmptyWeightsCannotAskForHugeTables) {
  const Context& context = default_context();
  const int64_t huge = (int64_t{1} << (sizeof(void*) == 4 ? 27 : 31)) - 1;
  const char* words = "are empty, and their other axes multiply to past the limit";
  for (const Shape& shape : {Shape{1, 0, huge}, Shape{0, huge, 3}, Shape{huge, 0, 1}}) {
    const Shape x{0, shape[1], shape[2]};
    EXPECT_TRUE(refuses(QuantizedConv(context, {zeros(u8(shape))}, {}), words, u8(x)));
    EXPECT_TRUE(refuses(QuantizedMatMul(context, {zeros(u8(shape))}, {}), words, u8(x)));
    EXPECT_TRUE(refuses(Conv(context, zeros(f32(shape))), words, f32(x)));
    EXPECT_TRUE(refuses(ConvTranspose(context, zeros(f32(shape))), words, f32(x)));
  }
  EXPECT_TRUE(refuses(FullyConnected(context, zeros(f32({huge, 0}))), words, f32({0, 0})));
}

TEST(QuantizedConv, Refuses) {
  const TensorView levels = zeros(u8({4, 2, 3}));
  const TensorInfo x = u8({1, 2, 5});
  const auto conv = [](const QuantizedWeights& weights, const Requantization& how = {},
                       const ConvOptions& options = {}) {
    return QuantizedConv(default_context(), weights, how, options);
  };
  EXPECT_TRUE(refuses(conv({levels}), "x is float32", f32(x.shape)));
  EXPECT_TRUE(refuses(conv({levels}), "with 3 channels", u8({1, 3, 5})));
  EXPECT_TRUE(refuses(conv({levels}), "larger than the input", u8({1, 2, 2})));
  EXPECT_TRUE(refuses(conv({zeros(f32({4, 2, 3}))}), "is float32", x));
  EXPECT_TRUE(refuses(conv({levels, zeros(f32({3}))}), "scale has the shape [3]", x));
  EXPECT_TRUE(refuses(conv({levels, Tensor::of<float>({}, {NAN})}), "must be finite", x));
  EXPECT_TRUE(refuses(conv({levels, {}, Tensor::of<int32_t>({}, {-1})}), "uint8 cannot hold", x));
  EXPECT_TRUE(refuses(conv({.levels = levels, .bias = zeros(u8({4}))}), "bias is uint8", x));
  EXPECT_TRUE(refuses(conv({levels}, {{}, {0}}), "scale of the output is 0", x));
  EXPECT_TRUE(refuses(conv({levels}, {.dtype = DType::kInt16}), "dtype is int16", x));
  EXPECT_TRUE(refuses(conv({levels}, {{}, {2}, DType::kFloat32}), "needs uint8 or int8", x));
  EXPECT_TRUE(refuses(conv({levels}, {}, {.groups = 3}), "groups is 3", x));
  EXPECT_TRUE(refuses(conv({levels}, {}, {.activation = ActivationKind::kTanh}), "is tanh", x));
  EXPECT_TRUE(refuses(conv({levels}, {}, {.method = ConvMethod::kWinograd2}), "a 3 x 3 kernel", x));
  EXPECT_TRUE(refuses(conv({levels}, {}, {.method = ConvMethod::kDirect}), "only floats", x));
  EXPECT_TRUE(refuses(QuantizedMatMul(default_context(), {levels}, {}), "cannot multiply", x));
}

TEST(QuantizedLayer, SaysWhichWeightsCouldOverflowASum) {
  const auto overflows = [](int64_t terms, uint8_t zero_point) {
    const Tensor levels({DType::kUInt8, {terms, 2}});
    std::fill_n(levels.data<uint8_t>(), 2 * terms, 250);
    const TensorView origin(&zero_point, Shape{});
    const bool could = sums_could_overflow(default_context(), ops::ProductKind::kMatMul,
                                           ops::Weights(levels), origin);
    const QuantizedMatMul op(default_context(), {levels, {}, origin}, {});
    EXPECT_EQ(op.validate({DType::kUInt8, {terms}}).ok(), !could);
    return could;
  };
  EXPECT_TRUE(overflows(40000, 0));
  EXPECT_FALSE(overflows(40000, 128));
  EXPECT_FALSE(overflows(33686, 0));
  EXPECT_TRUE(overflows(33687, 0));
}

TEST(QuantizedLayer, RefusesScalesForOneGroupAlone) {
  const Tensor levels({DType::kInt8, {4, 1, 1}});
  std::fill_n(levels.data<int8_t>(), 4, 1);
  const QuantizedConv op(default_context(), {levels, Tensor::of<float>({2}, {1, 2})}, {},
                         {.groups = 2});
  EXPECT_TRUE(refuses(op, "one for each output channel", TensorInfo{DType::kInt8, {1, 2, 3}}));
}

}  // namespace
}  // namespace swath::test
