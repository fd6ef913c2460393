// Products that pass over the zeros of their input.
#include "kernels/gemm/sparse.h"

#include <cmath>
#include <limits>

#include "ops/conv/convolution.h"
#include "ops/movement/copy.h"
#include "reference/products.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

std::span<float> floats_of(const Tensor& dense) {
  return {dense.data<float>(), static_cast<size_t>(dense.elements())};
}

Tensor mostly_zeros(Random& random, const Shape& shape, double share) {
  Tensor x = random.tensor(f32(shape));
  for (float& value : floats_of(x)) {
    if (!random.chance(share)) value = random.pick({0.0F, -0.0F});
  }
  return x;
}

// One more output channel with an infinite weight keeps the whole layer to the dense kernel.
Tensor with_an_infinite_channel(const Context& context, const Tensor& values) {
  Shape shape = values.shape();
  ++shape[0];
  Tensor longer(f32(shape));
  std::ranges::fill(floats_of(longer), std::numeric_limits<float>::infinity());
  ops::copy(context, values, sliced(longer, 0, 0, shape[0] - 1));
  return longer;
}

TEST(SparseProduct, MatchesReferenceAndHasTheBitsOfTheDenseOne) {
  for_each_case(16, rows_of<kernels::SparseGemmFamily>(), [](Case& c) {
    const int64_t kernel = c.pick({1, 1, 3}), inputs = 16 * c.size(1, kernel == 1 ? 20 : 3);
    const int64_t outputs = 64 * c.size(1, 3) - c.pick({0, 0, 1}), side = c.between(3, 4);
    const Tensor x = mostly_zeros(c, {1, side, 3, inputs}, c.pick({0.0, 0.05, 0.2, 0.45}));
    const Tensor weights = c.tensor(f32({outputs, inputs, kernel, kernel}));
    // A sum that starts from -0 is where adding a zero makes a difference.
    const Tensor bias = mostly_zeros(c, {outputs}, c.pick({1.0, 1.0, 0.99}));
    const Tensor scales = c.tensor(f32({outputs}));
    const bool is_scaled = c.chance(0.3), has_residual = c.chance(0.5);
    const int64_t dilation = c.pick({1, 2}), pad = kernel / 2 * dilation;
    ConvOptions options{Dims{1, 1}, 0, Dims{dilation, dilation}};
    options.padding.before = options.padding.after = Dims{pad, pad};
    options.activation =
        c.pick({ActivationKind::kIdentity, ActivationKind::kRelu6, ActivationKind::kHardSwish});
    options.layout = Layout::kNHWC;
    options.method = ConvMethod::kGemm;
    c.describe(x.info(), " weights ", weights.shape(), " scaled ", is_scaled, " residual ",
               has_residual);
    const Tensor residual = c.tensor(f32({1, side, 3, outputs + 1}));
    const auto run = [&](const Context& on, const Tensor& w, const Tensor& b, const Tensor& s,
                         const MutableView& y) {
      ops::copy(on, sliced(residual, 3, 0, y.shape()[3]), y);
      const TensorView* addend = has_residual ? &y : nullptr;
      const auto factors = is_scaled ? std::optional<TensorView>(s) : std::nullopt;
      ops::Convolution(on, {ops::borrowed_weights(w), b, factors}, options)
          .prepare(x, addend, y)
          ->run(x, addend, y);
    };
    const Tensor y = c.run(
        f32({1, side, 3, outputs}),
        [&](const Context& on, const MutableView& to) { run(on, weights, bias, scales, to); });

    const Tensor dense(residual.info());
    const auto longer = [&](const Tensor& values) {
      return with_an_infinite_channel(c.context, values);
    };
    run(c.context, longer(weights), longer(bias), longer(scales), dense);
    EXPECT_TRUE(same_bits(y, sliced(dense, 3, 0, outputs)));
    EXPECT_FALSE(options.activation.kind == ActivationKind::kIdentity &&
                 std::isfinite(floats_of(dense).back()));
    if (is_scaled || has_residual) return;
    const Tensor nchw = ops::channels_first(y, Layout::kNHWC);
    EXPECT_TRUE(matches(nchw, reference::conv(Array(ops::channels_first(x, Layout::kNHWC)),
                                              Array(weights), Array(bias), options, nchw.shape())));
  });
}

TEST(SparseProduct, KeepsANanOfTheInput) {
  for_each_tier([](const Context& context) {
    Random random(0);
    const Tensor x = mostly_zeros(random, {1, 16, 64}, 0);
    floats_of(x)[5 * 64 + 9] = std::numeric_limits<float>::quiet_NaN();
    const Tensor y =
        conv(context, x, random.tensor(f32({128, 64, 1})), {}, {.layout = Layout::kNHWC});
    for (int64_t i = 0; i < y.elements(); ++i) EXPECT_EQ(std::isnan(floats_of(y)[i]), i / 128 == 5);
  });
}

}  // namespace
}  // namespace swath::test
