#include "reference/recurrent.h"

#include <cmath>

#include "support/cases.h"

namespace swath::test {
namespace {

RecurrentOptions some_recurrent_options(Case& c, RecurrentKind kind, int64_t directions) {
  RecurrentOptions options{directions == 1 && c.chance(0.4), c.chance(0.3)};
  if (c.chance(0.3)) options.clip = 0.4F;
  options.linear_before_reset = kind == RecurrentKind::kGru && c.chance(0.5);
  options.input_forget = kind == RecurrentKind::kLstm && c.chance(0.3);
  for (int64_t d = 0; d < directions; ++d) {
    options.activations.push_back(c.pick({ActivationKind::kSigmoid, ActivationKind::kHardSigmoid}));
    for (int i = 0; i < static_cast<int>(kind); ++i) {
      options.activations.push_back(c.pick({ActivationKind::kTanh, ActivationKind::kSoftsign}));
    }
  }
  return options;
}

TEST(Recurrent, MatchesReference) {
  for_each_case(72, [](Case& c) {
    const auto kind = static_cast<RecurrentKind>(c.seed % 3);
    const DType dtype =
        c.seed >= 68 || c.chance(0.6) ? DType::kFloat32 : static_cast<DType>(c.between(0, 3));
    const int64_t directions = c.between(1, 2);
    int64_t steps = c.between(0, 6), batch = c.between(0, 4), units = c.size(1, 40);
    if (c.seed < 6) steps = c.between(45, 50), batch = 3, units = 5;  // more than one block
    if (c.seed >= 69) steps = 2, batch = 200, units = 3;              // items on several threads
    if (c.seed == 68) steps = 2, batch = 1, units = 170;              // weights on several threads
    const int64_t inputs = c.size(0, 20);
    const int64_t rows = std::array{1, 3, 4}[c.seed % 3] * units;
    const RecurrentOptions options = some_recurrent_options(c, kind, directions);
    c.describe(kind, " ", dtype, Shape{steps, batch, inputs, directions, units});

    std::vector<Tensor> kept;
    const auto draw = [&](const Shape& shape, double limit) {
      return kept.emplace_back(c.sometimes_scattered(c.tensor({dtype, shape}, -limit, limit)));
    };
    const Tensor x = draw({steps, batch, inputs}, 1);
    // Hidden weights this small keep earlier steps' errors from growing.
    RecurrentWeights weights{draw({directions, rows, inputs}, 0.5),
                             draw({directions, rows, units}, 1 / std::sqrt(2.0 * units))};
    RecurrentStart start;
    const Shape state{directions, batch, units};
    if (c.chance(0.7)) weights.bias = draw({directions, 2 * rows}, 0.5);
    if (kind == RecurrentKind::kLstm && c.chance(0.4))
      weights.peepholes = draw({directions, 3 * units}, 0.3);
    if (c.chance(0.7)) start.hidden = draw(state, 1);
    if (kind == RecurrentKind::kLstm && c.chance(0.7)) start.cell = draw(state, 1);
    const Tensor lengths = c.tensor({DType::kInt32, {batch}}, 0, static_cast<double>(steps));
    if (c.chance(0.4)) start.lengths = lengths;
    const reference::RecurrentArrays expected =
        reference::recurrent(kind, x, weights, start, options);

    const auto as_given = [&](const auto& view) {
      if (!options.batch_first) return view;
      return transposed(view, view.rank() == 3 ? Dims{1, 0, 2} : Dims{2, 0, 1, 3});
    };
    if (start.hidden) start.hidden = as_given(*start.hidden);
    if (start.cell) start.cell = as_given(*start.cell);
    const auto check = [&](std::optional<MutableView> RecurrentOutputs::*which,
                           const reference::Array& values) {
      const Tensor wanted = as_given(values.to_tensor(DType::kFloat64));
      const Tensor y =
          c.run({dtype, wanted.shape()}, [&](const Context& on, const MutableView& to) {
            RecurrentOutputs outputs;
            outputs.*which = to;
            Recurrent(on, kind, weights, options).run(as_given(x), start, outputs);
          });
      const double tolerance = dtype == DType::kFloat64 ? 1e-14 : 64 * reference::kFloatEpsilon;
      EXPECT_TRUE(matches(y, {wanted, reference::Array(wanted.shape(), tolerance)}));
    };
    check(&RecurrentOutputs::sequence, expected.sequence);
    check(&RecurrentOutputs::hidden, expected.hidden);
    if (kind == RecurrentKind::kLstm) check(&RecurrentOutputs::cell, expected.cell);
  });
}

TEST(Recurrent, StreamsInPlaceWithoutAllocatingOrItsFirstWeights) {
  Random random(0);
  const Tensor x = random.tensor(f32({4, 1, 8}));
  const Tensor w = random.tensor(f32({1, 32, 8}));
  const RecurrentResults whole = recurrent(default_context(), RecurrentKind::kLstm, x, {w, w});
  const Recurrent layer(default_context(), RecurrentKind::kLstm, {w, w});
  std::fill_n(w.data<float>(), w.elements(), NAN);

  const Tensor hidden(whole.hidden.info()), cell(whole.cell.info());
  layer.run(sliced(x, 0, 0, 2), {}, {.hidden = hidden, .cell = cell});
  const auto rest = [&] {
    layer.run(sliced(x, 0, 2, 2), {hidden, cell}, {.hidden = hidden, .cell = cell});
  };
  EXPECT_EQ(count_allocations(rest), 0);
  EXPECT_TRUE(same_bits(hidden, whole.hidden));
  EXPECT_TRUE(same_bits(cell, whole.cell));
}

TEST(Recurrent, Refuses) {
  const TensorView w = zeros(f32({1, 6, 5})), r = zeros(f32({1, 6, 2}));
  const auto build = [](RecurrentKind kind, const RecurrentWeights& weights,
                        const RecurrentOptions& options = {}) {
    return Recurrent(default_context(), kind, weights, options);
  };
  EXPECT_TRUE(throws([&] { build(RecurrentKind::kLstm, {w, r}); }, "[1 or 2, 4 * units, units]"));
  EXPECT_TRUE(throws(
      [&] {
        build(RecurrentKind::kGru, {zeros(f32({2, 6, 5})), r});
      },
      "[1, 6, inputs]"));
  EXPECT_TRUE(throws([&] { build(RecurrentKind::kGru, {w, r, zeros(f32({1, 6}))}); }, "bias is"));
  EXPECT_TRUE(throws(
      [&] {
        build(RecurrentKind::kGru, {w, r, {}, w});
      },
      "only an LSTM has peepholes"));
  EXPECT_TRUE(throws([&] { build(RecurrentKind::kGru, {w, r}, {.clip = NAN}); }, "clip is nan"));
  EXPECT_TRUE(throws(
      [&] {
        build(RecurrentKind::kGru, {w, r}, {.activations = {ActivationKind::kRelu}});
      },
      "a direction takes 2"));

  const Recurrent gru = build(RecurrentKind::kGru, {w, r});
  EXPECT_TRUE(refuses(gru, "[steps, batch, 5]", f32({3, 1, 4})));
  EXPECT_TRUE(refuses(gru, "x is float64", TensorInfo{DType::kFloat64, {3, 1, 5}}));
  const TensorView x = zeros(f32({3, 1, 5}));
  const Tensor y(f32({3, 1, 1, 2}));
  const Tensor last = selected(y, 0, 2);
  EXPECT_TRUE(throws([&] { gru.run(x, {.hidden = r}, {y}); }, "it must be float32[1, 1, 2]"));
  EXPECT_TRUE(throws([&] { gru.run(x, {.cell = last}, {y}); }, "only an LSTM has a cell"));
  EXPECT_TRUE(throws([&] { gru.run(x, {}, {y, last}); }, "two outputs overlap"));
  for (const int64_t length : {-1, 4}) {
    EXPECT_TRUE(throws([&] { gru.run(x, {.lengths = TensorView(&length, {1})}, {y}); },
                       "each must be from 0 to 3"));
  }
}

TEST(Recurrent, AnEmptySequenceWithAHugeBatchNeedsNoState) {
  const Recurrent rnn(default_context(), RecurrentKind::kRnn,
                      {zeros(f32({1, 2, 5})), zeros(f32({1, 2, 2}))});
  constexpr int64_t kBatch = int64_t{1} << (sizeof(void*) == 4 ? 26 : 40);
  EXPECT_EQ(evaluate(rnn, Tensor(f32({0, kBatch, 5}))).shape(), (Shape{0, 1, kBatch, 2}));
}

}  // namespace
}  // namespace swath::test
