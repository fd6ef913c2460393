// Operators prepare on the calling thread, whose floating-point mode is the caller's choice.
#include <cfenv>
#include <functional>
#include <map>

#include "cpu/float_mode.h"
#include "support/cases.h"
#include "swath/swath.h"

namespace swath::test {
namespace {

using CallsByName = std::map<std::string, std::function<Tensor()>>;

void expect_the_same_in_every_rounding_mode(const CallsByName& calls) {
  for (const auto& [name, call] : calls) {
    const Tensor wanted = call();
    for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
      std::fesetround(mode);
      EXPECT_TRUE(same_bits(call(), wanted)) << name;
      std::fesetround(FE_TONEAREST);
    }
  }
}

TEST(ImageOperators, PickTheSamePixelsAndLevelsInEveryRoundingMode) {
  const Context& on = default_context();
  Random random(1);
  const Tensor grey = random.tensor({DType::kUInt8, {30, 50}}, 0, 255);
  const Tensor map = random.tensor(f32({20, 64}), 1, 28);
  const RemapOptions nearest{Interpolation::kNearest};
  const PreprocessOptions letterbox{.source = PixelFormat::kGray,
                                    .fit = Fit::kLetterbox,
                                    .interpolation = Interpolation::kNearest,
                                    .target = PixelFormat::kGray};
  const CallsByName calls{
      {"remap",
       [&] {
         return Remap(on, map, map, {30, 50}, nearest).run(grey);
       }},
      {"resize",
       [&] {
         return evaluate(Resize(on, {18, 15}, {Interpolation::kNearest}), grey);
       }},
      {"equalize", [&] { return evaluate(EqualizeHistogram(on), grey); }},
      {"histogram",
       [&] {
         return evaluate(Histogram(on, {.bins = 30, .range = {{0, 210}}}), grey);
       }},
      {"threshold", [&] { return evaluate(Threshold(on, 99, {.value = 7.4}), grey); }},
      {"letterbox", [&] {
         const Tensor y(f32({1, 1, 22, 22}));
         Preprocess(on, {22, 22}, letterbox).run(grey, y);
         return y;
       }}};
  expect_the_same_in_every_rounding_mode(calls);
}

TEST(ImageOperators, PrepareTheSameWeightsInEveryRoundingMode) {
  const Context& on = default_context();
  Random random(2);
  const Tensor rgb = random.tensor(f32({30, 50, 3}), 0, 1);
  const Tensor bytes = random.tensor({DType::kUInt8, {30, 50, 3}}, 0, 255);
  // Float32 cannot hold these places.
  const Tensor map = Tensor::of<double>({1, 3}, {1.1, 7.3, 20.7});
  const PreprocessOptions normalizing{.scale = 1.0 / 255, .mean = 0.45, .std = 0.23};
  CallsByName calls;
  calls["grey"] = [&] {
    return evaluate(ConvertColor(on, PixelFormat::kRgb, PixelFormat::kGray), Frame(rgb));
  };
  calls["resize"] = [&] { return evaluate(Resize(on, {17, 23}), rgb); };
  calls["blur"] = [&] { return gaussian_blur(on, rgb, {7, 1.3}); };
  calls["remap"] = [&] { return Remap(on, map, map, {30, 50}).run(rgb); };
  calls["mean"] = [&] { return evaluate(MeanStdDev(on), rgb); };
  calls["preprocess"] = [&] { return evaluate(Preprocess(on, {9, 9}, normalizing), Frame(bytes)); };
  calls["accumulate"] = [&] {
    const Tensor total = Tensor::copy_of(rgb);
    AccumulateWeighted(on, 0.3).run(bytes, total);
    return total;
  };
  expect_the_same_in_every_rounding_mode(calls);
}

// A program that is linked with -ffast-math flushes denormals.
TEST(ImageOperators, FindADenormalExtremeThoughTheCallerFlushesThem) {
  const Tensor image = Tensor::of<float>({1, 3}, {0, 0x1p-140F, 0});
  MinMax found;
  {
    const FloatMode callers(Denormals::kFlush);
    found = min_max(default_context(), image);
  }
  EXPECT_EQ(found.max, 0x1p-140);
  EXPECT_EQ(found.max_at, (Dims{0, 1}));
}

TEST(QuantizedOperators, GiveTheSameLevelsInEveryRoundingMode) {
  const Context& on = default_context();
  Random random(3);
  const Tensor reals = random.tensor(f32({1000}));
  const Tensor a = random.tensor({DType::kUInt8, {1, 4, 50, 50}}, 0, 255);
  const Tensor b = random.tensor(a.info(), 0, 255);
  const Tensor weights = random.tensor({DType::kInt8, {4, 4, 3, 3}}, -3, 3);
  const Requantization how{{0.013F, 120}, {0.047F, 10}};
  CallsByName calls;
  calls["dynamic"] = [&] { return dynamic_quantize(on, reals).first; };
  calls["activate"] = [&] { return quantized_activate(on, a, ActivationKind::kSigmoid, how); };
  calls["add"] = [&] {
    return quantized_binary(on, BinaryKind::kAdd, a, b,
                            {how.input, {0.037F, 9}, how.output, {}, ActivationKind::kRelu6});
  };
  calls["conv"] = [&] {
    return quantized_conv(on, a, {weights}, how, {.activation = ActivationKind::kRelu6});
  };
  expect_the_same_in_every_rounding_mode(calls);
}

}  // namespace
}  // namespace swath::test
