// The released templates, operators, conversions, default arguments and ways of writing braces.
#include <array>
#include <concepts>

#include "released/pins.h"

namespace swath::released {
namespace {

using std::derived_from, std::is_convertible_v, std::is_same_v;

template <class... Types>
constexpr bool kCopyAndCompare = (std::regular<Types> && ...);
template <class... Types>
constexpr bool kCopy = (std::copyable<Types> && ...);
template <class... Types>
constexpr bool kWindowFilters = (derived_from<Types, WindowFilter> && ...);
template <class To, class... From>
constexpr bool kMadeFrom = (is_convertible_v<From, To> && ...);

static_assert(kMaxRank == 8 && size_of(DType::kInt16) == 2);
static_assert(dtype_of<Float16>() == DType::kFloat16 && dtype_of<uint32_t>() == DType::kUInt32);
static_assert(is_same_v<Shape, Dims> && is_same_v<Strides, Dims>);
static_assert(is_same_v<Matrix2x3, std::array<double, 6>>);
static_assert(is_same_v<Matrix3x3, std::array<double, 9>>);
static_assert(is_same_v<FrameInfo, Planes<TensorInfo>> && derived_from<Frame, Planes<TensorView>>);
static_assert(is_same_v<Model::Inputs, NamedViews<TensorView>>);
static_assert(derived_from<Model::Inputs, std::span<const Named<TensorView>>>);
static_assert(is_same_v<Model::Outputs, std::map<std::string, Tensor>>);
static_assert(is_same_v<GraphBuilder::Attributes, std::map<std::string, Attribute>>);
static_assert(derived_from<Tensor, MutableView> && derived_from<MutableView, TensorView>);
static_assert(derived_from<Error, std::runtime_error> && std::movable<GraphBuilder>);
static_assert(kWindowFilters<Filter2D, SeparableFilter, BoxFilter, GaussianBlur, Sobel, Scharr,
                             Erode, Dilate, MedianFilter>);
static_assert(kCopyAndCompare<Dims, TensorInfo, Size, Rect, Quantization, InterpolateTarget,
                              InterpolateTarget::Axis>);
static_assert(kCopy<Context, Tensor, Model, Model::Inputs, Preprocess, Remap, Conv, Frame>);
static_assert(kMadeFrom<float, Float16, BFloat16> && kMadeFrom<Activation, ActivationKind>);
static_assert(kMadeFrom<PerAxis, int, Dims> && kMadeFrom<Padding, int, PaddingMode>);
static_assert(kMadeFrom<PerChannel, double, std::vector<double>> && kMadeFrom<Frame, Tensor>);
static_assert(kMadeFrom<Arange::Number, int, uint64_t, float, double, Arange::Number::Integer>);
static_assert(kMadeFrom<Attribute, long, long long> && kMadeFrom<PerAxis, long, long long, size_t>);
static_assert(kMadeFrom<Attribute, int, int64_t, double, const char*, std::string,
                        std::vector<int64_t>, std::vector<float>, Tensor>);

TEST(Released, MembersOfClassesWithConstructors) {
  EXPECT_EQ(Float16(1).bits, 0x3c00);
  EXPECT_EQ(BFloat16(1).bits, 0x3f80);
  const Activation clip(ActivationKind::kClip, 1, 2);
  EXPECT_TRUE(clip.kind == ActivationKind::kClip && clip.alpha == 1 && clip.beta == 2);
  const Padding pairs{{1, 2}, {3, 4}};
  EXPECT_TRUE(pairs.before.values == Dims({1, 3}) && pairs.after.values[1] == 4);
  EXPECT_EQ(pairs.mode, PaddingMode::kValid);
  EXPECT_TRUE(PerChannel({5, 6})[1] == 6 && PerChannel(7)[2] == 7 && PerChannel().values.empty());
  EXPECT_EQ(std::get<float>(Attribute(0.5).value), 0.5F);
  const Arange::Number three = 3;
  EXPECT_TRUE(three.is_integer && three.integer == 3 && three.real == 3);
  const FrameInfo planes(TensorInfo{}, TensorInfo{DType::kUInt8, {2}});
  EXPECT_TRUE(planes.count == 2 && planes.planes[1].shape[0] == 2);
  must_link([] {
    gives<TensorView>(a<Affine>().scale);
    gives<TensorView>(a<Affine>().bias);
    gives<Tensor>(a<WindowFilter>()(a<TensorView>()));
    gives<int64_t>(writable<Dims>()[0] = 1);
  });
}

TEST(Released, ResultsAndErrors) {
  const Result<int> good = 4;
  const Result<int> bad = Error("why");
  EXPECT_TRUE(good && good.ok() && good.value() == 4 && good.reason().empty());
  EXPECT_TRUE(!bad && bad.reason() == "why");
  EXPECT_THROW(bad.value(), Error);
}

TEST(Released, AScheduler) {
  struct InTurn : Scheduler {
    int threads() const override { return 3; }
    void run(int count, Task task, void* argument) override {
      for (int i = 0; i < count; ++i) task(argument, i);
    }
  };
  EXPECT_EQ(Context({.scheduler = std::make_shared<InTurn>()}).threads(), 3);
}

bool equal(const TensorView& x, const TensorView& y) {
  const auto* const bytes = static_cast<const char*>(x.data());
  return x.info() == y.info() &&
         std::equal(bytes, bytes + x.info().bytes(), static_cast<const char*>(y.data()));
}

// The other default arguments are all `{}`.
TEST(Released, DefaultArguments) {
  const Context context({.threads = 1});
  const Tensor image = Tensor::of<float>({2, 3}, {1, 2, 4, 8, 16, 32});
  EXPECT_EQ(Activation().kind, ActivationKind::kIdentity);
  EXPECT_TRUE(same(Padding(), Padding(0)));
  TensorView view = image;
  view.reframe({2}, {1});
  EXPECT_EQ(view.data<float>()[0], 1);

  const Tensor length = magnitude(context, image, image, GradientNorm::kL2);
  EXPECT_TRUE(equal(magnitude(context, image, image), length));
  EXPECT_TRUE(equal(evaluate(Magnitude(context), image, image), length));

  const Tensor slope = sobel(context, image, {.dx = 1}, 3);
  EXPECT_TRUE(equal(sobel(context, image, {.dx = 1}), slope));
  EXPECT_TRUE(equal(Sobel(context, {.dx = 1})(image), slope));

  const TensorView theta(image.data<float>(), {1, 2, 3});
  const Tensor grid = affine_grid(context, theta, {2, 2}, false);
  EXPECT_TRUE(equal(affine_grid(context, theta, {2, 2}), grid));
  EXPECT_TRUE(equal(evaluate(AffineGrid(context, {2, 2}), theta), grid));

  const Tensor tiny = Tensor::of<float>({2}, {0, 1e-9F});
  const Tensor normal = mean_variance_norm(context, tiny, {0}, 1e-9F);
  EXPECT_TRUE(equal(mean_variance_norm(context, tiny, {0}), normal));
  EXPECT_TRUE(equal(evaluate(MeanVarianceNorm(context, {0}), tiny), normal));

  const TensorView channels(image.data<float>(), {1, 6, 1, 1});
  const Tensor shuffled = channel_shuffle(context, channels, 2, Layout::kNCHW);
  EXPECT_TRUE(equal(channel_shuffle(context, channels, 2), shuffled));
  EXPECT_TRUE(equal(evaluate(ChannelShuffle(context, 2), channels), shuffled));

  EXPECT_EQ(quantize(context, image, Quantization()).dtype(), DType::kUInt8);
}

// A new overload must leave each of these with one meaning.
TEST(Released, Braces) {
  must_link([] {
    auto* const pixels = a<uint8_t*>();
    const Tensor& t = a<Tensor>();
    const TensorView& view = a<TensorView>();
    const TensorInfo& info = a<TensorInfo>();
    gives<TensorView>(TensorView(pixels, {DType::kUInt8, {6}}, {1}));
    gives<MutableView>(MutableView(pixels, {.dtype = DType::kUInt8, .shape = {6}}, {1}));
    gives<TensorView>(TensorView(a<void*>(), {}, {}));

    const Preprocess& prepare = a<Preprocess>();
    prepare.run(t, t);
    prepare.run({t}, t);
    prepare.run({{view}}, t);
    prepare.run({t, t, t}, t);
    prepare.run({{pixels, {2, 2, 3}}}, t);
    prepare.run(Frame({pixels, {2, 2, 3}}), t);
    prepare.run({{pixels, {2, 2}}, {pixels, {1, 2}}}, {pixels, info}, Rect{0, 0, 1, 1});
    gives<Result<TensorInfo>>(prepare.validate({info}));
    gives<Result<TensorInfo>>(prepare.validate({info, info}));
    gives<Result<TensorInfo>>(prepare.validate({{DType::kUInt8, {2, 2, 3}}}));
    a<ConvertColor>().run({{pixels, {2, 2, 3}}}, t);
    preprocess(a<Context>(), {{pixels, {2, 2, 3}}}, {1, 1});

    const Model& model = a<Model>();
    gives<Model::Outputs>(model.run({}));
    gives<Model::Outputs>(model.run({{"x", t}}, {"a"}));
    gives<Model::Outputs>(model.run({{.name = "x", .view = t}}, {"a", "b"}, {}));
    gives<Model::Outputs>(model.run(a<std::vector<Named<TensorView>>>()));
    model.run({{"x", {pixels, {1}}}}, {{"y", {pixels, {1}}}});
    model.run({{"x", t}}, {{"y", t}, {"z", t}}, {.cancelled = [] { return true; }});
    for (const auto& [name, input] : a<Model::Inputs>()) model.profile({{name, input}});

    Model::load(a<Context>(), "net.onnx", {});
    Model::load(a<Context>(), {"net.onnx.old", 8});
    Model::load(a<Context>(), {a<std::byte*>(), 8});
    Model::load(a<Context>(), a<std::vector<std::byte>>());
  });
}

}  // namespace
}  // namespace swath::released
