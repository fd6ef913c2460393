#include "swath/conv.h"

#include "kernels/depthwise/depthwise.h"
#include "kernels/gemm/gemm.h"
#include "kernels/winograd/winograd.h"
#include "ops/conv/convolution.h"
#include "ops/movement/copy.h"
#include "reference/activation.h"
#include "reference/products.h"
#include "support/float_probes.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

// Describes a convolution in NCHW, with every option spelled out for each axis.
struct Layer {
  void add_axis(Case& c, int64_t input, int64_t kernel, int64_t stride, int64_t dilation) {
    const int64_t extent = (kernel - 1) * dilation + 1;
    const int64_t before = c.chance(0.5) ? extent / 2 : c.between(0, extent + 1);
    const int64_t after =
        std::max(c.chance(0.5) ? before : c.between(0, 2), extent - input - before);
    x.push_back(input);
    weights.push_back(kernel);
    options.stride.values.push_back(stride);
    options.dilation.values.push_back(dilation);
    options.padding.before.values.push_back(before);
    options.padding.after.values.push_back(after);
  }

  Shape x, weights;
  ConvOptions options;
};

Layer layer_of(int64_t batch, int64_t groups, int64_t inputs, int64_t outputs, ConvMethod method) {
  Layer layer{{batch, groups * inputs}, {groups * outputs, inputs}, {{}, 0, {}, groups}};
  layer.options.stride = layer.options.dilation = Dims();
  layer.options.padding.before = layer.options.padding.after = Dims();
  layer.options.method = method;
  return layer;
}

Layer any_layer(Case& c) {
  const int64_t batch = c.between(1, 2);
  const int64_t groups = c.pick({1, 1, 1, 2, 3, 9});
  const int64_t inputs = c.size(1, groups > 2 ? 5 : 20);
  const int64_t outputs = c.size(1, groups > 2 ? 6 : 70 / groups);
  Layer layer = layer_of(batch, groups, inputs, outputs, static_cast<ConvMethod>(c.seed % 3));
  const int axes = c.pick({1, 2, 2, 3});
  for (int axis = 0; axis < axes; ++axis) {
    const Dims drawn{c.size(1, axes == 1   ? 300
                               : axes == 2 ? 13
                                           : 5),
                     c.between(1, 5 - axes), c.pick({1, 1, 2, 3}), c.pick({1, 1, 2})};
    layer.add_axis(c, drawn[0], drawn[1], drawn[2], drawn[3]);
  }
  return layer;
}

template <class View>
View in_layout(const View& nchw, Layout layout) {
  return layout == Layout::kNCHW ? nchw : transposed(nchw, channels_last_order(nchw.rank()));
}

// Draws the rest of a case: types, layout, strides, bias and activation.
struct Operands {
  Operands(Case& c, Layer& layer, int64_t channels) : outputs(channels) {
    const DType dtype =
        c.chance(0.8) ? DType::kFloat32 : c.pick({DType::kFloat16, DType::kBFloat16});
    ConvOptions& options = layer.options;
    options.layout = c.pick<Layout>();
    options.activation = c.pick({ActivationKind::kIdentity, ActivationKind::kIdentity,
                                 ActivationKind::kRelu, ActivationKind::kHardSwish});
    nchw = c.tensor({dtype, layer.x});
    x = c.sometimes_scattered(in_layout(nchw, options.layout));
    weights = c.sometimes_scattered(c.tensor({dtype, layer.weights}));
    if (c.chance(0.7)) bias = c.sometimes_scattered(c.tensor({dtype, {outputs}}));
    c.describe("weights ", layer.weights, " groups ", options.groups, " stride ",
               options.stride.values, " dilation ", options.dilation.values, " padding ",
               options.padding.before.values, options.padding.after.values, " ", options.layout,
               " ", options.method, " ", options.activation.kind);
  }

  std::optional<Array> bias_array() const {
    return bias ? std::optional(Array(*bias)) : std::nullopt;
  }

