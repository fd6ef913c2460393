// Image operators prepare on the calling thread, whose floating-point mode is the caller's choice.
#include <cfenv>
#include <functional>
#include <map>

#include "cpu/float_mode.h"
#include "support/cases.h"
#include "swath/swath.h"

namespace swath::test {
namespace {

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
  const std::map<std::string, std::function<Tensor()>> calls{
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
  for (const auto& [name, call] : calls) {
    const Tensor wanted = call();
    for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
      std::fesetround(mode);
      EXPECT_TRUE(same_bits(call(), wanted)) << name;
      std::fesetround(FE_TONEAREST);
    }
  }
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

}  // namespace
}  // namespace swath::test
