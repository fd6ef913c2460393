#include "reference/activation.h"

#include <cmath>

#include "kernels/activation/activation.h"
#include "support/tables.h"

namespace swath::test {
namespace {

TEST(Activation, MatchesReference) {
  for_each_case(176, rows_of<kernels::ActivationFamily>(), [](Case& c) {
    const auto kind =
        static_cast<ActivationKind>(c.seed % names_of(ActivationKind{}).values.size());
    Activation activation = kind == ActivationKind::kClip ? Activation(kind, -0.5F, 2) : kind;
    if (kind >= ActivationKind::kElu) activation.alpha = 0.75F, activation.beta = 1.25F;
    const DType dtype = c.pick(
        {DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64});
    const Shape shape{c.size(0, 4), c.size(1, 70), c.size(1, 90)};
    const double limit = c.pick({0.5, 8.0, 200.0});
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}, -limit, limit));
    c.describe(kind);

    const Tensor y = c.run_operator([&](const Context& on) { return Activate(on, activation); }, x);
    EXPECT_TRUE(matches(y, reference::activate(reference::Array(x), activation)));
  });
}

// Approximations go wrong in narrow places, such as the ends of a table's pieces.
TEST(Activation, StaysAccurateOverItsWholeRange) {
  Random random(0);
  const int64_t count = random.size(60000, 60000);
  const Tensor x(f32({2, count}));
  for (int64_t i = 0; i < count; ++i) {
    const double place = static_cast<double>(i) / static_cast<double>(count);
    x.data<float>()[i] = static_cast<float>(16 * place - 8);
    x.data<float>()[count + i] =
        static_cast<float>((i % 2 == 0 ? 1 : -1) * std::exp2(60 * place - 20));
  }
  using Kind = ActivationKind;
  for (const Kind kind : {Kind::kSigmoid, Kind::kTanh, Kind::kSilu, Kind::kGelu}) {
    const reference::Expected expected = reference::activate(reference::Array(x), kind);
    for_each_tier([&](const Context& context) {
      EXPECT_TRUE(matches(activate(context, x, kind), expected)) << to_string(kind);
    });
  }
}

TEST(Activation, FollowsItsFormulaAtNaNAndAtTheEndsOfTheRange) {
  const Tensor x = Tensor::of<float>({5}, {NAN, INFINITY, -INFINITY, 1e38F, -1e38F});
  for_each_tier([&](const Context& context) {
    for (const std::string_view name : names_of(ActivationKind{}).values) {
      const Activation activation = parse<ActivationKind>(name);
      EXPECT_TRUE(matches(activate(context, x, activation),
                          reference::activate(reference::Array(x), activation)))
          << name;
    }
  });
}

TEST(Activation, RunsInPlaceWithoutAllocating) {
  const Tensor x = Tensor::of<float>({3}, {-1, 0, 2});
  const Activate relu(default_context(), ActivationKind::kRelu);
  relu.run(x, x);
  EXPECT_TRUE(holds(x, {0, 0, 2}));
  EXPECT_EQ(count_allocations([&] { relu.run(x, x); }), 0);
}

TEST(Activation, Refuses) {
  const Activate relu(default_context(), ActivationKind::kRelu);
  EXPECT_TRUE(refuses(relu, "x is int32", TensorInfo{DType::kInt32, {4}}));
  EXPECT_TRUE(refuses(relu, "negative dimension", f32({-4})));
  EXPECT_TRUE(throws([] { Activation(ActivationKind::kRelu, 2); }, "relu takes no alpha"));

  const Tensor x(f32({8}));
  EXPECT_TRUE(throws([&] { relu.run(x, Tensor(f32({7}))); }, "it must be float32[8]"));
  EXPECT_TRUE(throws([&] { relu.run(sliced(x, 0, 0, 7), sliced(x, 0, 1, 7)); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
