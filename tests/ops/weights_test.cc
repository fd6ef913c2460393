// Packed weights are shared and freed, and a prepared layer only runs.
#include "ops/weights/weights.h"

#include <atomic>
#include <cstring>
#include <limits>
#include <thread>

#include "ops/conv/convolution.h"
#include "ops/quantized/layers.h"
#include "support/cases.h"

namespace swath::test {
namespace {

using ops::without_data;

// Weights that alone hold their loaded copy.
struct WatchedWeights {
  explicit WatchedWeights(const Tensor& values) {
    const auto copy = std::make_shared<Tensor>(Tensor::copy_of(values));
    loaded = copy;
    weights = std::make_shared<const ops::Weights>(Tensor(*copy, copy));
  }

  std::weak_ptr<Tensor> loaded;
  std::shared_ptr<const ops::Weights> weights;
};

auto prepare(const ops::FloatLayer& layer, const TensorInfo& x) {
  return layer.prepare(without_data(x), nullptr, without_data(layer.check(x)));
}

TEST(Weights, PackOnceForAllWhoAskAndFreeWhatNobodyUses) {
  const ops::Weights weights(Tensor(f32({4})));
  std::atomic<int> packs = 0;
  const auto get = [&](int64_t detail) {
    return weights.packed<ops::PackedForm>(
        default_context(), {"test", DType::kFloat32, {detail}}, [&](const Tensor&) {
          ++packs;
          std::this_thread::sleep_for(std::chrono::milliseconds(2));
          return std::make_shared<const ops::PackedForm>();
        });
  };
  std::shared_ptr<const ops::PackedForm> first, second;
  std::thread other([&] { first = get(0); });
  second = get(0);
  other.join();
  EXPECT_EQ(first, second);
  EXPECT_EQ(packs, 1);
  EXPECT_NE(get(1), first);
  get(1);
  EXPECT_EQ(packs, 3);
}

TEST(Weights, APackedMatrixReplacesTheLoadedTensor) {
  for_each_case(12, [](Case& c) {
    const DType dtype = c.pick({DType::kFloat32, DType::kFloat16, DType::kBFloat16});
    const int64_t groups = c.between(1, 2), a = c.size(1, 40), b = c.size(1, 70);
    const bool is_matrix = c.seed % 3 == 0;
    const Tensor values = c.tensor({dtype, is_matrix ? Shape{a, b} : Shape{groups * a, b, 3, 2}});
    const WatchedWeights own(values);
    if (is_matrix) {
      prepare(ops::Linear(c.threaded, {own.weights}, {}, {}, c.seed % 2),
              f32({c.seed % 2 ? a : b}));
    } else if (c.seed % 3 == 1) {
      const ConvOptions options{.groups = groups, .method = ConvMethod::kGemm};
      prepare(ops::Convolution(c.threaded, {own.weights}, options), f32({1, groups * b, 4, 4}));
    } else {
      const ConvTransposeOptions options{.groups = groups, .method = ConvMethod::kGemm};
      prepare(ops::TransposedConvolution(c.threaded, {own.weights}, options),
              f32({1, groups * a, 2, 2}));
    }
    EXPECT_TRUE(own.loaded.expired());
    EXPECT_TRUE(same_bits(own.weights->contents(c.threaded), values));
  });
}

TEST(Weights, KeepEveryBitOfEverySixteenBitFloat) {
  for_each_tier([](const Context& on) {
    for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
      for (const bool with_nans : {false, true}) {
        const Tensor values({dtype, {256, 256}});
        auto* bits = static_cast<uint16_t*>(values.data());
        const int infinity = dtype == DType::kFloat16 ? 0x7c00 : 0x7f80;
        for (int i = 0; i < 65536; ++i) bits[i] = with_nans || (i & 0x7fff) <= infinity ? i : 0;
        const WatchedWeights own(values);
        prepare(ops::Linear(on, {own.weights}, {}), f32({256}));
        EXPECT_EQ(own.loaded.expired(), !with_nans);
        EXPECT_EQ(std::memcmp(own.weights->contents(on).data(), bits, values.info().bytes()), 0);
      }
    }
  });
}

TEST(Weights, PackedLevelsReplaceTheLoadedTensor) {
  for_each_case(18, [](Case& c) {
    const auto kind = static_cast<ops::ProductKind>(c.seed % 3);
    const bool is_conv = kind == ops::ProductKind::kConv;
    const int64_t groups = c.pick({1, 5}), a = c.pick({2, 4, 70}), b = c.pick({3, 4, 8, 21});
    const DType dtype = c.pick({DType::kUInt8, DType::kInt8});
    const Tensor values =
        c.tensor({dtype, is_conv ? Shape{groups * a, b, 2, 3} : Shape{groups, a, b}}, -128, 255);
    const WatchedWeights own(values);
    const ops::QuantizedLayer layer(c.threaded, {own.weights}, {kind, {.groups = groups}});
    const TensorInfo x{DType::kUInt8, is_conv ? Shape{1, groups * b, 3, 3}
                                              : Shape{kind == ops::ProductKind::kMatMul ? a : b}};
    const TensorInfo y = layer.check(x, DType::kInt32);
    EXPECT_FALSE(own.loaded.expired());
    layer.prepare(without_data(x), nullptr, without_data(y));
    EXPECT_TRUE(own.loaded.expired());
    EXPECT_TRUE(same_bits(own.weights->contents(c.threaded), values));
  });
}

TEST(Weights, AResultDoesNotDependOnWhatWasPackedBefore) {
  for_each_case(1, [](Case& c) {
    const Tensor values = c.tensor(f32({20, 6, 3, 3})), x = c.tensor(f32({1, 6, 9, 9}));
    const WatchedWeights own(values);
    for (const ConvMethod method : {ConvMethod::kWinograd4, ConvMethod::kDirect, ConvMethod::kGemm,
                                    ConvMethod::kWinograd2, ConvMethod::kDirect}) {
      const Tensor bias = c.tensor(f32({20}));
      const ConvOptions options{.method = method};
      EXPECT_TRUE(same_bits(
          run_once(ops::Convolution(c.context, {own.weights, bias}, options, {.once = true}), x),
          conv(c.context, x, values, bias, options)));
      if (method == ConvMethod::kWinograd4) {
        EXPECT_FALSE(own.loaded.expired());
      }
    }
  });
}

TEST(Weights, ScalesApplyToTheSums) {
  for_each_tier([](const Context& on) {
    const Tensor lowest = Tensor::of<float>({1}, {std::numeric_limits<float>::lowest()});
    const Tensor two = Tensor::of<float>({1, 1}, {2});
    const ops::Linear layer(on, {ops::borrowed_weights(two), {}, lowest}, {});
    EXPECT_TRUE(holds(run_once(layer, zeros(f32({1, 1}))), {0}));
  });
}

}  // namespace
}  // namespace swath::test
