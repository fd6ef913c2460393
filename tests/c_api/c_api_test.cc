// What only C++ can see of the C interface. The tests in tests/python/c_api/ check its answers.
#include "swath/c_api.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "support/expect.h"

namespace swath {
namespace {

std::string field(char number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} +
         content;
}

// An ONNX file for y = Neg(x), in float32.
std::string negation_file() {
  const std::string floats = field(2, field(1, "\x08\x01"));
  const std::string graph = field(1, field(1, "x") + field(2, "y") + field(4, "Neg")) +
                            field(11, field(1, "x") + floats) + field(12, field(1, "y") + floats);
  return "\x08\x08" + field(7, graph) + field(8, "\x10\x11");
}

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    const swath_context_options options{.struct_size = sizeof options, .threads = 2};
    const std::string file = negation_file();
    ASSERT_EQ(swath_context_create(&options, &context), SWATH_OK) << swath_last_error();
    ASSERT_EQ(swath_model_load_bytes(context, file.data(), file.size(), nullptr, &model), SWATH_OK)
        << swath_last_error();
  }
  void TearDown() override {
    swath_context_destroy(context);
    swath_model_destroy(model);
  }

  template <class Callback>
  swath_status negate(float x, float& y, Callback cancelled) const {
    const swath_named_view input{"x", {&x, {SWATH_FLOAT32, 1, {1}}}};
    const swath_named_mutable_view output{"y", {&y, input.view.info}};
    const auto call = [](void* data) -> int { return (*static_cast<Callback*>(data))(); };
    const swath_run_options options{sizeof options, call, &cancelled};
    return swath_model_run(model, &input, 1, &output, 1, &options);
  }

  swath_context* context = nullptr;
  swath_model* model = nullptr;
};

TEST_F(CApi, AWarmRunAllocatesNothing) {
  float y = 0;
  test::expect_only_runs([&] { negate(2, y, [] { return false; }); });
  EXPECT_EQ(y, -2);
}

TEST_F(CApi, AWarmFrameAllocatesNothing) {
  const swath_preprocess_options options{.struct_size = sizeof options,
                                         .source = SWATH_FORMAT_NV12,
                                         .range = SWATH_RANGE_FULL,
                                         .target = SWATH_FORMAT_GRAY};
  swath_preprocess* preprocess;
  ASSERT_EQ(swath_preprocess_create(context, 1, 1, &options, &preprocess), SWATH_OK);
  const uint8_t luma[] = {10, 30, 50, 70}, chroma[] = {128, 128};
  const swath_view planes[] = {{luma, {SWATH_UINT8, 2, {2, 2}}},
                               {chroma, {SWATH_UINT8, 2, {1, 2}}}};
  float grey = 0;
  const swath_mutable_view output{&grey, {SWATH_FLOAT32, 4, {1, 1, 1, 1}}};
  test::expect_only_runs([&] { swath_preprocess_run(preprocess, planes, 2, nullptr, &output); });
  EXPECT_EQ(grey, 40);
  swath_preprocess_destroy(preprocess);
}

TEST_F(CApi, ACallbackMayStartAnotherRun) {
  float outer = 0, inner = 0;
  EXPECT_EQ(negate(2, outer, [&] { return negate(3, inner, [] { return false; }); }), SWATH_OK);
  EXPECT_EQ(outer, -2);
  EXPECT_EQ(inner, -3);
}

TEST_F(CApi, NoExceptionComesOut) {
  float y = 0;
  EXPECT_EQ(negate(2, y, []() -> bool { throw std::logic_error("oops"); }), SWATH_FAILED);
  EXPECT_STREQ(swath_last_error(), "swath_model_run: oops");
  EXPECT_EQ(negate(2, y, []() -> bool { throw 1; }), SWATH_FAILED);
  EXPECT_STREQ(swath_last_error(), "swath_model_run: a callback threw an exception");
  EXPECT_EQ(negate(2, y, [] { return false; }), SWATH_OK);
}

}  // namespace
}  // namespace swath
