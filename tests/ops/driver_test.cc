// What the one driver gives every type: hooks, bands, and runs that only run.
#include "ops/driver/driver.h"

#include <atomic>

#include "cpu/context_state.h"
#include "ops/conv/convolution.h"
#include "ops/gemm/gemm.h"
#include "ops/quantized/layers.h"
#include "support/cases.h"
#include "swath/matmul.h"

namespace swath::test {
namespace {

using ops::without_data;

// Writes into each output how many scopes of its hooks are open on the thread.
class HookedMethod final : public ops::Method {
 public:
  static inline thread_local int open = 0;
  static inline std::atomic<int> begun = 0, ended = 0;

  ops::MethodNeeds needs() const override {
    return {.hooks = {[] { ++open, ++begun; }, [] { --open, ++ended; }}};
  }
  int64_t units() const override { return 1; }
  Interval output_channels(Interval) const override { return {0, 1}; }
  Interval input_channels(Interval) const override { return {0, 1}; }
  ops::Blocking blocking(const ops::Window&, bool) const override { return {.cycles = 1e6}; }
  int64_t scratch_bytes(const ops::Window&, int64_t) const override { return 0; }
  void compute(const ops::ConvTile& tile, std::byte*) const override {
    *reinterpret_cast<float*>(tile.y.data) = static_cast<float>(open);
  }
  std::string explain() const override { return "hooked"; }
};

TEST(Driver, RunsEachTileBetweenItsKernelsHooks) {
  const TensorInfo info = f32({1, 1, 1, 1, 4});
  const Tensor y(info);
  const ops::ConvOperands operands{zeros(info), {}, y};
  ops::Driver(Context({.threads = 3}), std::make_shared<HookedMethod>(),
              {ops::WindowAxis(), ops::WindowAxis(), ops::WindowAxis{4, 4}}, operands)
      .run(operands);
  EXPECT_TRUE(holds(y, {1, 1, 1, 1}));
  EXPECT_EQ(HookedMethod::begun, HookedMethod::ended);
}

Context with_small_l2(const Context& like) {
  Context context({.threads = like.threads(), .isa = like.isa()});
  context.state().caches.l2 = 48 << 10;
  return context;
}

DType narrowest_float(const Context& context) {
  for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
    if (ops::has_gemm(context, dtype)) return dtype;
  }
  return DType::kFloat32;
}

Tensor pixels(const TensorInfo& info) {
  return reframed(Tensor(info), info.shape, dense_strides(info.shape, channels_last_order(4)));
}

// A pointwise layer, a depthwise one, and a pointwise one that adds the first's input.
const Shape kBlockWeights[] = {{64, 4, 1, 1}, {64, 1, 3, 3}, {4, 64, 1, 1}};
const ConvOptions kBlockOptions[] = {{}, {.padding = 1, .groups = 64}, {}};

// `add_layer(i, x, addend)` runs a layer, and returns its output and its stage.
template <class AddLayer>
void check_block_in_bands(const Context& context, const Tensor& x, const AddLayer& add_layer) {
  std::optional<ops::BandChain> chain;
  Tensor whole = x;
  for (int i = 0; i < 3; ++i) {
    const auto [y, stage] = add_layer(i, whole, i == 2 ? &x : nullptr);
    ASSERT_TRUE(stage);
    if (chain) {
      ASSERT_TRUE(chain->extend(*stage));
    } else {
      chain.emplace(context, x.info(), *stage);
    }
    whole = y;
  }
  const Tensor banded = pixels(whole.info());
  expect_only_runs([&] { chain->run(x, x, banded); });
  EXPECT_TRUE(same_bits(banded, whole));
}

TEST(Driver, RunsFloatsOfEachWidthInBands) {
  for_each_case(2, [](Case& c) {
    const Context context = with_small_l2(c.seed == 0 ? c.context : c.threaded);
    const DType operands = narrowest_float(context);
    const DType stored[] = {DType::kFloat16, DType::kFloat32, DType::kFloat32};
    const auto add_layer = [&](int i, const Tensor& x, const Tensor* addend) {
      const Tensor weights = c.tensor(f32(kBlockWeights[i]));
      const Tensor terms = c.tensor(f32({weights.shape()[0]}));
      const ops::Convolution layer(context, {ops::copied_weights(weights), terms, terms},
                                   kBlockOptions[i], {.operands = operands});
      const Tensor y = pixels({stored[i], layer.check(x.info()).shape});
      EXPECT_TRUE(layer.band_stage(x.info(), y.dtype()));
      const auto prepared = layer.prepare(without_data(x), addend, without_data(y));
      expect_only_runs([&] { prepared->run(x, addend, y); });
      return std::pair(y, prepared->band_stage());
    };
    check_block_in_bands(context, c.tensor(f32({1, 4, c.between(70, 90), 10})), add_layer);
  });
}

TEST(Driver, RunsLevelsInBands) {
  for_each_case(2, [](Case& c) {
    const Context context = with_small_l2(c.seed == 0 ? c.context : c.threaded);
    const DType stored[] = {DType::kInt8, DType::kUInt8, DType::kInt8};
    const auto add_layer = [&](int i, const Tensor& x, const Tensor* residual) {
      const Tensor levels = c.tensor({DType::kInt8, kBlockWeights[i]}, -127, 127);
      const ops::QuantizedLayer layer(context, {ops::copied_weights(levels)},
                                      {ops::ProductKind::kConv, kBlockOptions[i]});
      const ops::ProductCoding coding{
          {{1, 3}, {300, 100}, stored[i]}, {}, {{1, 100}, {1, 9}, {2, 0}}};
      const Tensor y = pixels(layer.check(x.info(), stored[i]));
      EXPECT_TRUE(layer.band_stage(x.info(), y.dtype()));
      const auto prepared = layer.prepare(without_data(x), residual, without_data(y));
      expect_only_runs([&] { prepared->run(coding, x, residual, y); });
      return std::pair(y, prepared->band_stage(coding));
    };
    const TensorInfo x{DType::kUInt8, {1, 4, c.between(70, 90), 20}};
    check_block_in_bands(context, c.tensor(x, 0, 255), add_layer);
  });
}

TEST(Driver, WarmOperatorsWeighNoCosts) {
  Random random(0);
  const Context on({.threads = 3});
  const auto check = [](const auto& op, const auto&... inputs) {
    const Tensor y(op.validate(inputs.info()...).value());
    const int64_t calls = cost_model_calls();
    expect_only_runs([&] { op.run(inputs..., y); });
    EXPECT_GT(cost_model_calls(), calls);
  };
  const Tensor x = random.tensor(f32({1, 16, 23, 23})),
               weights = random.tensor(f32({16, 16, 3, 3}));
  check(Conv(on, weights), x);
  check(ConvTranspose(on, weights, {}, {.stride = 2}), x);
  check(FullyConnected(on, random.tensor(f32({40, 23}))), x);
  check(MatMul(on), x, x);
  check(Attention(on), x, x, x);
  const Tensor levels = random.tensor({DType::kInt8, x.shape()}, -9, 9);
  const Tensor filter = random.tensor({DType::kInt8, weights.shape()}, -9, 9);
  for (const ConvMethod method : {ConvMethod::kGemm, ConvMethod::kWinograd4}) {
    check(QuantizedConv(on, {filter}, {}, {.method = method}), levels);
  }
  check(QuantizedMatMul(on, {levels}, {}), levels);
}

TEST(Driver, APreparedLayerTakesOtherStrides) {
  for_each_case(6, [](Case& c) {
    const Tensor x = c.tensor(f32({2, 5, 4, 7})),
                 weights = c.tensor(f32({6, 5, 1, 1 + c.seed % 2}));
    const Tensor wanted = evaluate(Conv(c.context, weights), x);
    const auto prepared = ops::Convolution(c.context, {ops::copied_weights(weights)}, {})
                              .prepare(pixels(x.info()), nullptr, pixels(wanted.info()));
    const Tensor y = c.scattered(Tensor(wanted.info()));
    prepared->run(c.scattered(x), nullptr, y);
    EXPECT_TRUE(same_bits(y, wanted));
  });
}

}  // namespace
}  // namespace swath::test
