#include "reference/einsum.h"

#include "base/dtypes.h"
#include "support/cases.h"
#include "swath/einsum.h"

namespace swath::test {
namespace {

Tensor sum_of_products(const std::string& equation, const std::vector<TensorView>& operands) {
  return einsum(default_context(), equation, operands);
}

TEST(Einsum, MatchesReference) {
  for_each_case(200, [](Case& c) {
    const DType dtype = c.pick({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBFloat16,
                                DType::kFloat64, DType::kInt32, DType::kInt64});
    const Shape lengths{c.between(1, 3), c.between(2, 4), c.size(2, 19), c.between(0, 5),
                        c.between(2, 3)};
    std::vector<std::string> terms(c.pick({1, 2, 2, 2, 3, 4}));
    std::vector<Tensor> tensors;
    std::string equation;
    for (std::string& term : terms) {
      const int64_t broadcast = c.between(0, 15);
      Shape shape;
      for (int64_t rank = c.between(0, 4); rank > 0; --rank) {
        const auto label = static_cast<int>(c.between(0, 4));
        term += static_cast<char>('a' + label);
        shape.push_back(label == broadcast ? 1 : lengths[label]);
      }
      tensors.push_back(c.sometimes_scattered(c.tensor({dtype, shape}, -3, 3)));
      equation += term + (&term == &terms.back() ? "->" : ",");
    }
    std::string output;
    for (const char letter : std::string("abcde")) {
      if (equation.find(letter) == std::string::npos || c.chance(0.4)) continue;
      output.insert(c.between(0, std::ssize(output)), 1, letter);
    }
    equation += output;
    c.describe(equation, " on ", dtype, lengths);

    const double epsilon = dtype == DType::kFloat64 ? 0x1p-52 : reference::kFloatEpsilon;
    const reference::Expected expected = reference::einsum(
        terms, output, {tensors.begin(), tensors.end()}, is_float(dtype) ? epsilon : 0);
    const std::vector<TensorView> views(tensors.begin(), tensors.end());
    const Tensor y = c.run(
        {dtype, expected.value.shape},
        [&](const Context& on, const MutableView& to) { Einsum(on, equation).run(views, to); });
    EXPECT_TRUE(matches(y, expected));
  });
}

TEST(Einsum, ReadsImplicitOutputsAndEllipses) {
  const Tensor m = Tensor::of<float>({2, 2}, {1, 2, 3, 4});
  const Tensor v = Tensor::of<float>({2}, {1, 10});
  EXPECT_TRUE(holds(sum_of_products("ii", {m}), {5}));
  EXPECT_TRUE(holds(sum_of_products("ba", {m}), {1, 3, 2, 4}));
  EXPECT_TRUE(holds(sum_of_products("aB", {m}), {1, 3, 2, 4}));
  EXPECT_TRUE(holds(sum_of_products("i...", {m}), {1, 3, 2, 4}));
  EXPECT_TRUE(holds(sum_of_products(" i j , j ", {m, v}), {21, 43}));
  EXPECT_TRUE(holds(sum_of_products("...,...", {m, v}), {1, 20, 3, 40}));
  EXPECT_TRUE(holds(sum_of_products("...i,...i->...", {m, v}), {21, 43}));
  EXPECT_TRUE(holds(sum_of_products("...i->i", {m}), {4, 6}));
}

TEST(Einsum, TakesTheMostAxesAndOperands) {
  Random random(0);
  const Tensor x = random.tensor({DType::kInt32, Dims::filled(kMaxRank, 2)}, -9, 9);
  const Tensor y = random.tensor(x.info(), -9, 9);
  EXPECT_TRUE(matches(sum_of_products("abcdefgh,hgfedcba->abcdefg", {x, y}),
                      reference::einsum({"abcdefgh", "hgfedcba"}, "abcdefg", {x, y}, 0)));
  const Tensor fibonacci = Tensor::of<int32_t>({2, 2}, {1, 1, 1, 0});
  EXPECT_TRUE(holds(sum_of_products("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn,no,op,pq",
                                    std::vector<TensorView>(16, fibonacci)),
                    {1597, 987, 987, 610}));
}

// From left to right, this would need an outer product of 40 GB.
TEST(Einsum, ChoosesASmallOrderAndAllocatesNothingWhenWarm) {
  const float one = 1;
  const TensorView ones = broadcast_to(TensorView(&one, {}), {100000});
  const TensorView operands[] = {ones, ones, ones, ones};
  const Einsum op(default_context(), "i,j,i,j->");
  const Tensor y(f32({}));
  op.run(operands, y);
  EXPECT_TRUE(holds(y, {1e10}));
  EXPECT_EQ(count_allocations([&] { op.run(operands, y); }), 0);
}

TEST(Einsum, Refuses) {
  const auto refused = [](const std::string& equation, const std::vector<TensorInfo>& infos,
                          std::string_view words) {
    const Result<TensorInfo> verdict = Einsum(default_context(), equation).validate(infos);
    EXPECT_NE(verdict.reason().find(words), std::string::npos) << verdict.reason();
    std::vector<TensorView> views;
    for (const TensorInfo& info : infos) views.push_back(zeros(info));
    EXPECT_TRUE(throws([&] { sum_of_products(equation, views); }, words));
  };
  const TensorInfo m = f32({2, 3});
  refused("", {}, "there are 0 operands");
  refused("ij,jk", {m}, "takes 2 operands");
  refused("ij,jk", {m, m}, "'j' has the lengths 3 and 2");
  refused("ii", {f32({1, 3})}, "'i' has the lengths 1 and 3");
  refused("i", {m}, "does not suit the term 'i'");
  refused("ijk...", {m}, "does not suit");
  refused("i2", {m}, "only letters");
  refused("......", {m}, "one '...'");
  refused("ij->i->j", {m}, "only letters");
  refused("ij->k", {m}, "'k' is in no operand");
  refused("ij->ii", {m}, "repeats 'i'");
  refused("ij,ij", {m, {DType::kInt32, {2, 3}}}, "one type");
  refused("i", {{DType::kBool, {2}}}, "is bool");
  refused("i,j", {f32({1 << 28}), f32({1 << 28})}, "too large");
  const Tensor x(f32({2, 2}));
  const TensorView operands[] = {x};
  EXPECT_TRUE(throws([&] { Einsum(default_context(), "ij->ji").run(operands, x); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