  std::optional<Tensor> draw_scales(Case& c) const {
    if (c.chance(0.3)) return {};
    c.describe("scaled");
    return c.sometimes_scattered(c.tensor({x.dtype(), {outputs}}, -3, 3));
  }

  int64_t outputs;
  Tensor nchw, x, weights;
  std::optional<Tensor> bias;
};

// The weights times the scale of their output. `transposed_groups` is 0 if outputs come first.
Array scaled(const Tensor& weights, const std::optional<Tensor>& scales,
             int64_t transposed_groups) {
  Array result(weights);
  if (!scales) return result;
  const Array factors(*scales);
  const Shape& shape = weights.shape();
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t first = i / product(shape, 1), second = i / product(shape, 2) % shape[1];
    result.values[i] *=
        factors.values[transposed_groups == 0
                           ? first
                           : first / (shape[0] / transposed_groups) * shape[1] + second];
  }
  return result;
}

// A variant of Winograd's method is forced, whatever it would cost.
void check_conv(Case& c, Layer layer, std::optional<ops::WinogradVariant> variant = {}) {
  const Operands given(c, layer, layer.weights[0]);
  const ConvOptions& options = layer.options;
  const auto make = [&](const Context& on) { return Conv(on, given.weights, given.bias, options); };
  if (!variant && c.chance(0.6)) {
    const Tensor y = ops::channels_first(c.run_operator(make, given.x), options.layout);
    EXPECT_TRUE(matches(y, reference::conv(Array(given.nchw), Array(given.weights),
                                           given.bias_array(), options, y.shape())));
    return;
  }

  // As a graph runs it: perhaps with scales, and with a residual that may be in the output's
  // memory.
  const auto scales = given.draw_scales(c);
  const TensorInfo info = make(c.context).validate(given.x.info()).value();
  const Tensor addend = c.sometimes_scattered(c.tensor(info));
  const bool in_place = c.chance(0.5);
  c.describe(given.x.info(), in_place ? " onto a residual" : " with a residual");
  const Tensor y = c.run(info, [&](const Context& on, const MutableView& output) {
    if (in_place) ops::copy(on, addend, output);
    const TensorView* residual = in_place ? static_cast<const TensorView*>(&output) : &addend;
    const ops::FloatConstants constants{ops::borrowed_weights(given.weights), given.bias, scales};
    if (!variant) {
      return ops::Convolution(on, constants, options)
          .prepare(given.x, residual, output)
          ->run(given.x, residual, output);
    }
    const ops::ConvOperands operands{ops::as_ncdhw(given.x, options.layout),
                                     ops::as_ncdhw(*residual, options.layout),
                                     ops::as_ncdhw(output, options.layout)};
    const ops::Filter filter = ops::conv_filter("conv", on, constants, options, {}, false);
    ops::Driver(on, ops::make_winograd(filter, DType::kFloat32, *variant),
                ops::resolve_conv("conv", given.x.shape(), layer.weights, options).window, operands)
        .run(operands);
  });
  const Tensor nchw = ops::channels_first(y, options.layout);
  const Activation activation = std::exchange(layer.options.activation, {});
  const auto sums = reference::conv(Array(given.nchw), scaled(given.weights, scales, 0),
                                    given.bias_array(), options, nchw.shape());
  const Array residual(ops::channels_first(addend, options.layout));
  EXPECT_TRUE(matches(nchw, reference::activate(reference::add(sums, residual), activation)));
}

TEST(Conv, MatchesReference) {
  for_each_case(120, named("f32", rows_of<kernels::GemmFamily>()),
                [](Case& c) { check_conv(c, any_layer(c)); });
}

TEST(Conv, PointwiseMatchesReference) {
  for_each_case(24, [](Case& c) {
    const Dims drawn{c.between(1, 3), c.size(1, 600), c.size(1, 140), c.size(1, 9), c.size(1, 9)};
    Layer layer = layer_of(drawn[0], 1, drawn[1], drawn[2], ConvMethod::kAuto);
    layer.add_axis(c, drawn[3], 1, 1, 1);
    layer.add_axis(c, drawn[4], 1, 1, 1);
    layer.options.padding.before = layer.options.padding.after = {0, 0};
    check_conv(c, layer);
  });
}

