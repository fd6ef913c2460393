#include "swath/matmul.h"

#include <cmath>

#include "kernels/gemm/gemm.h"
#include "reference/activation.h"
#include "reference/products.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using reference::Array;

DType any_float(Case& c) {
  return c.chance(0.8) ? DType::kFloat32 : c.pick({DType::kFloat16, DType::kBFloat16});
}

TEST(MatMul, MatchesReference) {
  for_each_case(60, named("f32", rows_of<kernels::GemmFamily>()), [](Case& c) {
    const DType dtype = c.chance(0.8) ? any_float(c) : c.pick({DType::kFloat64, DType::kInt32});
    Shape a;
    Shape b;
    for (int64_t axes = c.between(0, 2); axes > 0; --axes) {
      const int64_t length = c.between(1, 3);
      a.push_back(c.chance(0.7) ? length : 1);
      if (b.rank() > 0 || c.chance(0.7)) b.push_back(c.chance(0.7) ? length : 1);
    }
    const bool deep = a.rank() == 0;
    a.push_back(c.size(0, c.seed % 9 == 0 ? 130 : 30));
    a.push_back(c.size(0, deep ? 600 : 30));
    b.push_back(a.back());
    b.push_back(c.size(0, 140));
    const Tensor left = c.sometimes_scattered(c.tensor({dtype, a}, -9, 9));
    const Tensor right = c.sometimes_scattered(c.tensor({dtype, b}, -9, 9));
    const Tensor y = c.run_operator([](const Context& on) { return MatMul(on); }, left, right);
    EXPECT_TRUE(matches(y, reference::matmul(Array(left), Array(right))));
  });
}

TEST(MatMul, TakesVectors) {
  const Tensor vector = Tensor::of<float>({2}, {1, 10});
  const Tensor matrix = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  const Context& on = default_context();
  EXPECT_TRUE(holds(matmul(on, vector, matrix), {31, 42}));
  EXPECT_TRUE(holds(matmul(on, matrix, vector), {21, 43}));
  EXPECT_TRUE(holds(matmul(on, vector, vector), {101}));
  EXPECT_EQ(matmul(on, vector, vector).rank(), 0);
}

TEST(Gemm, MatchesReference) {
  for_each_case(16, [](Case& c) {
    const DType dtype = c.chance(0.8) ? any_float(c) : DType::kFloat64;
    const GemmOptions options{c.pick({1.0F, -0.5F}), c.pick({1.0F, 0.0F, 2.0F}), c.chance(0.5),
                              c.chance(0.5)};
    const Dims size{c.size(1, 20), c.size(1, 40), c.size(1, 70)};
    const Tensor a = c.tensor({dtype, {size[0], size[1]}});
    const Tensor b = c.tensor({dtype, {size[1], size[2]}});
    const Tensor addend = c.tensor({dtype, {c.pick({int64_t{1}, size[0]}), size[2]}});
    const Tensor y = c.run_operator([&](const Context& on) { return Gemm(on, options); },
                                    options.transpose_a ? transposed(a, {1, 0}) : a,
                                    options.transpose_b ? transposed(b, {1, 0}) : b, addend);
    EXPECT_TRUE(matches(y, reference::add(reference::matmul(Array(a), Array(b)), Array(addend),
                                          options.alpha, options.beta)));
  });
}

TEST(FullyConnected, MatchesReference) {
  for_each_case(28, [](Case& c) {
    const DType dtype = any_float(c);
    Shape shape;
    for (int axis = 0; axis < c.seed % 7; ++axis) shape.push_back(c.between(1, axis < 2 ? 5 : 2));
    shape.push_back(c.size(1, 300));
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, shape}));
    const int64_t outputs = c.size(1, 100);
    const Tensor weights = c.sometimes_scattered(c.tensor({dtype, {outputs, shape.back()}}));
    const Tensor bias = c.tensor({dtype, {outputs}});
    shape[shape.rank() - 1] = outputs;
    const Tensor addend = c.tensor({dtype, c.chance(0.7) ? shape : Shape{1}});
    const Activation activation = c.pick({ActivationKind::kRelu, ActivationKind::kGelu});
    const Tensor y = c.run_operator(
        [&](const Context& on) { return FullyConnected(on, weights, bias, {activation}); }, x,
        addend);
    const auto sums =
        reference::matmul(Array(unsqueezed(x, 0)), Array(transposed(weights, {1, 0})));
    EXPECT_TRUE(
        matches(unsqueezed(y, 0),
                reference::activate(
                    reference::add(reference::add(sums, Array(bias)), Array(addend)), activation)));
  });
}

