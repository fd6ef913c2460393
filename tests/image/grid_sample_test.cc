#include <cmath>

#include "reference/remap.h"
#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {
namespace {

using reference::Array;
using enum Interpolation;

TEST(GridSample, MatchesReference) {
  for_each_case(150, [](Case& c) {
    const GridSampleOptions options{c.pick({kNearest, kLinear, kCubic}),
                                    static_cast<Border>(c.between(0, 4)), c.chance(0.5),
                                    c.pick<Layout>()};
    const bool nearest = options.interpolation == kNearest;
    const DType dtype = c.pick({DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64,
                                nearest ? DType::kInt16 : DType::kFloat32});
    const int axes = c.pick({1, 2, 2, 3});
    Shape shape{c.between(1, 3), c.pick({1, 2, 3, 18})};
    Shape places{shape[0]};
    for (int axis = 0; axis < axes; ++axis) {
      shape.push_back(c.between(1, 9));
      places.push_back(axis == 0 && axes == 2 && shape[1] < 3 ? c.size(1, 150) : c.between(1, 3));
    }
    places.push_back(axes);
    const Tensor x = c.tensor({dtype, shape}, -9, 9);
    // Sixteenths scale exactly, and land on ties.
    Array grid(places);
    const double reach = c.pick({0.8, 1.3, 7.0});
    for (double& value : grid.values) {
      value = c.real(-reach, reach);
      if (nearest || c.chance(0.2)) value = std::round(value * 16) / 16;
    }
    const Tensor stored =
        c.sometimes_scattered(grid.to_tensor(c.pick({DType::kFloat32, DType::kFloat64})));
    const Dims order =
        options.layout == Layout::kNCHW ? row_major_order(axes + 2) : channels_last_order(axes + 2);
    c.describe(options.interpolation, " ", options.border, " ", options.align_corners);
    const Tensor y = c.run_operator([&](const Context& on) { return GridSample(on, options); },
                                    c.sometimes_scattered(transposed(x, order)), stored);
    const double coordinate_error = 3 * (reach + 1) * 4.5 * reference::kFloatEpsilon;
    EXPECT_TRUE(
        matches(transposed(y, inverse_order(order)),
                reference::grid_sample(Array(x), Array(stored), options, coordinate_error)));
  });
}

TEST(GridSample, CoordinatesThatAreNotFinite) {
  const Array places({1, 1, 5, 2}, {NAN, 0, INFINITY, 0, -INFINITY, 0, 1e30, 0, -1, 0});
  const Tensor grid = places.to_tensor(DType::kFloat32);
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const Tensor x = Array({1, 1, 1, 3}, {1, NAN, 3}).to_tensor(dtype);
    const auto sample = [&](Border border) {
      return grid_sample(default_context(), x, grid, {.border = border, .align_corners = true});
    };
    EXPECT_TRUE(holds(sample(Border::kConstant), {0, 0, 0, 0, 1}));
    EXPECT_TRUE(holds(sample(Border::kReplicate), {0, 3, 1, 3, 1}));
    EXPECT_TRUE(holds(sample(Border::kReflect101), {0, 0, 0, 1, 1}));
  }
}

TEST(GridSample, WarmRunsAllocateNothingAndEmptyTensorsFlowThrough) {
  const GridSample op(default_context());
  const Tensor x = Random(1).tensor(f32({2, 5, 9, 9})), grid = Random(2).tensor(f32({2, 7, 7, 2}));
  const Tensor y = evaluate(op, x, grid);
  EXPECT_EQ(count_allocations([&] { op.run(x, grid, y); }), 0);
  EXPECT_EQ(evaluate(op, x, zeros(f32({2, 0, 7, 2}))).shape(), Shape({2, 5, 0, 7}));
}

TEST(GridSample, Refuses) {
  const GridSample op(default_context());
  const TensorInfo x = f32({1, 2, 3, 3}), grid = f32({1, 4, 4, 2});
  EXPECT_TRUE(refuses(op, "one to three spatial axes", f32({3, 3}), grid));
  EXPECT_TRUE(refuses(op, "the last of length 2", x, f32({1, 4, 4, 3})));
  EXPECT_TRUE(refuses(op, "the first of length 1", x, f32({2, 4, 4, 2})));
  EXPECT_TRUE(refuses(op, "int32", x, TensorInfo{DType::kInt32, grid.shape}));
  EXPECT_TRUE(refuses(op, "only floats", TensorInfo{DType::kUInt8, x.shape}, grid));
  EXPECT_TRUE(refuses(op, "no pixels", f32({1, 2, 0, 3}), grid));
  EXPECT_TRUE(throws([] { GridSample(default_context(), {.border = Border::kTransparent}); },
                     "border is 'transparent'"));
}

TEST(AffineGrid, MapsPixelCentres) {
  const Context& on = default_context();
  const Tensor theta = Tensor::of<float>({1, 2, 3}, {2, 0, 1, 0, 4, 0});
  EXPECT_TRUE(holds(affine_grid(on, theta, {2, 2}), {0, -2, 2, -2, 0, 2, 2, 2}));
  EXPECT_TRUE(holds(affine_grid(on, theta, {1, 3}, true), {-1, 0, 1, 0, 3, 0}));
  EXPECT_TRUE(refuses(AffineGrid(on, {2, 2, 2}), "[N, 3, 4]", theta.info()));
  EXPECT_TRUE(refuses(AffineGrid(on, {2}), "two or three lengths", theta.info()));
  EXPECT_TRUE(refuses(AffineGrid(on, {2, -2}), "negative", theta.info()));
}

TEST(GridSampleNodes, MirrorAnImage) {
  const Tensor x = Tensor::of<float>({1, 2, 1, 2}, {1, 2, 3, 4});
  GraphBuilder graph;
  const std::string grid =
      graph.add("AffineGrid", {graph.constant(Tensor::of<float>({1, 2, 3}, {-1, 0, 4, 0, 1, 0})),
                               graph.constant(Tensor::of<int64_t>({4}, {1, 2, 1, 2}))});
  graph.output("y", graph.add("GridSample", {graph.input("x", x.info()), grid},
                              {{"padding_mode", "reflection"}}));
  EXPECT_TRUE(holds(Model(default_context(), graph).run({{"x", x}}).at("y"), {2, 1, 4, 3}));
}

}  // namespace
}  // namespace swath::test