TEST(Conv, DepthwiseMatchesReference) {
  for_each_case(60, named("f16", rows_of<kernels::DepthwiseFamily>(), false), [](Case& c) {
    const int row = c.seed % 10;
    if (row >= 8) {
      const int64_t group = int64_t{2} << c.seed / 10 % 4;
      Layer layer = layer_of(1, 16 / group + c.between(0, 3), group, group, ConvMethod::kDirect);
      layer.add_axis(c, c.size(1, 5), 3, row - 7, 1);
      layer.add_axis(c, c.size(1, 40), 3, row - 7, 1);
      return check_conv(c, layer);
    }
    const int64_t channels = row == 7 ? c.between(2, 3) : 16 + c.size(0, 50);
    const int64_t multiplier = row < 7 && c.chance(0.2) ? 2 : 1;
    Layer layer = layer_of(1, channels, 1, multiplier, ConvMethod::kDirect);
    const int64_t kernel = row < 6 ? 3 + row / 2 * 2 : 4;
    // Rows go in pairs, which share their inputs as the height's own window allows.
    if (c.chance(0.15)) layer.add_axis(c, c.size(1, 2), c.pick({1, 3}), 1, 1);
    const bool square = c.chance(0.7);
    layer.add_axis(c, c.size(1, 12), square ? kernel : c.between(1, 4),
                   square ? 1 + row % 2 : c.between(1, 3), c.pick({1, 1, 2}));
    layer.add_axis(c, c.size(1, 45), kernel, 1 + row % 2, c.pick({1, 1, 1, 2, 5}));
    check_conv(c, layer);
  });
}

TEST(Conv, WinogradMatchesReference) {
  for_each_case(30, [](Case& c) {
    const ConvMethod method = c.seed % 2 == 0 ? ConvMethod::kWinograd4 : ConvMethod::kWinograd2;
    const bool large = c.seed % 5 == 0;
    const Dims drawn{c.between(1, 2), c.size(1, large ? 4 : 40), c.size(1, large ? 6 : 80)};
    Layer layer = layer_of(drawn[0], 1, drawn[1], drawn[2], method);
    if (c.seed % 7 == 3) layer.add_axis(c, 2, 1, 1, 1);
    layer.add_axis(c, c.size(1, large ? 20 : 9), 3, 1, 1);
    layer.add_axis(c, c.size(1, large ? 400 : 9), 3, 1, 1);
    check_conv(c, layer);
  });
}

TEST(Conv, EveryWinogradVariantMatchesReference) {
  struct Form {
    int64_t height, width;
    ops::WinogradVariant variant;
  };
  static constexpr Form kForms[] = {{3, 3, {2}}, {3, 3, {4}}, {3, 3, {4, true}}, {5, 5, {4}},
                                    {1, 3, {6}}, {3, 1, {6}}, {1, 5, {4}},       {5, 1, {4}},
                                    {1, 7, {2}}, {7, 1, {2}}};
  for_each_case(30, rows_of<kernels::WinogradFamily>(), [](Case& c) {
    const Form& form = kForms[c.seed % std::size(kForms)];
    // A large dilation interleaves more tiles than one block takes.
    const bool sparse = c.seed % 7 == 0;
    const Dims drawn{c.size(1, sparse ? 3 : 24), c.size(1, sparse ? 5 : 40)};
    Layer layer = layer_of(1, 1, drawn[0], drawn[1], ConvMethod::kAuto);
    const bool is_line = form.height == 1 && c.chance(0.5);
    for (const int64_t kernel : {form.height, form.width}) {
      if (is_line && kernel == 1) continue;
      const int64_t input = sparse ? c.between(13, 20) : c.size(1, is_line ? 200 : 15);
      layer.add_axis(c, input, kernel, 1, sparse ? 13 : c.pick({1, 1, 2, 3}));
    }
    check_conv(c, layer, form.variant);
  });
}

