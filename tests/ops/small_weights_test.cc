#include <cmath>

#include "ops/small_weights/linear.h"
#include "reference/activation.h"
#include "reference/products.h"
#include "support/tables.h"

namespace swath::test {
namespace {

using ops::MatrixCoding;
using reference::Array;

constexpr float kTable[16] = {-3, 0.5F, 7, 1, 0, -1, 2, 0.25F, 4, -5, 6, -0.5F, 3, 9, -2, 1.5F};

// A random matrix in one of the codings, beside the plain weights that it stands for.
class CodedMatrix {
 public:
  // The first three kinds are floats, the next two have a table or two bits, and the last two
  // allow int8.
  static constexpr int kKinds = 9;

  CodedMatrix(Case& c, int kind) : c_(c), is_turned_(c.chance(0.3)) {
    constexpr int kBits[kKinds] = {0, 0, 0, 4, 2, 4, 8, 4, 8};
    const int bits = kBits[kind];
    const int64_t columns = c.size(1, 90), depth = c.size(1, 300);
    coding.depth = depth;
    coding.allows_int8 = kind >= 7;
    coding.block = bits == 0            ? depth
                   : coding.allows_int8 ? c.pick({16, 32, 128})
                                        : c.pick<int64_t>({8, 24, 32, depth});
    weights = Array({columns, depth});
    if (bits == 0) {
      const DType dtype = std::array{DType::kFloat32, DType::kFloat16, DType::kBFloat16}[kind];
      weights = add_floats(MatrixCoding::kValues, dtype, depth);
      return;
    }
    const int64_t blocks = ceil_div(depth, coding.block);
    const bool is_signed = kind != 3 && c.chance(0.4);
    const Array levels = add_levels(MatrixCoding::kValues, bits, is_signed, kind == 3,
                                    coding.allows_int8 ? blocks * coding.block : depth);
    const Array scales =
        add_floats(MatrixCoding::kScales, c.pick({DType::kFloat32, DType::kFloat16}), blocks);
    coding.zero_point = is_signed ? 0 : 1 << (bits - 1);
    Array zero_points({columns, blocks}, coding.zero_point);
    if (kind == 3) {
      coding.table = kTable;
    } else if (c.seed / kKinds % 3 == 1) {
      zero_points = add_levels(MatrixCoding::kZeroPoints, bits, is_signed, false, blocks);
    } else if (c.seed / kKinds % 3 == 2 && !is_signed && !coding.allows_int8) {
      zero_points = add_floats(MatrixCoding::kZeroPoints, DType::kFloat16, blocks);
    }
    reference::for_each_index(weights.shape, [&](const Dims& at) {
      const Dims block{at[0], at[1] / coding.block};
      const double level =
          kind == 3 ? kTable[static_cast<int>(levels[at])] : levels[at] - zero_points[block];
      weights[at] = static_cast<float>(static_cast<float>(level) * scales[block]);
    });
  }

  // [columns, depth]. Each call gives weights that have not been packed.
  std::shared_ptr<const ops::Weights> constant() {
    for (int part = 0; part < MatrixCoding::kParts && coding.has(part); ++part) {
      parts[part] = std::make_shared<const ops::Weights>(tensors[part]);
    }
    return std::make_shared<const ops::Weights>(
        f32(weights.shape), std::make_shared<const ops::SmallMatrix>(coding, parts, 0));
  }

  MatrixCoding coding;
  Array weights;
  std::array<Tensor, MatrixCoding::kParts> tensors;
  ops::SmallMatrix::Parts parts;

 private:
  ops::StoredMatrix& place(int part, int64_t depth) {
    const int64_t columns = weights.shape[0];
    return coding.parts[part] = {columns, depth, is_turned_ ? 1 : depth, is_turned_ ? columns : 1};
  }

  Array add_floats(int part, DType dtype, int64_t depth) {
    const ops::StoredMatrix& stored = place(part, depth);
    tensors[part] = c_.tensor({dtype, {stored.columns * depth}});
    // Float32 that a narrower type holds exactly.
    if (dtype != DType::kFloat32 && c_.chance(0.3)) {
      tensors[part] = Array(tensors[part]).to_tensor(DType::kFloat32);
    }
    return reframed(tensors[part], {stored.columns, depth},
                    {stored.column_step, stored.depth_step});
  }

  Array add_levels(int part, int bits, bool is_signed, bool high_first, int64_t depth) {
    ops::StoredMatrix& stored = place(part, depth);
    stored.bits = bits;
    stored.is_signed = is_signed;
    stored.high_first = high_first;
    const int64_t bytes = ceil_div(stored.columns * depth * bits, 8);
    tensors[part] = Array(Shape{bytes}).to_tensor(DType::kUInt8);
    Array levels({stored.columns, depth});
    // The extremes are where a sum of 16 bits would overflow.
    const int64_t fixed = c_.chance(0.2) ? c_.pick({0, (1 << bits) - 1}) : -1;
    reference::for_each_index(levels.shape, [&](const Dims& at) {
      const int64_t raw = fixed >= 0 ? fixed : c_.between(0, (1 << bits) - 1);
      const int64_t bit = (at[0] * stored.column_step + at[1] * stored.depth_step) * bits;
      tensors[part].data<uint8_t>()[bit / 8] |= raw << (high_first ? 4 - bit % 8 : bit % 8);
      levels[at] = static_cast<double>(is_signed && raw >> (bits - 1) ? raw - (1 << bits) : raw);
    });
    return levels;
  }