TEST(Attention, MatchesReference) {
  for_each_case(24, [](Case& c) {
    const DType dtype = any_float(c);
    const Dims size{c.between(1, 2), c.between(1, 2), c.between(1, 2), c.size(1, 40),
                    c.size(1, 80),   c.size(1, 20),   c.size(1, 70)};
    const auto [batch, heads, sharing, queries, keys, depth, value_depth] =
        std::array{size[0], size[1], size[2], size[3], size[4], size[5], size[6]};
    const int64_t key_batch = c.pick({int64_t{1}, batch});
    const Tensor q =
        c.sometimes_scattered(c.tensor({dtype, {batch, heads * sharing, queries, depth}}));
    const Tensor k = c.sometimes_scattered(c.tensor({dtype, {key_batch, heads, keys, depth}}));
    const Tensor v =
        c.sometimes_scattered(c.tensor({dtype, {key_batch, heads, keys, value_depth}}));
    AttentionOptions options{.causal = c.chance(0.3), .softcap = c.pick({0.0F, 0.0F, 2.0F})};
    if (c.chance(0.5)) options.scale = 0.7F;
    const auto make = [&](const Context& on) { return Attention(on, options); };

    const Shape mask_shape{c.pick({int64_t{1}, queries}), c.pick({int64_t{1}, keys, keys})};
    const Tensor mask = c.tensor({c.seed % 3 == 1 ? DType::kBool : dtype, mask_shape});
    Array added = c.seed % 3 == 0 ? Array(Shape{}) : Array(mask);
    if (mask.dtype() == DType::kBool) {
      for (double& value : added.values) value = value != 0 ? 0 : -INFINITY;
    }
    const Tensor y =
        c.seed % 3 == 0 ? c.run_operator(make, q, k, v) : c.run_operator(make, q, k, v, mask);
    EXPECT_TRUE(matches(y, reference::attention(Array(q), Array(k), Array(v), added, options)));
  });
}

TEST(MatMul, Refuses) {
  const Context& on = default_context();
  const TensorInfo bools{DType::kBool, {2, 2}};
  EXPECT_TRUE(refuses(MatMul(on), "cannot be multiplied", f32({2, 3}), f32({2, 3})));
  EXPECT_TRUE(refuses(MatMul(on), "cannot be multiplied", f32({}), f32({1})));
  EXPECT_TRUE(refuses(MatMul(on), "do not broadcast", f32({2, 1, 1}), f32({3, 1, 1})));
  EXPECT_TRUE(refuses(MatMul(on), "one numeric type", bools, bools));
  EXPECT_TRUE(refuses(Gemm(on), "two axes", f32({2, 2}), f32({2})));
  EXPECT_TRUE(refuses(Gemm(on), "must broadcast", f32({2, 2}), f32({2, 2}), f32({2, 2, 2})));
  const TensorView weights = zeros(f32({3, 2}));
  EXPECT_TRUE(refuses(FullyConnected(on, weights), "a last axis of 2", f32({4, 3})));
  EXPECT_TRUE(refuses(FullyConnected(on, weights), "the addend is", f32({2}), f32({2, 3})));
  EXPECT_TRUE(refuses(FullyConnected(on, weights, zeros(f32({2}))), "must be [3]", f32({2})));
  const TensorInfo x = f32({4, 5, 8});
  EXPECT_TRUE(refuses(Attention(on), "last axes", x, f32({4, 5, 7}), x));
  EXPECT_TRUE(refuses(Attention(on), "number of keys", x, x, f32({4, 6, 8})));
  EXPECT_TRUE(refuses(Attention(on), "do not broadcast", x, f32({3, 5, 8}), x));
  EXPECT_TRUE(refuses(Attention(on), "the mask is", x, x, x, f32({2, 1, 5, 5})));
}

}  // namespace
}  // namespace swath::test