TEST(Conv, LeavesOutTapsThatAreMostlyPadding) {
  for_each_case(10, [](Case& c) {
    Layer layer = layer_of(c.between(1, 2), 1, c.between(32, 35), c.size(1, 70), ConvMethod::kGemm);
    for (int axis = c.pick({1, 2, 2, 3}); axis > 0; --axis) {
      const Dims drawn{axis == 1 ? c.between(12, 14) : c.between(1, 3), c.pick({1, 1, 2}),
                       axis == 1 ? c.pick({5, 9, 30}) : c.between(1, 2)};
      layer.add_axis(c, drawn[0] * drawn[1], axis == 3 ? 2 : 3, drawn[1], drawn[2]);
      for (PerAxis* side : {&layer.options.padding.before, &layer.options.padding.after}) {
        side->values[side->values.rank() - 1] = drawn[2];
      }
    }
    check_conv(c, layer);
  });
}

TEST(Conv, FftMatchesReference) {
  for_each_case(30, [](Case& c) {
    // Few channels leave time for images of many tiles.
    const bool large = c.seed % 3 == 0;
    const Dims drawn{c.between(1, 2), c.size(1, large ? 2 : 20), c.size(1, large ? 3 : 70)};
    Layer layer = layer_of(drawn[0], 1, drawn[1], drawn[2], ConvMethod::kFft);
    if (c.seed % 7 == 3) layer.add_axis(c, 2, 1, 1, 1);
    const bool is_line = c.seed % 5 == 0;
    for (int axis = 0; axis < (is_line ? 1 : 2); ++axis) {
      const Dims sizes{c.size(1, (large ? 70 : 9) * (is_line ? 20 : 1)),
                       c.size(1, is_line ? 30 : 6), c.pick({1, 1, 2})};
      layer.add_axis(c, sizes[0], sizes[1], 1, sizes[2]);
    }
    check_conv(c, layer);
  });
}

// With so few outputs, the phases are stacked.
Layer narrow_layer(Case& c) {
  Layer layer = layer_of(c.between(1, 2), 1, c.size(1, 20), c.between(1, 2), ConvMethod::kAuto);
  for (int axis = c.pick({1, 2, 2, 3}); axis > 0; --axis) {
    const Dims drawn{c.size(1, 6), c.between(2, 3), c.between(1, 2)};
    layer.add_axis(c, drawn[0], drawn[1] * drawn[2], drawn[1], 1);
  }
  return layer;
}

TEST(ConvTranspose, MatchesReference) {
  for_each_case(80, [](Case& c) {
    Layer layer = c.seed < 60 ? any_layer(c) : narrow_layer(c);
    ConvOptions& options = layer.options;
    const int64_t outputs = layer.weights[0];
    layer.weights[0] = layer.x[1];
    layer.weights[1] = outputs / options.groups;
    Dims extra = options.stride.values;
    for (int i = 0; i < extra.rank(); ++i) {
      extra[i] = c.between(0, extra[i] - 1);
      const int64_t spare =
          (layer.x[2 + i] - 1) * options.stride.values[i] + layer.weights[2 + i] - 1;
      for (PerAxis* side : {&options.padding.before, &options.padding.after}) {
        side->values[i] = std::min(side->values[i], spare / 2);
      }
    }
    const Operands given(c, layer, outputs);
    const ConvTransposeOptions all{options.stride,   options.padding, extra,
                                   options.dilation, options.groups,  options.activation,
                                   options.layout,   options.method};
    const auto make = [&](const Context& on) {
      return ConvTranspose(on, given.weights, given.bias, all);
    };
    const auto scales = c.chance(0.5) ? given.draw_scales(c) : std::nullopt;
    const auto run_scaled = [&](const Context& on, const MutableView& to) {
      ops::TransposedConvolution(on, {ops::borrowed_weights(given.weights), given.bias, scales},
                                 all)
          .prepare(given.x, nullptr, to)
          ->run(given.x, nullptr, to);
    };
    const Tensor y = ops::channels_first(
        scales ? c.run(make(c.context).validate(given.x.info()).value(), run_scaled)
               : c.run_operator(make, given.x),
        options.layout);
    EXPECT_TRUE(matches(y, reference::conv_transpose(Array(given.nchw),
                                                     scaled(given.weights, scales, options.groups),
                                                     given.bias_array(), options, y.shape())));
  });
}