  Case& c_;
  bool is_turned_;
};

// What each block of a row becomes in int8.
Array rounded_to_int8(Array x, int64_t block) {
  const int64_t depth = x.shape[1];
  for (int64_t row = 0; row < x.shape[0]; ++row) {
    for (int64_t k = 0; k < depth; k += block) {
      const std::span values(&x[{row, k}], std::min(block, depth - k));
      float largest = 0;
      for (const double value : values) largest = std::max<float>(largest, std::abs(value));
      for (double& value : values) {
        value = std::nearbyint(static_cast<float>(value) * (127 / largest)) * double{largest} / 127;
      }
    }
  }
  return x;
}

Tensor run_layer(const Context& context, CodedMatrix& matrix, const TensorView& x) {
  return ops::run_once(*ops::make_small_linear(context, {matrix.constant()}, {}, false), x);
}

TEST(SmallWeights, ProductsMatchReference) {
  for_each_case(6 * CodedMatrix::kKinds, rows_of<kernels::SmallWeightsFamily>(), [](Case& c) {
    CodedMatrix matrix(c, c.seed % CodedMatrix::kKinds);
    const int64_t columns = matrix.weights.shape[0], depth = matrix.coding.depth;
    const int64_t rows = c.seed % 2 == 0 ? c.between(1, 12) : 12 + c.size(1, 24);
    const DType dtype = c.chance(0.2) ? DType::kFloat16 : DType::kFloat32;
    const Tensor x = c.sometimes_scattered(c.tensor({dtype, {rows, depth}}, c.pick({-1.0, 0.99})));
    const Tensor bias = c.tensor(f32({columns})), scales = c.tensor(f32({columns}), 0.5, 1);
    const Tensor addend = c.tensor({dtype, c.chance(0.7) ? Shape{rows, columns} : Shape{1}});
    const Activation activation = c.pick({ActivationKind::kRelu, ActivationKind::kIdentity,
                                          ActivationKind::kIdentity, ActivationKind::kGelu});
    c.describe(x.info(), " by ", matrix.weights.shape, " in blocks of ", matrix.coding.block);
    const Tensor y = c.run({dtype, {rows, columns}}, [&](const Context& on, const MutableView& to) {
      const auto layer =
          ops::make_small_linear(on, {matrix.constant(), bias, scales}, activation, false);
      const auto prepared = layer->prepare(x, &addend, to);
      expect_only_runs([&] { prepared->run(x, &addend, to); });
    });

    Array b({depth, columns});
    const Array factors(scales);
    reference::for_each_index(b.shape, [&](const Dims& at) {
      b[at] = matrix.weights[{at[1], at[0]}] * factors.values[at[1]];
    });
    const auto sums = reference::matmul(
        matrix.coding.allows_int8 ? rounded_to_int8(x, matrix.coding.block) : Array(x), b);
    EXPECT_TRUE(matches(
        y, reference::activate(reference::add(reference::add(sums, Array(bias)), Array(addend)),
                               activation)));
  });
}

TEST(SmallWeights, LookupsAndUnpackingAreExact) {
  for_each_case(3 * CodedMatrix::kKinds, [](Case& c) {
    CodedMatrix matrix(c, c.seed % CodedMatrix::kKinds);
    const int64_t columns = matrix.weights.shape[0], depth = matrix.coding.depth;
    const auto constant = matrix.constant();
    const auto& small = *constant->origin<ops::SmallMatrix>();
    small.strips(c.context);
    for (int part = 0; part < MatrixCoding::kParts && matrix.coding.has(part); ++part) {
      const Tensor again = matrix.parts[part]->contents(c.context);
      EXPECT_NE(again.data(), matrix.tensors[part].data()) << "the loaded copy is still held";
      EXPECT_TRUE(same_bits(again, matrix.tensors[part]));
    }
    EXPECT_TRUE(holds(constant->contents(c.context), matrix.weights.values));

    const int64_t index = c.between(0, columns - 1);
    const Tensor indices = Tensor::of<int64_t>({2}, {index, index - columns});
    const Tensor y = c.run(f32({2, depth}), [&](const Context& on, const MutableView& to) {
      small.gather(on, indices, to);
    });
    const double* row = &matrix.weights[{index, 0}];
    for (const int i : {0, 1}) EXPECT_TRUE(holds(selected(y, 0, i), {row, row + depth}));
    EXPECT_TRUE(throws(
        [&] {
          small.gather(c.context, Tensor::of<int64_t>({2}, {0, columns}), y);
        },
        text("an index is ", columns)));
  });
}

TEST(SmallWeights, RoundingToInt8KeepsZerosAndNaN) {
  for_each_case(2, [](Case& c) {
    CodedMatrix matrix(c, 7 + c.seed);
    Array x({3, matrix.coding.depth});
    x[{1, 0}] = NAN;
    x[{2, 0}] = INFINITY;
    const Array y(run_layer(c.context, matrix, x.to_tensor(DType::kFloat32)));
    reference::for_each_index(y.shape, [&](const Dims& at) {
      EXPECT_TRUE(at[0] == 0 ? y[at] == 0 : std::isnan(y[at])) << y[at];
    });
  });
}

}  // namespace
}  // namespace swath::test
