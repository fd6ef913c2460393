#include "reference/remap.h"

#include <cmath>
#include <map>
#include <numbers>

#include "image/geometry/remap_rows.h"
#include "image/image.h"
#include "ops/movement/copy.h"
#include "support/tables.h"
#include "swath/warp.h"

namespace swath::test {
namespace {

using reference::Array;
using enum Interpolation;

struct Scene {
  Tensor image, old;
  Size size;
  RemapOptions options;
};

// Walks through every type, interpolation and width of pixel that has a kernel of its own.
Scene random_scene(Case& c) {
  constexpr DType kTypes[] = {DType::kUInt8, DType::kUInt16, DType::kFloat16, DType::kFloat32};
  constexpr double kHighest[] = {255, 65535, 100, 100};
  constexpr int64_t kChannels[] = {1, 3, 2, 4, 19, 5};
  const DType dtype = kTypes[c.seed % 4];
  const int64_t channels = kChannels[c.seed / 16 % 6];
  Scene scene{.size = {c.size(1, 3), c.size(1, channels > 4 ? 70 : 300)}};
  scene.options = {static_cast<Interpolation>(c.seed / 4 % 4), c.pick<Border>(), c.real(0, 99)};
  if (c.chance(0.5)) {
    for (int64_t i = 1; i < channels; ++i) scene.options.fill.values.push_back(c.real(-9, 300));
  }
  const auto draw = [&](Size size) {
    Shape shape{size.height, size.width};
    if (channels > 1 || c.seed % 3 == 0) shape.push_back(channels);
    return c.tensor({dtype, shape}, 0, kHighest[c.seed % 4]);
  };
  scene.image = c.sometimes_scattered(draw({c.between(1, 12), c.between(1, 50)}));
  scene.old = draw(scene.size);
  c.describe(scene.image.info(), scene.image.strides(), " to ", scene.old.info(),
             scene.options.interpolation, " ", scene.options.border);
  return scene;
}

// Inside the source, around its edges, or anywhere at all.
Tensor random_map(Case& c, Size size, int64_t length, int kind) {
  const double margin = kind == 0 ? -std::min(2.0, (length - 1) / 2.0) : kind == 1 ? 3 : 3 * length;
  Array map({size.height, size.width});
  for (double& value : map.values) {
    value = c.real(-margin, length - 1 + margin);
    if (c.chance(0.2)) value = std::round(value * 2) / 2;
    if (kind == 2 && c.chance(0.1)) {
      value = c.pick<double>({NAN, INFINITY, -INFINITY, 1e30, -1e30, 3e9, -9e6, 5e6 + 0.5, -0.0});
    }
  }
  return c.sometimes_scattered(map.to_tensor(DType::kFloat32));
}

// Keeps the first tier's integer result for each case, and holds the other tiers to it.
class SameOnEveryTier {
 public:
  void expect(const Case& c, const Tensor& out) {
    if (out.dtype() != DType::kUInt8 && out.dtype() != DType::kUInt16) return;
    EXPECT_TRUE(same_bits(out, first_.try_emplace(c.seed, Tensor::copy_of(out)).first->second));
  }