Tensor line(std::initializer_list<float> values) {
  return Tensor::of<float>({1, 1, std::ssize(values)}, values);
}

TEST(ConvTranspose, NaNReachesOnlyTheOutputsUnderItsTaps) {
  const Tensor x = Tensor::of<float>({1, 1, 3}, {1, NAN, 1});
  for_each_tier([&](const Context& context) {
    const auto spread = [&](int64_t taps) {
      const float one = 1;
      return conv_transpose(context, x, TensorView(&one, {1, 1, taps}, {0, 0, 0}), {},
                            {.stride = 2});
    };
    EXPECT_TRUE(holds(spread(2), {1, 1, NAN, NAN, 1, 1}));
    EXPECT_TRUE(holds(spread(3), {1, 1, NAN, NAN, NAN, 1, 1}));
  });
}

TEST(Conv, KnownAnswers) {
  constexpr auto kUpper = PaddingMode::kSameUpper;
  constexpr auto kLower = PaddingMode::kSameLower;
  for_each_tier([&](const Context& on) {
    for (const ConvMethod method : {ConvMethod::kDirect, ConvMethod::kGemm}) {
      const Tensor x = line({1, 2, 3});
      const Tensor w = line({1, 10});
      EXPECT_TRUE(holds(conv(on, x, w, {}, {.padding = kUpper, .method = method}), {21, 32, 3}));
      EXPECT_TRUE(holds(conv(on, x, w, {}, {.padding = kLower, .method = method}), {10, 21, 32}));
      EXPECT_TRUE(holds(conv(on, line({1, 2, 3, 4, 5}), line({1, 1, 1}), {},
                             {.padding = kUpper, .dilation = 2, .method = method}),
                        {4, 6, 9, 6, 8}));
      EXPECT_TRUE(holds(conv(on, line({3}), line({2}), Tensor::of<float>({1}, {1}),
                             {.padding = 2, .method = method}),
                        {1, 1, 7, 1, 1}));
    }
    const Tensor x = line({1, 2});
    const Tensor w = line({1, 10, 100});
    EXPECT_TRUE(holds(conv_transpose(on, x, w, {}, {2, kUpper}), {1, 10, 102, 20}));
    EXPECT_TRUE(holds(conv_transpose(on, x, w, {}, {2, kLower}), {10, 102, 20, 200}));
  });
}

TEST(Conv, EmptyTensorsFlowThrough) {
  const Context& on = default_context();
  const Tensor bias = Tensor::of<float>({1}, {5});
  EXPECT_EQ(conv(on, zeros(f32({0, 2, 4})), zeros(f32({3, 2, 1}))).shape(), (Shape{0, 3, 4}));
  EXPECT_EQ(conv(on, zeros(f32({1, 2, 4})), zeros(f32({0, 2, 1}))).shape(), (Shape{1, 0, 4}));
  EXPECT_TRUE(holds(conv(on, zeros(f32({1, 0, 3})), zeros(f32({1, 0, 2})), bias), {5, 5}));
  EXPECT_TRUE(holds(conv(on, zeros(f32({1, 1, 0})), line({1}), bias, {.padding = 1}), {5, 5}));
  EXPECT_TRUE(
      holds(conv_transpose(on, zeros(f32({1, 0, 1})), zeros(f32({0, 1, 2})), bias), {5, 5}));
}

TEST(Conv, FlushesDenormalsAndRestoresTheMode) {
  const Tensor y = conv(default_context(), line({1, 2}), line({1e-40F}));
  const float unit = kCanFlushDenormals ? 0 : 1e-40F;
  EXPECT_TRUE(holds(y, {unit, 2 * unit}));
  const volatile float tiny = 1e-40F;
  EXPECT_GT(tiny * 2, 0);
}

