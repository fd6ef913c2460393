#include "reference/movement.h"

#include <cmath>

#include "support/cases.h"

namespace swath::test {
namespace {

using reference::Array;

Shape any_shape(Case& c, int least_rank = 1) {
  Shape shape = Dims::filled(static_cast<int>(c.between(least_rank, 4)), 0);
  for (int64_t& length : shape) length = c.chance(0.04) ? 0 : c.size(1, 9);
  return shape;
}

Tensor any_values(Case& c, const TensorInfo& info) {
  return c.sometimes_scattered(c.tensor(info, -100, 100));
}

Tensor any_values(Case& c, const Shape& shape) { return any_values(c, {c.pick<DType>(), shape}); }

int any_axis(Case& c, int rank) { return static_cast<int>(c.between(0, rank - 1)); }

// The axis as given, or counted from the end.
int64_t spelled(Case& c, int axis, int rank) { return c.chance(0.5) ? axis : axis - rank; }

// Checks `Operator(context, arguments...)` on one input.
template <class Operator, class... Arguments>
void expect_moves(Case& c, const TensorView& x, const Array& expected,
                  const Arguments&... arguments) {
  const auto make = [&](const Context& on) { return Operator(on, arguments...); };
  const Tensor y = c.run_operator(make, x);
  EXPECT_TRUE(matches(y, expected));
  const Operator op = make(c.context);
  op.run(x, y);
  EXPECT_EQ(count_allocations([&] { op.run(x, y); }), 0);
}

TEST(Movement, ConcatMatchesReferenceAndSplitUndoesIt) {
  for_each_case(60, [](Case& c) {
    TensorInfo info{c.pick<DType>(), any_shape(c)};
    const int axis = any_axis(c, info.shape.rank());
    const int64_t given_axis = spelled(c, axis, info.shape.rank());
    std::vector<Tensor> parts;
    std::vector<int64_t> lengths;
    for (int64_t left = c.between(1, 4); left > 0; --left) {
      lengths.push_back(info.shape[axis] = c.size(0, 20));
      parts.push_back(any_values(c, info));
    }
    const std::vector<TensorView> views(parts.begin(), parts.end());
    const Array expected = reference::concat({views.begin(), views.end()}, axis);
    const Tensor y = c.run({info.dtype, expected.shape}, [&](const Context& on, const auto& out) {
      Concat(on, given_axis).run(views, out);
    });
    EXPECT_TRUE(matches(y, expected));
    EXPECT_EQ(count_allocations([&] { Concat(c.context, axis).run(views, y); }), 0);

    const std::vector<Tensor> again = split(c.context, y, given_axis, lengths);
    for (size_t i = 0; i < parts.size(); ++i) EXPECT_TRUE(same_bits(again.at(i), parts[i]));
  });
}

TEST(Movement, StackIsConcatAlongANewAxis) {
  for_each_case(30, [](Case& c) {
    const Tensor a = any_values(c, any_shape(c, 0));
    const Tensor b = any_values(c, a.info());
    const int axis = any_axis(c, a.rank() + 1);
    EXPECT_TRUE(
        matches(stack(c.context, {a, b}, spelled(c, axis, a.rank() + 1)),
                reference::concat({Array(unsqueezed(a, axis)), Array(unsqueezed(b, axis))}, axis)));
  });
}

TEST(Movement, SliceReverseAndTransposeMatchReference) {
  for_each_case(100, [](Case& c) {
    const Tensor x = any_values(c, any_shape(c));
    std::vector<SliceRange> ranges;
    Dims reversed_axes;
    Dims order = row_major_order(x.rank());
    Array cropped(x);
    Array reversed(x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      std::swap(order[axis], order[any_axis(c, axis + 1)]);
      if (c.chance(0.4)) continue;
      const SliceRange range{spelled(c, axis, x.rank()), c.between(-11, 11), c.between(-11, 11),
                             c.pick({1, 1, 2, 3, -1, -2, 20})};
      ranges.push_back(range);
      cropped = reference::slice(cropped, axis, *range.start, *range.stop, range.step);
      reversed_axes.push_back(range.axis);
      reversed = reference::slice(reversed, axis, 100, -100, -1);
    }
    expect_moves<Slice>(c, x, cropped, ranges);
    expect_moves<Reverse>(c, x, reversed, reversed_axes);
    expect_moves<Transpose>(c, x, reference::transpose(Array(x), order), order);
  });
}

TEST(Movement, SliceTakesOpenAndExtremeEnds) {
  const Tensor x = Tensor::of<int>({4}, {1, 2, 3, 4});
  const auto cut = [&](SliceRange range) { return slice(default_context(), x, {range}); };
  EXPECT_TRUE(holds(cut({.step = -1}), {4, 3, 2, 1}));
  EXPECT_TRUE(holds(cut({.start = -3}), {2, 3, 4}));
  EXPECT_TRUE(holds(cut({0, INT64_MIN, INT64_MAX, INT64_MAX}), {1}));
  EXPECT_TRUE(holds(cut({0, INT64_MAX, INT64_MIN, INT64_MIN}), {4}));
}

TEST(Movement, PadAndTileMatchReference) {
  for_each_case(100, [](Case& c) {
    const Tensor x = any_values(c, any_shape(c, 0));
    PadOptions options{{}, {}, static_cast<PadMode>(c.seed % 5), 1};
    Dims repeats;
    for (const int64_t length : x.shape()) {
      const int64_t most = length == 0 && options.mode != PadMode::kConstant ? 0
                           : x.rank() < 3                                    ? 30
                                                                             : 3;
      options.before.push_back(c.between(-(length - 1) / 2, most));
      options.after.push_back(c.between(-(length - 1) / 2, most));
      repeats.push_back(c.chance(0.05) ? 0 : c.between(1, x.rank() < 3 ? 7 : 2));
    }
    c.describe(options.mode, options.before, options.after, repeats);
    expect_moves<Pad>(c, x, reference::pad(Array(x), options), options);
    expect_moves<Tile>(c, x, reference::tile(Array(x), repeats), repeats);
  });
}

TEST(Movement, FillTakesWhatTheTypeHolds) {
  const Context& context = default_context();
  EXPECT_TRUE(holds(fill(context, {DType::kInt8, {2}}, -128), {-128, -128}));
  EXPECT_TRUE(holds(fill(context, {DType::kFloat16, {}}, 0.5), {0.5}));
  for (const double value : {128.0, 0.5, double{NAN}}) {
    EXPECT_TRUE(throws([&] { fill(context, {DType::kInt8, {2}}, value); }, "int8 cannot hold"));
  }
  EXPECT_FALSE(Fill(context, 0x1p63).validate({DType::kInt64, {1}}).ok());
}

TEST(Movement, ShufflesMatchReferenceAndUndoEachOther) {
  for_each_case(40, [](Case& c) {
    const auto layout = c.pick<Layout>();
    const Dims axes = layout == Layout::kNCHW ? Dims{0, 1, 2, 3} : Dims{0, 2, 3, 1};
    const auto laid_out = [&](const Array& nchw) { return reference::transpose(nchw, axes); };
    const int64_t block = c.between(1, 3);
    const int64_t groups = c.between(1, 4);
    const Tensor nchw = any_values(c, Shape{c.between(0, 2), groups * c.size(1, 5),
                                            block * c.size(1, 4), block * c.size(1, 4)});
    const Tensor x = transposed(nchw, axes);
    const Array values(nchw);
    expect_moves<ChannelShuffle>(c, x, laid_out(reference::channel_shuffle(values, groups)), groups,
                                 layout);

    const DepthOptions depth{block, c.pick<DepthOrder>(), layout};
    const Array deep = laid_out(reference::space_to_depth(values, block, depth.order));
    expect_moves<SpaceToDepth>(c, x, deep, depth);
    expect_moves<DepthToSpace>(c, deep.to_tensor(x.dtype()), Array(x), depth);

    const int64_t top = c.between(0, block);
    const int64_t right = c.chance(0.5) ? nchw.shape()[3] % 2 : nchw.shape()[3] % 2 + 2;
    const int64_t bottom = (block - top) % block;
    const BatchOptions batch{{block, 2}, {{top, bottom}, {0, right}}, layout};
    const Array padded = reference::pad(values, {{0, 0, top, 0}, {0, 0, bottom, right}});
    const Array batches = laid_out(reference::space_to_batch(padded, block, 2));
    expect_moves<SpaceToBatch>(c, x, batches, batch);
    expect_moves<BatchToSpace>(c, batches.to_tensor(x.dtype()), Array(x), batch);
  });
}

Tensor any_indices(Case& c, const Shape& x, int axis, Indexing indexing) {
  Shape shape = x;
  if (indexing == Indexing::kElements) {
    for (int64_t& length : shape) length = c.between(1, length);
    shape[axis] = c.between(0, 9);
  } else {
    shape = Dims(std::span(x.begin(), indexing == Indexing::kTuples ? axis : 0));
    for (int64_t left = c.between(0, 2); left > 0; --left) shape.push_back(c.between(0, 4));
    if (indexing == Indexing::kTuples) shape.push_back(c.between(0, x.rank() - axis));
  }
  Array indices(shape);
  reference::for_each_index(shape, [&](const Dims& at) {
    const int64_t length =
        x[axis + (indexing == Indexing::kTuples ? static_cast<int>(at.back()) : 0)];
    indices[at] = static_cast<double>(c.between(-length, length - 1));
  });
  return c.sometimes_scattered(indices.to_tensor(c.pick({DType::kInt32, DType::kInt64})));
}

TEST(Movement, GatherAndScatterMatchReference) {
  for_each_case(180, [](Case& c) {
    Shape shape = any_shape(c);
    for (int64_t& length : shape) length = std::max<int64_t>(length, 1);
    const auto indexing = static_cast<Indexing>(c.seed % 3);
    const int axis = any_axis(c, shape.rank());
    Tensor indices = any_indices(c, shape, axis, indexing);
    // Expanded along some axes. A tuple's own coordinates have different ranges, so not that one.
    for (int i = 0; i < indices.rank() - (indexing == Indexing::kTuples ? 1 : 0); ++i) {
      if (indices.elements() == 0 || !c.chance(0.25)) continue;
      indices = broadcast_to(sliced(indices, i, 0, 1), indices.shape());
    }
    const Tensor x = any_values(c, shape);
    const GatherOptions where{spelled(c, axis, shape.rank()), indexing};
    const ScatterOptions how{axis, indexing, static_cast<ScatterReduction>(c.seed / 3 % 6)};
    c.describe(axis, indexing, how.reduction);

    const Tensor y =
        c.run_operator([&](const Context& on) { return Gather(on, where); }, x, indices);
    EXPECT_TRUE(matches(y, reference::gather(Array(x), Array(indices), axis, indexing)));
    EXPECT_EQ(count_allocations([&] { Gather(c.context, where).run(x, indices, y); }), 0);

    // Small whole numbers, whose sums and products are exact.
    const DType dtype = c.pick({DType::kFloat32, DType::kFloat64, DType::kInt32, DType::kInt64});
    const auto small = [&](const Shape& of) {
      return c.sometimes_scattered(Array(c.tensor({DType::kInt8, of}, -2, 2)).to_tensor(dtype));
    };
    const Tensor target = small(shape);
    const Tensor updates = small(y.shape());
    const Tensor z = c.run_operator([&](const Context& on) { return Scatter(on, how); }, target,
                                    indices, updates);
    EXPECT_TRUE(matches(z, reference::scatter(Array(target), Array(indices), Array(updates), how,
                                              dtype >= DType::kInt8)));
    const Scatter in_place(c.context, how);
    in_place.run(target, indices, updates, target);
    EXPECT_TRUE(same_bits(target, z));
    EXPECT_EQ(count_allocations([&] { in_place.run(target, indices, updates, target); }), 0);
  });
}

TEST(Movement, ScatterWrapsIntegersAndKeepsNaN) {
  const Tensor twice = Tensor::of<int>({2}, {0, 0});
  const auto reduce = [&]<class T>(ScatterReduction reduction, T first, T second, T third) {
    return scatter(default_context(), Tensor::of<T>({1}, {first}), twice,
                   Tensor::of<T>({2}, {second, third}), {.reduction = reduction});
  };
  EXPECT_TRUE(holds(reduce(ScatterReduction::kAdd, INT32_MAX, 1, 0), {INT32_MIN}));
  EXPECT_TRUE(holds(reduce(ScatterReduction::kAdd, true, true, false), {1}));
  EXPECT_TRUE(holds(reduce(ScatterReduction::kMul, Float16(2), Float16(3), Float16(.5)), {3}));
  EXPECT_EQ(*reduce(ScatterReduction::kMean, INT64_MAX, INT64_MAX, INT64_MAX - 1).data<int64_t>(),
            INT64_MAX - 1);
  EXPECT_TRUE(std::isnan(*reduce(ScatterReduction::kMax, 1.0F, NAN, 2.0F).data<float>()));
}

TEST(Movement, AnIndexOutOfRangeWritesNothing) {
  const Tensor x = Tensor::of<float>({2}, {1, 2});
  const Tensor y = Tensor::of<float>({2}, {7, 7});
  for (const int64_t bad : {int64_t{2}, int64_t{-3}, INT64_MIN}) {
    const Tensor indices = Tensor::of<int64_t>({2}, {0, bad});
    const std::string words = text("an index is ", bad, ", but axis 0 has 2");
    EXPECT_TRUE(throws([&] { Gather(default_context()).run(x, indices, y); }, words));
    EXPECT_TRUE(throws([&] { Scatter(default_context()).run(x, indices, x, y); }, words));
  }
  EXPECT_TRUE(holds(y, {7, 7}));
}

TEST(Movement, Refuses) {
  const Context& on = default_context();
  const TensorInfo image = f32({1, 6, 4, 5});
  const TensorInfo pairs{DType::kInt64, {3, 2}};
  EXPECT_TRUE(refuses(Slice(on, {{.step = 0}}), "step along axis 0 is 0", image));
  EXPECT_TRUE(refuses(Slice(on, {{.axis = 3}, {.axis = -1}}), "axis 3 is named twice", image));
  EXPECT_TRUE(refuses(Reverse(on, {4}), "axis is 4", image));
  EXPECT_TRUE(refuses(Transpose(on, {1, 0}), "order is [1, 0]", image));
  EXPECT_TRUE(refuses(Transpose(on, {0, 1, 1, 2}), "named twice", image));
  EXPECT_TRUE(refuses(Pad(on, {{1}, {1}}), "one number for each axis", image));
  EXPECT_TRUE(refuses(Pad(on, {{-2}, {-2}}), "removes more", f32({3})));
  EXPECT_TRUE(refuses(Pad(on, {{INT64_MIN}, {INT64_MIN}}), "removes more", f32({3})));
  EXPECT_TRUE(refuses(Pad(on, {{INT64_MAX}, {1}}), "too large", f32({3})));
  EXPECT_TRUE(refuses(Pad(on, {{1}, {1}, PadMode::kWrap}), "no elements to repeat", f32({0})));
  EXPECT_TRUE(refuses(Tile(on, {-1}), "none may be negative", f32({3})));
  EXPECT_TRUE(refuses(Tile(on, {INT64_MAX}), "too large", f32({3})));
  EXPECT_TRUE(refuses(ChannelShuffle(on, 4), "divide the 6 channels", image));
  EXPECT_TRUE(refuses(SpaceToDepth(on, {.block = 2}), "the width 5", image));
  EXPECT_TRUE(refuses(DepthToSpace(on, {.block = 0}), "block is 0", image));
  EXPECT_TRUE(refuses(DepthToSpace(on, {}), "four axes", f32({4, 4})));
  EXPECT_TRUE(refuses(SpaceToBatch(on, {}), "padded width 5", image));
  EXPECT_TRUE(refuses(SpaceToBatch(on, {.padding = -1}), "padding is [-1]", image));
  EXPECT_TRUE(refuses(BatchToSpace(on, {}), "the batch of 1", image));
  EXPECT_TRUE(refuses(BatchToSpace(on, {.block = 1, .padding = 3}), "the height 4", image));
  EXPECT_TRUE(refuses(Gather(on), "indices is float32", image, f32({1})));
  EXPECT_TRUE(refuses(Gather(on, {0, Indexing::kElements}), "fit inside", f32({3, 1}), pairs));
  EXPECT_TRUE(refuses(Gather(on, {0, Indexing::kTuples}), "at most 1", f32({3}), pairs));
  EXPECT_TRUE(refuses(Scatter(on), "it must be float32[3, 2]", f32({3}), pairs, f32({3})));

  const Tensor a(f32({2, 3}));
  const Tensor b(f32({2, 4}));
  EXPECT_TRUE(throws([&] { concat(on, {a, b}, 0); }, "part 1 is float32[2, 4]"));
  EXPECT_TRUE(throws([&] { concat(on, {}, 0); }, "no parts"));
  EXPECT_TRUE(throws([&] { stack(on, {a, b}, 0); }, "part 1 is float32[2, 4]"));
  EXPECT_TRUE(throws([&] { split(on, a, 1, {1, 1}); }, "add up to 2"));
  EXPECT_TRUE(throws([&] { split(on, a, 1, {4, -1}); }, "a length is -1"));
  EXPECT_TRUE(throws([&] { Reverse(on, {0}).run(a, a); }, "overlaps"));
}

}  // namespace
}  // namespace swath::test