 private:
  std::map<int, Tensor> first_;
};

TEST(Remap, MatchesReferenceInEveryForm) {
  SameOnEveryTier tiers;
  const auto rows = rows_of<kernels::RemapLocateFamily, kernels::RemapFamily>();
  for_each_case(384, named("linear_u8_c1_blocks", rows, false), [&](Case& c) {
    const Scene s = random_scene(c);
    const Size source{s.image.shape()[0], s.image.shape()[1]};
    const int kind = c.between(0, 2);
    const Tensor map_x = random_map(c, s.size, source.width, kind);
    const Tensor map_y = random_map(c, s.size, source.height, kind);

    const Tensor once = c.run(s.old.info(), [&](const Context& on, const MutableView& out) {
      ops::copy(on, s.old, out);
      remap(on, s.image, map_x, map_y, s.options, out);
    });
    EXPECT_TRUE(matches(
        once, reference::remap(s.image, Array(map_x), Array(map_y), s.options, Array(s.old))));
    tiers.expect(c, once);

    const Remap prepared(c.threaded, map_x, map_y, source, s.options);
    const Tensor out = Tensor::copy_of(s.old);
    prepared.run(s.image, out);
    EXPECT_TRUE(same_bits(out, once));

    const int64_t row = c.between(0, s.size.height - 1);
    const int64_t left = c.between(0, s.size.width - 1);
    const int64_t count = c.between(1, s.size.width - left);
    const auto part = [&](const Tensor& whole) {
      return sliced(selected(whole, 0, row), 0, left, count);
    };
    const Tensor dense = Tensor::copy_of(s.image);
    const Tensor pixels = Tensor::copy_of(part(s.old));
    image::RemapRows(prepared, dense).run(row, {left, left + count}, pixels.data());
    EXPECT_TRUE(same_bits(pixels, part(once)));
  });
}

// Kernels that load windows of the source only do so for maps like these.
TEST(Remap, SmoothMapsMatchReference) {
  SameOnEveryTier tiers;
  for_each_case(120, named("linear_u8_c1_blocks", rows_of<kernels::RemapFamily>()), [&](Case& c) {
    const Size source{c.between(3, 60), c.between(15, 140)}, size{3, c.size(30, 300)};
    const TensorInfo info{DType::kUInt8, {source.height, source.width, c.seed % 4 == 0 ? 3 : 1}};
    const Tensor image = c.sometimes_scattered(c.tensor(info, 0, 255));
    const RemapOptions options{.border = c.pick<Border>(), .fill = 7};
    const auto smooth_map = [&](int64_t length, double steepest) {
      Array map({size.height, size.width});
      const double slope = c.real(-steepest, steepest);
      const double bend = c.real(-0.002, 0.002);
      // Rows pass by the first pixel, the middle one and the last.
      reference::for_each_index(map.shape, [&](const Dims& at) {
        const double t = at[1] - size.width / 2.0;
        map[at] = at[0] * (length - 1.5) / 2 + t * (slope + t * bend);
      });
      return map.to_tensor(DType::kFloat32);
    };
    const Tensor map_x = smooth_map(source.width, 2.2);
    const Tensor map_y = smooth_map(source.height, c.pick({0.1, 1.2}));

    const Tensor old = c.tensor(image::with_size(info, size), 0, 255);
    const Tensor once = Tensor::copy_of(old), prepared = Tensor::copy_of(old);
    remap(c.context, image, map_x, map_y, options, once);
    EXPECT_TRUE(
        matches(once, reference::remap(image, Array(map_x), Array(map_y), options, Array(old))));
    tiers.expect(c, once);
    Remap(c.context, map_x, map_y, source, options).run(image, prepared);
    EXPECT_TRUE(same_bits(prepared, once));
  });
}

Tensor remap_row(const Context& context, const TensorView& row, std::initializer_list<float> x,
                 const RemapOptions& options = {}) {
  const Shape shape{1, std::ssize(x)};
  return remap(context, row, Tensor::of<float>(shape, x), zeros(f32(shape)), options);
}

TEST(Remap, KnownAnswers) {
  const Tensor wide(TensorInfo{DType::kUInt8, {1, 40000}});
  for (int x = 0; x < 40000; ++x) wide.data<uint8_t>()[x] = x % 251;
  const Tensor row = Tensor::of<uint8_t>({1, 3}, {10, 20, 30});
  for_each_tier([&](const Context& on) {
    EXPECT_TRUE(holds(remap_row(on, wide, {39999}), {90}));
    EXPECT_TRUE(holds(remap_row(on, broadcast_to(wide, {2, 40000}), {39997.25F}), {88}));
    EXPECT_TRUE(holds(remap_row(on, Tensor::of<float>({1, 2}, {0, 1000}), {0.01F}), {10}));
    EXPECT_TRUE(holds(remap_row(on, row, {1e30F, -1e30F, NAN}, {kLinear, Border::kReplicate, 7}),
                      {30, 10, 7}));
    EXPECT_TRUE(holds(remap_row(on, row, {1e9F}, {.border = Border::kReflect101}), {10}));
    EXPECT_TRUE(holds(remap_row(on, row, {-0.5F, 0.5F, 1.5F, 2.5F}, {kNearest}), {10, 10, 30, 30}));
    EXPECT_TRUE(holds(remap_row(on, row, {-0.1F, 0.9F, 2.9F, 3}, {kFloor}), {0, 10, 30, 0}));
    EXPECT_TRUE(
        holds(remap_row(on, zeros({DType::kUInt8, {2, 2, 5}}), {-99}, {.fill = {1, 2, 3, 4, 5}}),
              {1, 2, 3, 4, 5}));
  });
}

TEST(Remap, TransparentBorderShowsTheOutputOrElseTheFill) {
  const Tensor row = Tensor::of<uint8_t>({1, 2}, {10, 20});
  const RemapOptions options{.border = Border::kTransparent, .fill = 5};
  const Tensor out = Tensor::of<uint8_t>({1, 4}, {99, 99, 99, 99});
  remap(default_context(), row, Tensor::of<float>({1, 4}, {-3, 0, 1, 4}), zeros(f32({1, 4})),
        options, out);
  EXPECT_TRUE(holds(out, {99, 10, 20, 99}));
  EXPECT_TRUE(holds(remap_row(default_context(), row, {-3, 0, 1, 4}, options), {5, 10, 20, 5}));
}

TEST(Remap, WholeCoordinatesIgnoreTheirNeighbours) {
  const Tensor row = Tensor::of<float>({1, 4}, {1, NAN, INFINITY, 4});
  for_each_tier([&](const Context& on) {
    for (const Interpolation interpolation : {kLinear, kCubic}) {
      EXPECT_TRUE(
          holds(remap_row(on, row, {0, 2, 3}, {.interpolation = interpolation, .fill = NAN}),
                {1, INFINITY, 4}));
    }
  });
}

TEST(Remap, EmptyImagesAndMapsFlowThrough) {
  const Context& on = default_context();
  EXPECT_TRUE(holds(remap_row(on, zeros(f32({0, 0})), {0, 0.5F}, {.fill = 3}), {3, 3}));
  EXPECT_EQ(remap_row(on, zeros(f32({2, 2, 0})), {1}).shape(), Shape({1, 1, 0}));
  const TensorView none = zeros(f32({0, 5}));
  EXPECT_EQ(Remap(on, none, none, {2, 2}).run(zeros(f32({2, 2, 3}))).shape(), Shape({0, 5, 3}));
}

TEST(Remap, WarmRunsAllocateNothing) {
  Random random(1);
  const Tensor image = random.tensor({DType::kUInt8, {40, 40, 3}}, 0, 255);
  const Tensor map = random.tensor(f32({50, 300}), -2, 42);
  const Remap prepared(default_context(), map, map, {40, 40});
  const Warp warp(default_context(), {1, 0.5, 0, 0, 1, 0, 0.01, 0, 1}, {50, 300});
  const Tensor out = prepared.run(image);
  const auto run_all = [&] {
    prepared.run(image, out);
    remap(default_context(), image, map, map, {}, out);
    warp.run(image, out);
  };
  run_all();
  EXPECT_EQ(count_allocations(run_all), 0);
}

TEST(Remap, Refuses) {
  const Context& on = default_context();
  const Tensor map = Tensor::of<float>({2, 2}, {0, 0, 0, 0});
  const Remap op(on, map, map, {2, 2}, {.border = Border::kWrap, .fill = {1, 2, 3}});
  EXPECT_TRUE(refuses(op, "image is int32", TensorInfo{DType::kInt32, {2, 2, 3}}));
  EXPECT_TRUE(refuses(op, "HW or HWC", f32({1, 2, 2, 3})));
  EXPECT_TRUE(refuses(op, "fill has 3 values", f32({2, 2, 4})));
  EXPECT_TRUE(refuses(op, "source_size of (2, 2)", f32({2, 5, 3})));
  EXPECT_TRUE(refuses(op, "no pixels", f32({0, 2, 3})));
  EXPECT_TRUE(throws([&] { Remap(on, map, zeros(f32({2, 3})), {2, 2}); }, "shape of map_x"));
  EXPECT_TRUE(throws([&] { Remap(on, zeros(f32({4})), map, {2, 2}); }, "must be HW"));
  EXPECT_TRUE(throws([&] { Remap(on, map, zeros({DType::kInt16, {2, 2}}), {2, 2}); }, "int16"));
  EXPECT_TRUE(throws([&] { Remap(on, map, map, {-1, 2}); }, "negative"));
  EXPECT_TRUE(throws([&] { Remap(on, map, map, {2, 2}, {kArea}); }, "interpolation is 'area'"));

  const Tensor image = Tensor::copy_of(map);
  EXPECT_TRUE(throws([&] { remap(on, image, map, map, {}, image); }, "overlaps"));
  EXPECT_TRUE(throws([&] { remap(on, image, map, map, {}, map); }, "overlaps"));
  EXPECT_TRUE(throws([&] { remap(on, image, map, map, {}, Tensor(f32({2}))); }, "float32[2, 2]"));
}

TEST(Warp, MatchesReference) {
  SameOnEveryTier tiers;
  for_each_case(96, rows_of<kernels::RemapProjectFamily>(), [&](Case& c) {
    const Scene s = random_scene(c);
    // Floor and nearest jump, so they get coordinates that float32 holds exactly.
    const bool exact = s.options.interpolation < kLinear;
    const auto draw = [&](double limit) {
      return exact ? std::round(c.real(-limit, limit) * 64) / 64 : c.real(-limit, limit);
    };
    const double tilt = exact || c.chance(0.5) ? 0 : 0.001;
    const Matrix3x3 m{draw(0.4), draw(2),    draw(9), draw(0.2), draw(2),
                      draw(9),   draw(tilt), tilt,    1};
    Array map_x({s.size.height, s.size.width}), map_y = map_x;
    reference::for_each_index(map_x.shape, [&](const Dims& at) {
      const double w = m[6] * at[1] + m[7] * at[0] + m[8];
      map_x[at] = (m[0] * at[1] + m[1] * at[0] + m[2]) / w;
      map_y[at] = (m[3] * at[1] + m[4] * at[0] + m[5]) / w;
    });

    const WarpOptions options{true, s.options.interpolation, s.options.border, s.options.fill};
    const Tensor out = c.run(s.old.info(), [&](const Context& on, const MutableView& into) {
      ops::copy(on, s.old, into);
      Warp(on, m, s.size, options).run(s.image, into);
    });
    // No coordinate is above 200, and each takes a handful of roundings.
    const double error = exact ? 0 : 200 * 4 * reference::kFloatEpsilon;
    EXPECT_TRUE(
        matches(out, reference::remap(s.image, map_x, map_y, s.options, Array(s.old), error)));
    tiers.expect(c, out);
  });
}

TEST(Warp, TakesTheMatrixFromSourceToOutput) {
  const Tensor image = Tensor::of<uint8_t>({2, 2}, {1, 2, 3, 4});
  const Context& on = default_context();
  EXPECT_TRUE(holds(warp_affine(on, image, {1, 0, 1, 0, 1, 0}, {2, 3}), {0, 1, 2, 0, 3, 4}));
  EXPECT_TRUE(holds(warp_perspective(on, image, {0, 1e50, 0, 1e50, 0, 0, 0, 0, 1e50}, {2, 2}),
                    {1, 3, 2, 4}));
}

TEST(Warp, Refuses) {
  const Context& on = default_context();
  const Matrix3x3 identity{1, 0, 0, 0, 1, 0, 0, 0, 1};
  EXPECT_TRUE(refuses(Warp(on, identity, {2, 2}), "float64", TensorInfo{DType::kFloat64, {2, 2}}));
  EXPECT_TRUE(throws([&] { Warp(on, {1, 2, 0, 2, 4, 0, 0, 0, 1}, {2, 2}); }, "no inverse"));
  EXPECT_TRUE(throws([&] { Warp(on, {NAN, 0, 0, 0, 1, 0, 0, 0, 1}, {2, 2}); }, "finite"));
  EXPECT_TRUE(throws([&] { Warp(on, {}, {2, 2}, {.inverse = true}); }, "all zeros"));
  EXPECT_TRUE(throws([&] { Warp(on, identity, {2, -2}); }, "negative"));
}

TEST(LensMaps, FollowTheModels) {
  // The pixel at (2, 0) is a ray at 45 degrees.
  Lens lens{.camera = {2, 0, 0, 0, 2, 0, 0, 0, 1}, .distortion = {0.25}};
  const Maps pinhole = lens_maps(default_context(), {1, 3}, lens);
  EXPECT_TRUE(holds(pinhole.x, {0, 1.0625, 2.5}));
  EXPECT_TRUE(holds(pinhole.y, {0, 0, 0}));
  lens.model = LensModel::kFisheye;
  EXPECT_FLOAT_EQ(lens_maps(default_context(), {1, 3}, lens).x.data<float>()[2],
                  std::numbers::pi / 2 * (1 + 0.25 * std::pow(std::numbers::pi / 4, 2)));

  lens.distortion.resize(5);
  EXPECT_TRUE(throws([&] { lens_maps(default_context(), {1, 3}, lens); }, "at most 4"));
  EXPECT_TRUE(throws([&] { lens_maps(default_context(), {1, 3}, {}); }, "camera has no inverse"));
}

}  // namespace
}  // namespace swath::test
