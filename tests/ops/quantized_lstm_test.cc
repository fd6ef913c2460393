#include "swath/quantized_lstm.h"

#include <cmath>
#include <map>

#include "support/cases.h"

namespace swath::test {
namespace {

using enum DType;
using reference::Array;

constexpr float kWeightScale = 0x1p-8F;

struct LstmCase {
  explicit LstmCase(Case& c)
      : dtype(c.pick({kUInt8, kInt8})),
        units(c.size(2, 22)),
        x(c.sometimes_scattered(
            c.tensor({dtype, {c.seed == 0 ? 70 : c.size(1, 4), c.between(2, 3), c.size(1, 20)}},
                     -255, 255))),
        input(c.sometimes_scattered(c.tensor({kInt8, {4 * units, x.shape()[2]}}, -127, 127))),
        recurrent(c.tensor({kInt8, {4 * units, units}}, -127, 127)),
        bias(c.tensor(f32({4 * units}))),
        peepholes(c.tensor(f32({3 * units}))),
        hidden(c.tensor({dtype, {x.shape()[1], units}}, -255, 255)),
        cell(c.tensor({kInt16, hidden.shape()}, -4000, 4000)),
        options{{0.01F, dtype == kInt8 ? -3 : 120}, {0x1p-7F, dtype == kInt8 ? 5 : 128}} {
    if (c.chance(0.3)) options.cell_clip = 0.75F;
    options.input_forget = c.chance(0.3);
  }

  QuantizedLstm on(const Context& context) const {
    const TensorView scale(&kWeightScale, Shape{});
    return {context, {{input, scale, {}, bias}, {recurrent, scale}, {}, peepholes}, options};
  }

  DType dtype;
  int64_t units;
  Tensor x, input, recurrent, bias, peepholes, hidden, cell;
  QuantizedLstmOptions options;
};

// The levels of the next cell, and of the hidden state that follows from the cell that was
// `stored`.
std::pair<Array, Array> exact_step(const LstmCase& s, const Array& x, const Array& hidden,
                                   const Array& cell, const Array& stored) {
  const Array input(s.input), recurrent(s.recurrent), bias(s.bias), peepholes(s.peepholes);
  const QuantizedLstmOptions& o = s.options;
  std::pair next{cell, hidden};
  reference::for_each_index(cell.shape, [&](const Dims& at) {
    const auto gate = [&](int64_t index, double level) {
      const int64_t row = index * s.units + at[1];
      double sum = bias[{row}] + (index < 3 ? peepholes[{row}] * level * o.cell_scale : 0);
      for (int64_t i = 0; i < input.shape[1]; ++i) {
        sum += input[{row, i}] * kWeightScale * (x[{0, at[0], i}] - o.input.zero_point) *
               o.input.scale;
      }
      for (int64_t i = 0; i < s.units; ++i) {
        sum += recurrent[{row, i}] * kWeightScale * (hidden[{at[0], i}] - o.hidden.zero_point) *
               o.hidden.scale;
      }
      return index < 3 ? 1 / (1 + std::exp(-sum)) : std::tanh(sum);
    };
    const double opened = gate(0, cell[at]), kept = o.input_forget ? 1 - opened : gate(2, cell[at]);
    const double limit = o.cell_clip.value_or(15) / o.cell_scale,
                 lowest = s.dtype == kInt8 ? -128 : 0;
    next.first[at] =
        std::clamp(kept * cell[at] + opened * gate(3, 0) / o.cell_scale, -limit, limit);
    const double real = gate(1, stored[at]) * std::tanh(stored[at] * o.cell_scale);
    next.second[at] = std::clamp(real / o.hidden.scale + o.hidden.zero_point, lowest, lowest + 255);
  });
  return next;
}

TEST(QuantizedLstm, EachStepIsRoundedFromTheExactOneWithTheSameBitsOnEveryTier) {
  std::map<int, Tensor> first_tier;
  for_each_case(12, [&](Case& c) {
    const LstmCase s(c);
    const QuantizedLstm op = s.on(c.context);
    const Tensor sequence =
        c.run(op.validate(s.x.info()).value(), [&](const Context& on, const MutableView& output) {
          s.on(on).run(s.x, c.sometimes_scattered(s.hidden), c.sometimes_scattered(s.cell), output);
        });
    EXPECT_TRUE(same_bits(sequence,
                          first_tier.try_emplace(c.seed, Tensor::copy_of(sequence)).first->second));
    RecurrentResults last{{}, s.hidden, s.cell};
    for (int64_t t = 0; t < s.x.shape()[0]; ++t) {
      const Tensor x = sliced(s.x, 0, t, 1);
      const RecurrentResults next = op(x, last.hidden, last.cell);
      ASSERT_TRUE(same_bits(next.hidden, selected(sequence, 0, t)));
      if (t < 4) {
        // The gates are within 1e-5, which the cell's small steps magnify.
        const auto [cell, hidden] = exact_step(s, x, last.hidden, last.cell, next.cell);
        EXPECT_TRUE(matches(next.cell, {cell, Array(cell.shape, 0.6)}));
        EXPECT_TRUE(matches(next.hidden, {hidden, Array(cell.shape, 0.505)}));
      }
      last = next;
    }
    expect_only_runs([&] { op.run(s.x, last.hidden, last.cell, sequence); });
  });
}

}  // namespace
}  // namespace swath::test