TEST(Conv, WarmRunsDoNotAllocate) {
  Random random(0);
  const Context context({.threads = 2});
  const Tensor x = random.tensor(f32({1, 16, 12, 12}));
  const Tensor y(x.info());
  const Tensor weights = random.tensor(f32({16, 16, 3, 3}));
  for (const std::string_view method : names_of(ConvMethod{}).values) {
    const Conv op(context, weights, {}, {.padding = 1, .method = parse<ConvMethod>(method)});
    op.run(x, y);
    EXPECT_EQ(count_allocations([&] { op.run(x, y); }), 0) << method;
  }
}

TEST(Conv, ChoosesAMethodFromTheShapes) {
#if defined(__aarch64__)
  // SME multiplies so fast that Winograd's transforms would not pay.
  const Context context({.isa = "neon"});
#else
  const Context& context = default_context();
#endif
  const auto kernel = [&](const Shape& x, const Shape& weights, int64_t groups) {
    return Conv(context, zeros(f32(weights)), {}, {.padding = 1, .groups = groups}).explain(f32(x));
  };
  EXPECT_TRUE(kernel({1, 64, 56, 56}, {64, 64, 3, 3}, 1).starts_with("winograd.4x4"));
  EXPECT_TRUE(kernel({1, 64, 28, 28}, {64, 64, 5, 5}, 1).starts_with("winograd.k5_4x4"));
  EXPECT_TRUE(kernel({1, 128, 17, 17}, {128, 128, 7, 1}, 1).starts_with("winograd.k7_1x2"));
  EXPECT_TRUE(kernel({1, 32, 64, 64}, {32, 32, 9, 9}, 1).starts_with("fft"));
  EXPECT_TRUE(kernel({1, 32, 7, 7}, {32, 32, 9, 9}, 1).starts_with("gemm"));
  EXPECT_TRUE(kernel({1, 64, 1, 1}, {64, 64, 3, 3}, 1).starts_with("gemm"));
  EXPECT_TRUE(kernel({1, 64, 56, 56}, {64, 1, 3, 3}, 64).starts_with("depthwise.k3_s1"));
}

TEST(Conv, Refuses) {
  const auto with = [](const Shape& weights, const ConvOptions& options = {}) {
    return Conv(default_context(), zeros(f32(weights)), {}, options);
  };
  const TensorInfo x = f32({1, 4, 8, 8});
  EXPECT_TRUE(refuses(with({1, 1, 3}), "the kernel is larger than the input", f32({1, 1, 2})));
  EXPECT_TRUE(refuses(with({2, 3, 1, 1}), "with 4 channels in NCHW", x));
  EXPECT_TRUE(refuses(with({2, 4, 1}), "same number of axes", x));
  EXPECT_TRUE(refuses(with({2, 4}), "one to three spatial axes", x));
  EXPECT_TRUE(refuses(with({2, 4, 0, 1}), "kernel is [0, 1]", x));
  EXPECT_TRUE(refuses(with({3, 2, 1, 1}, {.groups = 2}), "groups is 2", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}, {.groups = 0}), "groups is 0", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}, {.stride = 0}), "stride is [0]", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}, {.padding = -1}), "padding is [-1]", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}, {.dilation = {1, 1, 1}}), "there are 2 spatial axes", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}, {.method = ConvMethod::kWinograd4}), "3 x 3 kernel", x));
  EXPECT_TRUE(
      refuses(with({2, 4, 1, 1}, {.stride = 2, .method = ConvMethod::kFft}), "without stride", x));
  EXPECT_TRUE(refuses(with({2, 4, 1, 1}), "x is int8", TensorInfo{DType::kInt8, x.shape}));
  const TensorView weights = zeros(f32({4, 4, 1, 1}));
  EXPECT_TRUE(refuses(Conv(default_context(), weights, zeros(f32({3}))), "it must be [4]", x));
  EXPECT_TRUE(refuses(ConvTranspose(default_context(), weights, {}, {.padding = 4}),
                      "leaves nothing of 8 outputs", x));
  const Tensor both(x);
  EXPECT_TRUE(throws([&] { with({4, 4, 1, 1}).run(both, both); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
