#include "reference/signal.h"

#include "kernels/fft/fft.h"
#include "reference/math.h"
#include "support/tables.h"
#include "swath/rotary.h"

namespace swath::test {
namespace {

using reference::Array;
using reference::epsilon_of;

DType signal_dtype(Case& c) {
  return c.pick({DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kFloat16});
}

TEST(Fft, MatchesReference) {
  for_each_case(140, rows_of<kernels::FftFamily>(), [](Case& c) {
    const int64_t length = c.seed < 120 ? c.seed / 2 + 1 : c.size(100, 400);
    const FftOptions options{c.between(0, 1), length, c.chance(0.5), c.chance(0.4)};
    const int64_t parts = options.onesided && !options.inverse ? 1 : c.between(1, 2);
    const int64_t lines = c.size(0, length < 100 ? 20 : 2);
    Shape shape{lines, lines, parts};
    shape[static_cast<int>(options.axis)] = c.chance(0.6) ? length : c.between(0, 2 * length);
    const Tensor x = c.sometimes_scattered(c.tensor({signal_dtype(c), shape}));
    c.describe("length ", length, options.inverse ? " inverse" : "",
               options.onesided ? " onesided" : "");
    const Tensor y = c.run_operator([&](const Context& on) { return Fft(on, options); }, x);
    EXPECT_TRUE(matches(y, reference::fft(x, options, epsilon_of(x.dtype()))));
  });
}

TEST(Fft, ALongPrimeLengthComesBack) {
  const Tensor x = Random(1).tensor(f32({10007, 2}));
  const Tensor back = fft(default_context(), fft(default_context(), x), {.inverse = true});
  EXPECT_TRUE(matches(back, {x, Array(x.shape(), 3e-6)}));
}

TEST(Stft, MatchesReference) {
  for_each_case(30, [](Case& c) {
    const int64_t length = c.size(1, 24);
    const int64_t step = c.between(1, 30);
    const bool onesided = c.chance(0.5);
    const Shape shape{c.size(0, 2), length + c.size(0, 150), onesided ? 1 : c.between(1, 2)};
    const Tensor x = c.sometimes_scattered(c.tensor({signal_dtype(c), shape}));
    const Tensor window = c.tensor(f32({length}));
    StftOptions options{.onesided = onesided};
    if (c.chance(0.7)) options.window = window;
    const Tensor y =
        c.run_operator([&](const Context& on) { return Stft(on, length, step, options); }, x);

    const Array samples(x);
    Array frames({shape[0], (shape[1] - length) / step + 1, length, shape[2]});
    reference::for_each_index(frames.shape, [&](const Dims& at) {
      frames[at] = samples[{at[0], at[1] * step + at[2], at[3]}] *
                   (options.window ? window.data<float>()[at[2]] : 1);
    });
    EXPECT_TRUE(
        matches(y, reference::fft(frames, {2, length, false, onesided}, epsilon_of(x.dtype()))));
  });
}

TEST(Fft, WarmRunsAllocateNothing) {
  const Tensor x = Random(1).tensor(f32({3, 22, 1}));
  const Fft whole(default_context());
  const Stft framed(default_context(), 8, 4);
  const Tensor spectrum = evaluate(whole, x), spectra = evaluate(framed, x);
  EXPECT_EQ(count_allocations([&] { whole.run(x, spectrum), framed.run(x, spectra); }), 0);
}

TEST(Fft, Refuses) {
  const Context& context = default_context();
  EXPECT_TRUE(refuses(Fft(context), "1 (real) or 2 (complex)", f32({8, 3})));
  EXPECT_TRUE(refuses(Fft(context), "x is int32", TensorInfo{DType::kInt32, {8, 1}}));
  EXPECT_TRUE(refuses(Fft(context), "length is 0", f32({0, 1})));
  EXPECT_TRUE(refuses(Fft(context, {.axis = -1}), "real and imaginary parts", f32({8, 2})));
  EXPECT_TRUE(refuses(Fft(context, {.length = INT64_MAX}), "it must be from 1 to", f32({8, 2})));
  EXPECT_TRUE(refuses(Fft(context, {.onesided = true}), "needs a real signal", f32({8, 2})));
  EXPECT_TRUE(refuses(Stft(context, 9, 1), "only 8 samples", f32({8, 1})));
  EXPECT_TRUE(refuses(Stft(context, 4, 0), "frame_step is 0", f32({8, 1})));
  EXPECT_TRUE(refuses(Stft(context, 4, 1, {zeros(f32({3}))}), "window is float32[3]", f32({8, 1})));
}

TEST(RotaryEmbedding, MatchesReference) {
  for_each_case(30, [](Case& c) {
    const int64_t pairs = c.size(0, 20);
    const Shape shape{c.size(0, 3), c.size(1, 9), 2 * pairs + c.pick({0, 0, 3})};
    const Tensor x = c.sometimes_scattered(c.tensor({signal_dtype(c), shape}));
    const Tensor cos = c.tensor({x.dtype(), {shape[1], pairs}});
    const Tensor sin = c.tensor(cos.info());
    const bool interleaved = c.chance(0.5);
    const auto make = [&](const Context& on) { return RotaryEmbedding(on, {interleaved}); };
    const Tensor y = c.run_operator(make, x, cos, sin);

    const Array cosines(cos), sines(sin);
    Array wanted(x);
    reference::for_each_index({shape[0], shape[1], pairs}, [&](const Dims& at) {
      double& a = wanted[{at[0], at[1], interleaved ? 2 * at[2] : at[2]}];
      double& b = wanted[{at[0], at[1], interleaved ? 2 * at[2] + 1 : at[2] + pairs}];
      const double cosine = cosines.broadcast_at(at), sine = sines.broadcast_at(at);
      b = std::exchange(a, a * cosine - b * sine) * sine + b * cosine;
    });
    EXPECT_TRUE(matches(y, {wanted, Array(shape, 2 * epsilon_of(x.dtype()))}));
    const RotaryEmbedding op = make(c.context);
    EXPECT_EQ(count_allocations([&] { op.run(x, cos, sin, y); }), 0);
  });
}

TEST(RotaryEmbedding, Refuses) {
  const RotaryEmbedding op(default_context());
  EXPECT_TRUE(refuses(op, "does not fit the pairs", f32({2, 6}), f32({4}), f32({4})));
  EXPECT_TRUE(refuses(op, "does not fit the pairs", f32({1, 6}), f32({2, 3}), f32({2, 3})));
  EXPECT_TRUE(refuses(op, "one type and shape", f32({2, 6}), f32({3}), f32({2})));
}

}  // namespace
}  // namespace swath::test
