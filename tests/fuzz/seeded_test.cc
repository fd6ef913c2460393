// A short run of each fuzz target on seeded inputs. It finds most under the sanitizers.
#include <cfenv>

#include "cpu/float_mode.h"
#include "fuzz/mutate.h"
#include "fuzz/small_models.h"
#include "fuzz/targets.h"
#include "support/cases.h"
#include "support/float_probes.h"

namespace swath::test {
namespace {

// Inputs that are all refused would try only the checks, and the reverse only what follows them.
void expect_both_endings(bool (*target)(std::string_view), int runs,
                         FunctionRef<std::string(std::mt19937_64&)> make_input) {
  if (std::getenv("SWATH_TEST_SMALL") != nullptr) runs /= 20;
  std::mt19937_64 random(0);
  int answers = 0;
  for (int run = 0; run < runs; ++run) answers += target(make_input(random)) ? 1 : 0;
  EXPECT_GT(answers, runs / 20);
  EXPECT_LT(answers, runs - runs / 20);
}

TEST(Fuzz, DamagedModelsEndInAnAnswerOrAnError) {
  const std::vector<std::string> models = fuzz::small_models();
  expect_both_endings(fuzz::model, 3000, [&](std::mt19937_64& random) {
    std::string bytes = models[random() % models.size()];
    (random() % 8 == 0 ? fuzz::mutate_bytes : fuzz::mutate_message)(bytes, random);
    return bytes;
  });
}

TEST(Fuzz, TheUndamagedModelsRun) {
  for (const std::string& bytes : fuzz::small_models()) EXPECT_TRUE(fuzz::model(bytes));
}

TEST(Fuzz, DamagedArraysEndInAnArrayOrAnError) {
  expect_both_endings(fuzz::npy, 3000, [](std::mt19937_64& random) {
    std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 4), }\n";
    fuzz::mutate_bytes(header, random);
    std::string bytes = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
                        header + std::string(200, '\7');
    if (random() % 2 == 0) fuzz::mutate_bytes(bytes, random);
    return bytes;
  });
}

constexpr auto kAnyBytes = [](std::mt19937_64& random) {
  std::string bytes(256, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
};

TEST(Fuzz, AnyArgumentsEndInAnAnswerOrAnError) {
  expect_both_endings(fuzz::operators, 6000, kAnyBytes);
}

TEST(Fuzz, NoOperatorChangesTheCallersFloatMode) {
  const FloatMode restored(Denormals::kFlush);
  std::fesetround(FE_UPWARD);
  const auto checked = [](std::string_view bytes) {
    const bool answered = fuzz::operators(bytes);
    EXPECT_TRUE(rounds_upward() && flushes_denormals() == kCanFlushDenormals);
    return answered;
  };
  expect_both_endings(checked, 1000, kAnyBytes);
  std::fesetround(FE_TONEAREST);
}

}  // namespace
}  // namespace swath::test
