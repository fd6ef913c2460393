#include "reference/pooling.h"

#include <cmath>

#include "base/dtypes.h"
#include "kernels/pool/pool.h"
#include "support/guarded.h"
#include "support/tables.h"
#include "swath/machine.h"

namespace swath::test {
namespace {

using enum DType;
using enum PoolKind;

struct Problem {
  Shape shape;
  PoolOptions options;
};

Shape in_layout(const Shape& nchw, Layout layout) {
  return layout == Layout::kNCHW ? nchw : permuted(nchw, channels_last_order(nchw.rank()));
}

// Every window holds some input. Either the channels or the rows are long.
Problem random_windows(Case& c) {
  Problem p;
  PoolOptions& o = p.options;
  o.layout = c.pick<Layout>();
  o.ceil_mode = c.chance(0.4);
  o.dilation = o.padding.before = o.padding.after = Dims();
  const int axes = c.pick({1, 2, 2, 2, 3});
  const bool many_channels = c.chance(o.layout == Layout::kNHWC ? 0.8 : 0.25);
  p.shape = {c.between(1, 2), many_channels ? c.pick({4, 8, 13, 16, 33, 40}) : c.between(1, 3)};
  for (int a = 0; a < axes; ++a) {
    const int64_t kernel = c.between(1, axes == 3 ? 3 : 4);
    const int64_t dilation = c.pick({1, 1, 1, 2, 3});
    const int64_t extent = (kernel - 1) * dilation + 1;
    const int64_t before = c.between(0, extent - 1);
    const int64_t after = c.between(0, extent - 1);
    const int64_t least = std::max(dilation, extent - before - after);
    const int64_t longest = a < axes - 1 ? 7 - 2 * (axes - 2) : many_channels ? 8 : 90;
    p.shape.push_back(least + c.between(0, longest));
    o.kernel.values.push_back(kernel);
    o.stride.values.push_back(c.pick({1, 1, 2, 2, 3, 5}));
    o.dilation.values.push_back(dilation);
    o.padding.before.values.push_back(before);
    o.padding.after.values.push_back(after);
  }
  p.shape = in_layout(p.shape, o.layout);
  c.describe(o.layout, " kernel ", o.kernel.values, " stride ", o.stride.values, " dilation ",
             o.dilation.values, " padding ", o.padding.before.values, o.padding.after.values,
             o.ceil_mode ? " ceil" : "");
  return p;
}

// Maxima get few distinct values, so that they tie, and some that are not finite.
Tensor random_input(Case& c, PoolKind kind, const TensorInfo& info) {
  if (is_integer(info.dtype)) {
    const double lowest = info.dtype == kInt8 ? -128 : 0;
    return c.tensor(info, lowest, lowest + c.pick({1, 255, 255}));
  }
  reference::Array x(c.tensor(info, -4, 3));
  const double odd = kind == kMax ? c.pick({0.0, 0.05, 0.8}) : c.pick({0.0, 0.0, 0.002});
  const double special = c.pick({-INFINITY, -INFINITY, NAN, INFINITY});
  for (double& value : x.values) {
    value = c.chance(odd) ? special : kind == kMax ? std::round(value) : value;
  }
  return x.to_tensor(info.dtype);
}

Quantization random_quantization(Case& c, DType dtype) {
  return {c.pick({0.5F, 0.25F, 0.37F}),
          static_cast<int32_t>(c.between(0, 255) - (dtype == kInt8 ? 128 : 0))};
}

void expect_reference(Case& c, PoolKind kind, const TensorView& x, const PoolOptions& o) {
  const reference::Pooled expected = reference::pool(kind, x, o);
  const auto make = [&](const Context& on) { return Pool(on, kind, o); };
  if (!o.indices) {
    EXPECT_TRUE(matches(c.run_operator(make, x), expected.values));
    return;
  }
  c.describe(x.info(), x.strides(), *o.indices);
  const TensorInfo info = make(c.context).validate_indices(x.info()).value();
  const Tensor values = c.sometimes_scattered(Tensor({x.dtype(), info.shape}));
  const Tensor indices =
      c.run(info, [&](const Context& on, const MutableView& out) { make(on).run(x, values, out); });
  EXPECT_TRUE(matches(values, expected.values));
  EXPECT_TRUE(matches(indices, expected.indices));
}

// The seed walks through the types and reductions.
void expect_reference(Case& c, Problem p) {
  constexpr DType kTypes[] = {kFloat32, kFloat16, kUInt8, kInt8, kFloat32, kBFloat16, kFloat64};
  constexpr PoolKind kKinds[] = {kMax, kMax, kAvg, kL2};
  const DType dtype = kTypes[c.seed % 7];
  const PoolKind kind = kKinds[c.seed % 4];
  PoolOptions& o = p.options;
  if (c.seed % 4 == 1) o.indices = c.pick<IndexKind>();
  (kind == kMax ? o.finite : o.count_include_pad) = c.chance(0.4);
  if (is_integer(dtype)) {
    o.input_quantization = random_quantization(c, dtype);
    if (c.chance(0.4)) o.output_quantization = random_quantization(c, dtype);
  }
  c.describe(kind, o.finite ? " finite" : "", o.count_include_pad ? " counting padding" : "");
  const Tensor x = c.sometimes_scattered(random_input(c, kind, {dtype, p.shape}));
  expect_reference(c, kind, x, o);
  if (is_integer(dtype) && !o.indices) {
    const Context lowest_tier({.threads = 1, .isa = cpu_info().tiers.front()});
    EXPECT_TRUE(
        same_bits(evaluate(Pool(c.context, kind, o), x), evaluate(Pool(lowest_tier, kind, o), x)));
  }
}

TEST(Pool, MatchesReference) {
  for_each_case(560, rows_of<kernels::PoolFamily>(),
                [](Case& c) { expect_reference(c, random_windows(c)); });
}

TEST(Pool, GlobalMatchesReference) {
  for_each_case(112, [](Case& c) {
    const auto layout = c.pick<Layout>();
    const int64_t channels = c.pick({1, 3, 9, 16, 21});
    const int64_t side = c.pick({5, 24, channels < 9 ? 130 : 30});
    const Shape shape{c.between(1, 2), channels, c.between(side / 2, side), c.between(1, side)};
    expect_reference(c, {in_layout(shape, layout), {.layout = layout}});
  });
}

TEST(Pool, CutsLongRowsAndTallPlanes) {
  for_each_case(28, [](Case& c) {
    const Shape shape =
        c.chance(0.5) ? Shape{1, 2, 3, c.between(1100, 1600)} : Shape{1, 1, 150, 70};
    expect_reference(c, {shape, {.kernel = 3, .stride = c.between(1, 2), .padding = 1}});
  });
}

TEST(Pool, WideMaximaTakeTwoPasses) {
  for_each_case(40, [](Case& c) {
    const auto layout = c.pick<Layout>();
    const Shape shape{c.between(1, 2), c.pick({1, 3, 20}), c.between(12, 20), c.between(7, 40)};
    const Tensor x = random_input(c, kMax, f32(in_layout(shape, layout)));
    expect_reference(c, kMax, c.sometimes_scattered(x),
                     {.kernel = {c.between(4, 6), c.between(5, 7)},
                      .stride = {1, c.between(1, 2)},
                      .padding = {{c.between(0, 3), 2}, {c.between(0, 4), 1}},
                      .dilation = {c.between(1, 2), 1},
                      .ceil_mode = c.chance(0.5),
                      .finite = c.chance(0.5),
                      .layout = layout});
  });
}

TEST(Pool, WindowsFarWiderThanTheInputCostOnlyTheInput) {
  const int64_t huge = 1'000'000'000;
  const Tensor x = Tensor::of<float>({1, 1, 3}, {1, 8, 3});
  const PoolOptions options{.kernel = 2 * huge + 1, .stride = 1, .padding = huge};
  EXPECT_TRUE(holds(max_pool(default_context(), x, options), {8, 8, 8}));
  EXPECT_TRUE(holds(avg_pool(default_context(), x, options), {4, 4, 4}));
}

TEST(Pool, LongSumsStayExact) {
  const uint8_t level = 255;
  const Float16 large(60000);
  for_each_tier([&](const Context& context) {
    for (const Shape& shape : {Shape{1, 1, 300, 300}, Shape{1, 1, 300, 301}}) {
      const TensorView levels(&level, {kUInt8, shape}, {0, 0, 0, 0});
      EXPECT_TRUE(holds(avg_pool(context, levels, {.kernel = 300}), {255}));
      EXPECT_TRUE(holds(l2_pool(context, levels, {.kernel = 300}), {255}));
      const TensorView halves(&large, {kFloat16, shape}, {0, 0, 0, 0});
      EXPECT_TRUE(holds(avg_pool(context, halves, {.kernel = 300}), {60000}));
    }
  });
}

// Runs one row of values in 1 to 33 channels of both layouts, on every tier.
void expect_row(PoolKind kind, const std::vector<double>& row, PoolOptions options,
                const std::vector<double>& values, const std::vector<double>& indices = {}) {
  const auto length = static_cast<int64_t>(row.size());
  const Tensor line = reference::Array({1, 1, length}, row).to_tensor(kFloat32);
  for_each_tier([&](const Context& context) {
    for (int64_t channels = 1; channels <= 33; ++channels) {
      for (const Dims& order : {Dims{0, 1, 2}, Dims{0, 2, 1}}) {
        const Tensor x =
            Tensor::copy_of(transposed(broadcast_to(line, {1, channels, length}), order));
        const auto expect_channels = [&](const Tensor& y, const std::vector<double>& wanted) {
          for (int64_t c = 0; c < channels; ++c) {
            ASSERT_TRUE(holds(selected(transposed(y, order), 1, c), wanted)) << channels;
          }
        };
        options.layout = order[1] == 1 ? Layout::kNCHW : Layout::kNHWC;
        options.indices.reset();
        expect_channels(evaluate(Pool(context, kind, options), x), values);
        if (indices.empty()) continue;
        options.indices = IndexKind::kPlane;
        const auto [y, at] = max_pool_with_indices(context, x, options);
        expect_channels(y, values);
        expect_channels(at, indices);
      }
    }
  });
}

TEST(Pool, KnownAnswers) {
  constexpr double kInf = INFINITY;
  expect_row(kMax, {1, 2, 3}, {.kernel = 2, .padding = 1, .ceil_mode = true}, {1, 3}, {0, 2});
  expect_row(kMax, {5, 6, -kInf, -kInf}, {.kernel = 2}, {6, -kInf}, {1, 2});
  expect_row(kMax, {-kInf, -kInf}, {.kernel = 2, .padding = 1, .finite = true},
             {-0x1.fffffep127, -0x1.fffffep127}, {0, 1});
  expect_row(kMax, {3, 7, 7, 7}, {.kernel = 4}, {7}, {1});
  expect_row(kMax, {1, NAN, 2}, {.kernel = 3}, {NAN}, {1});
  expect_row(kMax, {1, 9, 2, 8, 3}, {.kernel = 2, .stride = 1, .dilation = 2}, {2, 9, 3},
             {2, 1, 4});
  expect_row(kMax, {1, 2, 3}, {.kernel = 2, .padding = PaddingMode::kSameUpper}, {2, 3}, {1, 2});
  expect_row(kMax, {1, 2, 3}, {.kernel = 2, .padding = PaddingMode::kSameLower}, {1, 3}, {0, 2});
  PoolOptions mean{.kernel = 3, .stride = 2, .padding = 1, .ceil_mode = true};
  expect_row(kAvg, {2, 4, 6, 8}, mean, {3, 6, 8});
  mean.count_include_pad = true;
  expect_row(kAvg, {2, 4, 6, 8}, mean, {2, 6, 4});
  expect_row(kL2, {1, -7}, {.kernel = 2}, {5});
}

TEST(Pool, EmptyTensorsFlowThrough) {
  const PoolOptions options{.kernel = 2, .indices = IndexKind::kSource};
  for (const auto& [from, to] : {std::pair{Shape{0, 3, 4}, Shape{0, 3, 2}},
                                 {{2, 0, 4}, {2, 0, 2}},
                                 {{2, 3, 0}, {2, 3, 0}}}) {
    EXPECT_EQ(avg_pool(default_context(), Tensor(f32(from)), {.kernel = 2}).shape(), to);
    const auto [y, indices] = max_pool_with_indices(default_context(), Tensor(f32(from)), options);
    EXPECT_EQ(max_unpool(default_context(), y, indices, {.kernel = 2, .kind = IndexKind::kSource})
                  .shape(),
              from);
  }
}

TEST(Pool, WarmRunsAllocateNothing) {
  const Tensor x = Random(1).tensor(f32({1, 20, 20, 20}));
  for (const PoolOptions& options : {PoolOptions{.kernel = 3},
                                     {.kernel = 3, .layout = Layout::kNHWC},
                                     {},
                                     {.layout = Layout::kNHWC}}) {
    const Pool pool(default_context(), kAvg, options);
    const Tensor y = evaluate(pool, x);
    EXPECT_EQ(count_allocations([&] { pool.run(x, y); }), 0);
  }
}

TEST(Pool, Refuses) {
  const auto max = [](const PoolOptions& o) { return Pool(default_context(), kMax, o); };
  const TensorInfo x = f32({1, 2, 8});
  const TensorInfo bytes{kUInt8, x.shape};
  EXPECT_TRUE(refuses(max({.kernel = 2}), "x is int32", TensorInfo{kInt32, x.shape}));
  EXPECT_TRUE(refuses(max({.kernel = 2}), "one to three spatial axes", f32({2, 8})));
  EXPECT_TRUE(refuses(max({.kernel = 0}), "kernel is [0]", x));
  EXPECT_TRUE(refuses(max({.kernel = {2, 2}}), "there are 1 spatial axes", x));
  EXPECT_TRUE(refuses(max({.kernel = 2, .stride = -1}), "stride is [-1]", x));
  EXPECT_TRUE(refuses(max({.kernel = 9}), "the kernel is larger than the input", x));
  EXPECT_TRUE(refuses(max({.kernel = 2, .padding = 2}), "the window holds no input", x));
  EXPECT_TRUE(refuses(max({.kernel = 2, .stride = 1, .padding = 1, .dilation = 2}),
                      "the window holds no input", f32({1, 1, 1})));
  EXPECT_TRUE(refuses(max({.kernel = 2, .stride = 1, .padding = 3, .dilation = 3}),
                      "holds no input at position 2", f32({1, 1, 2})));
  EXPECT_TRUE(refuses(max({.count_include_pad = true}), "count_include_pad is for", x));
  EXPECT_TRUE(refuses(Pool(default_context(), kAvg, {.finite = true}), "are for max pooling", x));
  EXPECT_TRUE(refuses(max({.input_quantization = {2, 0}}), "is for uint8 and int8", x));
  EXPECT_TRUE(refuses(max({.input_quantization = {0, 0}}), "has the scale 0", bytes));
  EXPECT_TRUE(refuses(max({.output_quantization = {{1, -1}}}), "zero point -1", bytes));
  EXPECT_TRUE(refuses(max({.kernel = 2, .indices = IndexKind::kSource}),
                      sizeof(void*) == 4 ? "too large" : "the limit is 4294967296",
                      f32({1, 1 << 20, 1 << 20})));

  const Tensor in(x);
  EXPECT_TRUE(
      throws([&] { max({.kernel = 2}).run(in, Tensor(x)); }, "it must be float32[1, 2, 4]"));
  EXPECT_TRUE(throws([&] { max({.kernel = 1}).run(in, in); }, "overlaps"));
  EXPECT_TRUE(throws([&] { evaluate(max({.indices = IndexKind::kPlane}), in); }, "go together"));
  EXPECT_TRUE(
      throws([&] { max_pool_with_indices(default_context(), in, {}); }, "no kind of index"));
}

TEST(MaxUnpool, PutsMaximaBack) {
  for_each_case(96, [](Case& c) {
    auto [shape, o] = random_windows(c);
    o.indices = static_cast<IndexKind>(c.seed % 4);
    const DType dtype = c.pick({kFloat32, kFloat16, kInt8, kFloat64});
    const Tensor x = random_input(c, kMax, {dtype, shape});
    const auto [values, indices] = max_pool_with_indices(c.context, x, o);
    const Dims size =
        without_axis(without_axis(shape, o.layout == Layout::kNCHW ? 1 : shape.rank() - 1), 0);
    const UnpoolOptions options{o.kernel,   o.stride, o.padding, o.dilation,
                                *o.indices, size,     o.layout};
    const Tensor scattered_values = c.sometimes_scattered(values);
    const Tensor y = c.run_operator([&](const Context& on) { return MaxUnpool(on, options); },
                                    scattered_values, c.sometimes_scattered(indices));
    EXPECT_TRUE(matches(y, reference::keep_maxima(x, o)));
  });
}

TEST(MaxUnpool, IndicesMayCrossPlanesAndRepeat) {
  const Context& context = default_context();
  const Tensor x = Tensor::of<uint8_t>({1, 2, 2}, {1, 2, 3, 4});
  EXPECT_TRUE(holds(max_unpool(context, x, Tensor::of<int64_t>(x.shape(), {7, 0, 0, 5}),
                               {.kernel = 2, .kind = IndexKind::kTensor, .zero_point = 9}),
                    {3, 9, 9, 9, 9, 4, 9, 1}));
  EXPECT_TRUE(holds(max_unpool(context, x, Tensor::of<uint32_t>(x.shape(), {7, 0, 2, 5}),
                               {.kernel = 2, .kind = IndexKind::kSource, .layout = Layout::kNHWC}),
                    {2, 0, 3, 0, 0, 4, 0, 1}));
}

TEST(MaxUnpool, RefusesAnIndexOutsideTheOutput) {
  const Tensor x = Tensor::of<float>({1, 1, 2}, {1, 2});
  const Tensor y = guarded_tensor(f32({1, 1, 4}), {4, 4, 1});
  for (int kind = 0; kind < 4; ++kind) {
    const MaxUnpool unpool(default_context(), {.kernel = 2, .kind = static_cast<IndexKind>(kind)});
    for (const double index : {4.0, 4e9, kind < 2 ? 5.0 : -1.0}) {
      const Tensor indices =
          reference::Array(x.shape(), {0, index}).to_tensor(kind < 2 ? kUInt32 : kInt64);
      EXPECT_TRUE(throws([&] { unpool.run(x, indices, y); }, "is outside the output"));
    }
  }
  const UnpoolOptions padded{.kernel = 2, .padding = 1, .kind = IndexKind::kKernel};
  EXPECT_TRUE(throws(
      [&] {
        max_unpool(default_context(), x, Tensor::of<uint32_t>(x.shape(), {0, 0}), padded);
      },
      "index 0 is outside the output"));
}

TEST(MaxUnpool, Refuses) {
  const auto unpool = [](const UnpoolOptions& o) { return MaxUnpool(default_context(), o); };
  const TensorInfo x = f32({1, 2, 3});
  const TensorInfo indices{kInt64, x.shape};
  EXPECT_TRUE(
      refuses(unpool({.kernel = 2}), "needs int64[1, 2, 3]", x, TensorInfo{kUInt32, x.shape}));
  EXPECT_TRUE(
      refuses(unpool({.kernel = 2}), "needs int64[1, 2, 3]", x, TensorInfo{kInt64, {1, 2, 4}}));
  EXPECT_TRUE(refuses(unpool({}), "kernel is []", x, indices));
  EXPECT_TRUE(refuses(unpool({.kernel = 2, .padding = 3}), "leaves no output", x, indices));
  EXPECT_TRUE(refuses(unpool({.kernel = 2, .size = -1}), "size is [-1]", x, indices));
  EXPECT_TRUE(refuses(unpool({.kernel = 2, .zero_point = 1}), "zero_point is 1", x, indices));
}

}  // namespace
}  // namespace swath::test
