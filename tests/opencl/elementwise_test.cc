#include <cmath>

#include "base/dtypes.h"
#include "opencl/on_device.h"
#include "ops/operator_parts.h"

namespace swath::test {
namespace {

using enum DType;

Shape some_shape(Case& c, int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(c.between(1, rank > 3 ? 3 : 9));
  return shape;
}

Tensor with_special_values(Tensor x) {
  const float specials[] = {NAN, INFINITY, -INFINITY, 0, 0.5, -2.5};
  std::copy_n(specials, std::min<int64_t>(x.elements(), std::size(specials)), x.data<float>());
  return x;
}

TEST(OpenClElementwise, EveryUnaryFunction) {
  const int kinds = static_cast<int>(UnaryKind::kNot);
  for_each_device_case(kinds, [](Case& c, const Device& device) {
    const auto kind = static_cast<UnaryKind>(c.seed);
    const double reach = kind == UnaryKind::kTan ? 1.2 : 3;
    const Tensor x = with_special_values(c.tensor(f32({39}), -reach, reach));
    expect_on(c, device, {x}, unary(cpu(), kind, x), [&](Commands& commands, DeviceViews v) {
      opencl::unary(commands, kind, v[0], v[1]);
    });
  });
}

TEST(OpenClElementwise, EveryActivation) {
  for_each_device_case(names_of(ActivationKind{}).values.size(), [](Case& c, const Device& device) {
    const Activation activation(static_cast<ActivationKind>(c.seed));
    const Tensor x = c.tensor(f32({39}), -7, 7);
    x.data<float>()[5] = NAN;
    expect_on(c, device, {x}, activate(cpu(), x, activation),
              [&](Commands& commands, DeviceViews v) {
                opencl::activate(commands, activation, v[0], v[1]);
              });
  });
}

TEST(OpenClElementwise, EveryBinaryFunctionBroadcasts) {
  using enum BinaryKind;
  const std::vector<std::pair<BinaryKind, DType>> cases{
      {kAdd, kFloat16},     {kSub, kFloat32},
      {kMul, kInt8},        {kDiv, kFloat32},
      {kPow, kFloat32},     {kMin, kFloat32},
      {kMax, kFloat32},     {kPrelu, kFloat32},
      {kEqual, kInt64},     {kNotEqual, kFloat32},
      {kLess, kUInt8},      {kLessEqual, kInt16},
      {kGreater, kFloat32}, {kGreaterEqual, kUInt32},
      {kAnd, kBool},        {kOr, kInt32},
      {kXor, kBool},        {kMax, kInt64}};
  for_each_device_case(std::ssize(cases), [&](Case& c, const Device& device) {
    const auto [kind, dtype] = cases[c.seed];
    const double reach = is_float(dtype) ? 3 : kind == kEqual ? 2 : 100;
    Tensor a = c.tensor({dtype, {3, 2, 7}}, -reach, reach);
    Tensor b = c.tensor({dtype, c.pick<Shape>({{7}, {3, 1, 1}, {3, 2, 7}})}, -reach, reach);
    if (dtype == kFloat32 && kind != kPow) a = with_special_values(a), b.data<float>()[1] = NAN;
    expect_on(c, device, {c.sometimes_scattered(a), c.sometimes_scattered(b)},
              binary(cpu(), kind, a, b), [&, kind = kind](Commands& commands, DeviceViews v) {
                opencl::binary(commands, kind, v[0], v[1], v[2]);
              });
  });
}

TEST(OpenClElementwise, IntegersAndBools) {
  using enum UnaryKind;
  const std::vector<std::pair<UnaryKind, DType>> cases{
      {kAbs, kInt8}, {kSign, kUInt16}, {kSign, kInt64}, {kNot, kBool}, {kNot, kInt32}};
  for_each_device_case(std::ssize(cases), [&](Case& c, const Device& device) {
    const auto [kind, dtype] = cases[c.seed];
    const Tensor x = c.tensor({dtype, {41}}, dtype == kInt8 ? -128 : -3, 3);
    expect_on(c, device, {x}, unary(cpu(), kind, x),
              [&, kind = kind](Commands& commands, DeviceViews v) {
                opencl::unary(commands, kind, v[0], v[1]);
              });
  });
}

TEST(OpenClElementwise, CopiesWithAnyStridesAndRank) {
  for_each_device_case(9, [](Case& c, const Device& device) {
    const Tensor x = c.tensor({c.pick({kFloat64, kBFloat16}), some_shape(c, c.seed)});
    expect_on(
        c, device, {c.scattered(x)}, x,
        [](Commands& commands, DeviceViews v) { opencl::copy(commands, v[0], v[1]); }, 0);
  });
}

TEST(OpenClElementwise, CastsSaturateFloatsAndWrapIntegers) {
  const std::vector<std::pair<DType, DType>> cases{
      {kFloat32, kInt8},  {kFloat32, kInt64}, {kFloat32, kFloat16}, {kFloat16, kUInt8},
      {kInt64, kFloat32}, {kInt32, kInt8},    {kFloat32, kBool},    {kBool, kFloat16}};
  for_each_device_case(std::ssize(cases), [&](Case& c, const Device& device) {
    const auto [from, to] = cases[c.seed];
    Tensor x = c.tensor({from, {23}}, from == kBool ? 0 : -400, from == kBool ? 1 : 400);
    if (from == kFloat32) x = with_special_values(x);
    expect_on(
        c, device, {x}, cast(cpu(), x, to),
        [](Commands& commands, DeviceViews v) { opencl::copy(commands, v[0], v[1]); }, 0);
  });
}

TEST(OpenClElementwise, WhereAndRescale) {
  for_each_device_case(2, [](Case& c, const Device& device) {
    const Tensor condition = c.tensor({kBool, {5, 1}}, 0, 1), a = c.tensor(f32({5, 6})),
                 b = c.tensor(f32({6})), d = c.tensor(f32({5, 1}));
    expect_on(
        c, device, {condition, a, b}, where(cpu(), condition, a, b),
        [](Commands& commands, DeviceViews v) { opencl::where(commands, v[0], v[1], v[2], v[3]); },
        0);
    const Tensor scaled = binary(cpu(), BinaryKind::kMul, binary(cpu(), BinaryKind::kSub, a, b), d);
    expect_on(c, device, {a, b, d}, binary(cpu(), BinaryKind::kAdd, scaled, b),
              [](Commands& commands, DeviceViews v) {
                opencl::rescale(commands, v[0], v[1], v[2], v[1], v[3]);
              });
  });
}

TEST(OpenClElementwise, Ranges) {
  const std::vector<Arange> ranges{{cpu(), -1, 1, 0.01, kFloat32},
                                   {cpu(), -3e38, 3e38, 1e37, kFloat32},
                                   {cpu(), 1e-30, 0, -1e-32, kFloat32},
                                   {cpu(), 5, 6, 1e300, kFloat32},
                                   {cpu(), 0, 90, 0.7, kFloat16},
                                   {cpu(), 120, -120, -7, kInt8},
                                   {cpu(), INT64_MAX - 40, INT64_MAX, 3, kInt64}};
  for_each_device_case(std::ssize(ranges), [&](Case& c, const Device& device) {
    const Arange& range = ranges[c.seed];
    expect_on(
        c, device, {}, evaluate(range),
        [&](Commands& commands, DeviceViews v) {
          opencl::count_up(commands, OperatorParts::of(range), v[0]);
        },
        1e-15);
  });
}

TEST(OpenClIndexing, GathersSlicesAndElements) {
  for_each_device_case(8, [](Case& c, const Device& device) {
    const GatherOptions options{c.between(-3, 2),
                                c.seed % 2 == 0 ? Indexing::kSlices : Indexing::kElements};
    const Tensor x = c.tensor(f32({4, 4, 4}));
    const Shape shape =
        options.indexing == Indexing::kSlices ? some_shape(c, c.seed / 2 % 3) : Shape{2, 4, 3};
    const Tensor indices = c.tensor({c.seed < 6 ? kInt64 : kInt32, shape}, -4, 3);
    expect_on(
        c, device, {c.sometimes_scattered(x), indices},
        evaluate(Gather(cpu(), options), x, indices),
        [&](Commands& commands, DeviceViews v) {
          opencl::gather(commands, "", options, v[0], v[1], v[2]);
        },
        0);
  });
}

TEST(OpenClIndexing, Resizes) {
  for_each_device_case(6, [](Case& c, const Device& device) {
    const InterpolateOptions options{
        c.pick({Interpolation::kNearest, Interpolation::kLinear, Interpolation::kCubic}),
        c.pick({CoordinateMode::kHalfPixel, CoordinateMode::kAlignCorners})};
    const Tensor x = c.tensor(f32({1, 5, 6, 7}));
    const Shape shape{1, 5, c.between(2, 12), c.between(2, 12)};
    expect_on(c, device, {c.sometimes_scattered(x)}, interpolate(cpu(), x, shape, options),
              [&](Commands& commands, DeviceViews v) {
                opencl::resize(commands, options, {shape}, v[0], v[1]);
              });
  });
}

}  // namespace
}  // namespace swath::test
