#include "swath/signal.h"

#include <cmath>
#include <numbers>

#include "base/shape_cache.h"
#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/fft/fft.h"
#include "ops/broadcast.h"
#include "ops/copy.h"

namespace swath {
namespace {

using kernels::FftBlock;
using kernels::FftFamily;

constexpr int64_t kLongest = int64_t{1} << 26;

template <class T>
struct Complex {
  T re, im;

  Complex operator*(Complex o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
};

// exp(-2 pi i k / n), exact at every quarter turn.
Complex<double> root(int64_t k, int64_t n) {
  const int64_t quarters = (4 * k + n / 2) / n;
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / static_cast<double>(n);
  Complex<double> w{std::cos(angle), -std::sin(angle)};
  for (int64_t turn = 0; turn < quarters % 4; ++turn) w = {w.im, -w.re};
  return w;
}

Tensor table_of(int64_t count, FunctionRef<Complex<double>(int64_t)> entry) {
  const Tensor table({DType::kFloat64, {count, 2}});
  auto* entries = static_cast<Complex<double>*>(table.data());
  for (int64_t k = 0; k < count; ++k) entries[k] = entry(k);
  return table;
}

// The first `count` of the `n` roots. Most are earlier ones turned or mirrored, which saves sines.
Tensor roots_of(int64_t n, int64_t count) {
  const Tensor table({DType::kFloat64, {count, 2}});
  auto* w = static_cast<Complex<double>*>(table.data());
  for (int64_t k = 0; k < count; ++k) {
    if (2 * k > n) {
      w[k] = {w[n - k].re, -w[n - k].im};
    } else if (n % 4 == 0 && 8 * k > n) {
      const Complex<double> mirror = w[std::abs(n / 4 - k)];
      w[k] = {4 * k > n ? mirror.im : -mirror.im, -mirror.re};
    } else {
      w[k] = root(k, n);
    }
  }
  return table;
}

bool is_smooth(int64_t n) {
  for (const int64_t prime : {2, 3, 5, 7}) {
    while (n % prime == 0) n /= prime;
  }
  return n == 1;
}

struct Problem {
  DType dtype;  // float32 or float64
  int64_t length;
  // A real signal of even length is transformed as a complex one of half the length.
  bool halved;

  bool operator==(const Problem&) const = default;
};

// The tables for one problem. A length with a large prime factor becomes a convolution with a
// chirp (Bluestein), which is done with transforms of a smooth length.
struct Plan {
  Plan(const Context& context, const Problem& problem)
      : points(problem.length / (problem.halved ? 2 : 1)), padded(points) {
    if (!is_smooth(points)) {
      padded = 2 * points - 1;
      while (padded % 16 != 0 || !is_smooth(padded)) ++padded;
    }
    roots = roots_of(padded, padded);
    if (problem.halved) unfolding = roots_of(problem.length, points / 2 + 1);
    if (padded != points) prepare_chirp(context);
    for (Tensor* table : {&roots, &unfolding, &chirp, &chirp_spectrum}) {
      if (table->dtype() == problem.dtype) continue;
      const Tensor narrow({problem.dtype, table->shape()});
      ops::copy(context, *table, narrow);
      *table = narrow;
    }
  }

  void prepare_chirp(const Context& context) {
    chirp = table_of(points, [&](int64_t k) { return root(k * k % (2 * points), 2 * points); });
    const Tensor memory({DType::kFloat64, {4, padded}});
    double* re = memory.data<double>();
    double* im = re + padded;
    std::fill_n(re, 2 * padded, 0.0);
    for (int64_t k = 0; k < points; ++k) {
      re[k] = re[(padded - k) % padded] = chirp.data<double>()[2 * k] / static_cast<double>(padded);
      im[k] = im[(padded - k) % padded] =
          -chirp.data<double>()[2 * k + 1] / static_cast<double>(padded);
    }
    FftBlock block{{re, im}, {im + padded, im + 2 * padded}, padded, 1, roots.data()};
    kernels::select<FftFamily>(context, DType::kFloat64).function()(block);
    chirp_spectrum = table_of(padded, [&](int64_t k) {
      return Complex<double>{static_cast<double*>(block.data.real)[k],
                             static_cast<double*>(block.data.imaginary)[k]};
    });
  }

  int64_t points, padded;
  Tensor roots, unfolding, chirp, chirp_spectrum;
};

// One signal in memory. `part` is the distance to the imaginary part, if there is one.
struct Line {
  Line(const TensorView& view, int axis)
      : count(view.shape()[axis]),
        step(view.strides()[axis]),
        part(view.strides().back()),
        is_complex(view.shape().back() == 2) {}

  int64_t count, step, part;
  bool is_complex;
};

struct Job {
  Problem problem;
  Line from, to;
  bool inverse, mirrored;  // `mirrored`: the input is one side of a real signal's spectrum
  const void* window;      // or null
};

// A batch of signals in working space, from loading to storing.
template <class T>
class Batch {
 public:
  // The extra cache line keeps the four arrays out of each other's cache sets.
  static int64_t array_length(const Plan& plan, int64_t size) {
    return round_up(plan.padded * size, 16) + 16;
  }

  Batch(const Job& job, const Plan& plan, int64_t size, std::byte* scratch)
      : job_(job), plan_(plan) {
    T* memory = reinterpret_cast<T*>(scratch);
    const int64_t length = array_length(plan, size);
    block_ = {{memory, memory + length},
              {memory + 2 * length, memory + 3 * length},
              plan.padded,
              size,
              plan.roots.data()};
    std::fill_n(memory, 2 * length, T{0});
  }

  void load(int64_t lane, const T* x) const {
    const Line from = job_.from;
    const int64_t length = job_.problem.length;
    const int64_t count = std::min(from.count, job_.mirrored ? length / 2 + 1 : length);
    const int64_t size = block_.batch;
    const auto* window = static_cast<const T*>(job_.window);
    const auto sample = [=](int64_t i, int64_t part) {
      return window != nullptr ? x[i * from.step + part] * window[i] : x[i * from.step + part];
    };
    T* re = real() + lane;
    T* im = imaginary() + lane;
    if (job_.problem.halved) {
      for (int64_t i = 0; 2 * i < count; ++i) re[i * size] = sample(2 * i, 0);
      for (int64_t i = 0; 2 * i + 1 < count; ++i) im[i * size] = sample(2 * i + 1, 0);
      return;
    }
    for (int64_t i = 0; i < count; ++i) re[i * size] = sample(i, 0);
    for (int64_t i = 0; i < count && from.is_complex; ++i) im[i * size] = sample(i, from.part);
    for (int64_t i = 1; i < count && 2 * i < length && job_.mirrored; ++i) {
      re[(length - i) * size] = re[i * size];
      im[(length - i) * size] = -im[i * size];
    }
  }

  void transform(FftFamily::Function kernel) {
    if (job_.inverse) exchange_parts();
    if (plan_.padded != plan_.points) {
      multiply(plan_.chirp);
      kernel(block_);
      multiply(plan_.chirp_spectrum);
      exchange_parts();
      kernel(block_);
      exchange_parts();
      multiply(plan_.chirp);
    } else {
      kernel(block_);
    }
    if (job_.inverse) exchange_parts();
  }

  void store(int64_t lane, T* y) const {
    const Line to = job_.to;
    const int64_t size = block_.batch;
    const T* re = real() + lane;
    const T* im = imaginary() + lane;
    if (!job_.problem.halved) {
      const T scale = job_.inverse ? 1 / static_cast<T>(job_.problem.length) : 1;
      for (int64_t k = 0; k < to.count; ++k) y[k * to.step] = re[k * size] * scale;
      for (int64_t k = 0; k < to.count && to.is_complex; ++k)
        y[k * to.step + to.part] = im[k * size] * scale;
      return;
    }
    // The spectra of the even and the odd samples are the symmetric parts of what was computed.
    const int64_t half = plan_.points;
    const auto* unfolding = static_cast<const Complex<T>*>(plan_.unfolding.data());
    const auto put = [=](int64_t k, T real_part, T imaginary_part) {
      y[k * to.step] = real_part;
      y[k * to.step + to.part] = imaginary_part;
    };
    put(0, re[0] + im[0], 0);
    put(half, re[0] - im[0], 0);
    for (int64_t k = 1; 2 * k <= half; ++k) {
      const Complex<T> a{re[k * size] / 2, im[k * size] / 2};
      const Complex<T> b{re[(half - k) * size] / 2, im[(half - k) * size] / 2};
      const Complex<T> even{a.re + b.re, a.im - b.im};
      const Complex<T> odd = Complex<T>{a.im + b.im, b.re - a.re} * unfolding[k];
      put(k, even.re + odd.re, even.im + odd.im);
      put(half - k, even.re - odd.re, odd.im - even.im);
    }
    for (int64_t k = half + 1; k < to.count; ++k) {
      put(k, y[(2 * half - k) * to.step], -y[(2 * half - k) * to.step + to.part]);
    }
  }

 private:
  T* real() const { return static_cast<T*>(block_.data.real); }
  T* imaginary() const { return static_cast<T*>(block_.data.imaginary); }
  void exchange_parts() { std::swap(block_.data.real, block_.data.imaginary); }

  void multiply(const Tensor& table) const {
    const auto* factors = static_cast<const Complex<T>*>(table.data());
    T* re = real();
    T* im = imaginary();
    for (int64_t k = 0, at = 0; k < table.shape()[0]; ++k) {
      for (const int64_t end = at + block_.batch; at < end; ++at) {
        const Complex<T> product = Complex<T>{re[at], im[at]} * factors[k];
        re[at] = product.re;
        im[at] = product.im;
      }
    }
  }

  const Job& job_;
  const Plan& plan_;
  FftBlock block_;
};

// `lines` visits the start of each output and input signal.
template <class T>
void transform_lines(const Context& context, const Job& job, const Plan& plan,
                     const StridedLoop& lines) {
  const auto kernel = kernels::select<FftFamily>(context, job.problem.dtype).function();
  const int64_t count = lines.elements();
  const int64_t size = count >= 8 && plan.padded <= 2048 ? 16 : 1;
  const int64_t bytes = 4 * Batch<T>::array_length(plan, size) * int64_t{sizeof(T)};
  parallel_ranges(context, ceil_div(count, size), 15.0 * static_cast<double>(plan.padded * size),
                  {.scratch_bytes = bytes}, [&](Interval batches, std::byte* scratch) {
                    for (int64_t first = batches.begin * size; first < batches.end * size;
                         first += size) {
                      const int64_t used = std::min(size, count - first);
                      Batch<T> batch(job, plan, size, scratch);
                      for (int64_t i = 0; i < used; ++i)
                        batch.load(i, reinterpret_cast<const T*>(lines.at(0, first + i)[1]));
                      batch.transform(kernel);
                      for (int64_t i = 0; i < used; ++i)
                        batch.store(i, reinterpret_cast<T*>(lines.at(0, first + i)[0]));
                    }
                  });
}

void require_signal(std::string_view op, const TensorInfo& x, bool must_be_real) {
  require(is_float(x.dtype), op, ": x is ", x.dtype, "; it must be a float");
  require_addressable(x.shape);
  require(x.shape.rank() >= 2 && (x.shape.back() == 1 || x.shape.back() == 2), op, ": x is ", x,
          "; it must have two or more axes, the last of length 1 (real) or 2 (complex)");
  require(!must_be_real || x.shape.back() == 1, op, ": x is ", x,
          ", which is complex; onesided needs a real signal");
}

void require_length(std::string_view op, std::string_view argument, int64_t length) {
  require(length >= 1 && length <= kLongest, op, ": ", argument, " is ", length,
          "; it must be from 1 to ", kLongest);
}

struct Geometry {
  int axis;
  int64_t length;
  TensorInfo output;
};

Geometry check_fft(const FftOptions& options, const TensorInfo& x) {
  require_signal("fft", x, options.onesided && !options.inverse);
  const int last = x.shape.rank() - 1;
  const int axis = normalize_axis("fft", options.axis, x.shape.rank());
  require(axis != last, "fft: axis is ", options.axis,
          ", which holds the real and imaginary parts");
  const bool gives_real = options.onesided && options.inverse;
  const int64_t length =
      options.length.value_or(gives_real ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
  require_length("fft", "length", length);
  TensorInfo y = x;
  y.shape[axis] = options.onesided && !options.inverse ? length / 2 + 1 : length;
  y.shape[last] = gives_real ? 1 : 2;
  require_addressable(y.shape);
  return {axis, length, y};
}

Geometry check_stft(int64_t length, int64_t step, const StftOptions& options, const TensorInfo& x) {
  require_signal("stft", x, options.onesided);
  require_length("stft", "frame_length", length);
  require(step >= 1, "stft: frame_step is ", step, "; it must be positive");
  if (const auto& window = options.window) {
    require(is_float(window->dtype()) && window->shape() == Shape{length}, "stft: window is ",
            window->info(), "; it must be ", length, " floats");
  }
  const int axis = x.shape.rank() - 2;
  require(length <= x.shape[axis], "stft: frame_length is ", length, ", but the signal has only ",
          x.shape[axis], " samples");
  TensorInfo y = x;
  y.shape[axis] = (x.shape[axis] - length) / step + 1;
  y.shape[axis + 1] = options.onesided ? length / 2 + 1 : length;
  y.shape.push_back(2);
  require_addressable(y.shape);
  return {axis + 1, length, y};
}

}  // namespace

class detail::FftPlans {
 public:
  // `x` is float32 or float64 and may have any strides.
  void run(const Context& context, const Geometry& geometry, const FftOptions& options,
           const void* window, const TensorView& x, const MutableView& y) const {
    const FloatMode mode(Denormals::kKeep);
    const ops::DenseOutput output(context, y, x.dtype(), memory_order(y));
    const Line from(x, geometry.axis), to(output.view(), geometry.axis);
    const Problem problem{x.dtype(), geometry.length,
                          !from.is_complex && !options.inverse && geometry.length % 2 == 0};
    const auto plan =
        plans_.get(problem, [&] { return std::make_shared<const Plan>(context, problem); });
    const auto starts = [&](const TensorView& view) {
      return selected(selected(view, view.rank() - 1, 0), geometry.axis, 0);
    };
    const TensorView outputs = starts(output.view()), inputs = starts(x);
    const Job job{problem, from, to, options.inverse, options.inverse && options.onesided, window};
    visit_dtype_among<float, double>(x.dtype(), [&]<class T>(T) {
      transform_lines<T>(context, job, *plan, {&outputs, &inputs});
    });
    output.finish();
  }

 private:
  ShapeCache<Problem, Plan> plans_;
};

Fft::Fft(Context context, const FftOptions& options)
    : context_(std::move(context)),
      options_(options),
      plans_(std::make_shared<detail::FftPlans>()) {}

Result<TensorInfo> Fft::validate(const TensorInfo& x) const {
  return attempt([&] { return check_fft(options_, x).output; });
}

void Fft::run(const TensorView& x, const MutableView& y) const {
  const Geometry geometry = check_fft(options_, x.info());
  require_output("fft", y, geometry.output);
  require_apart("fft", x, y);
  if (y.elements() == 0) return;
  const ops::DenseInput input(context_, x, ops::working_type(x.dtype()), memory_order(x));
  plans_->run(context_, geometry, options_, nullptr, input.view(), y);
}

std::string Fft::explain(const TensorInfo& x) const {
  check_fft(options_, x);
  return kernels::explain<FftFamily>(context_, x.dtype);
}

Stft::Stft(Context context, int64_t frame_length, int64_t frame_step, const StftOptions& options)
    : context_(std::move(context)),
      frame_length_(frame_length),
      frame_step_(frame_step),
      options_(options),
      plans_(std::make_shared<detail::FftPlans>()) {}

Result<TensorInfo> Stft::validate(const TensorInfo& x) const {
  return attempt([&] { return check_stft(frame_length_, frame_step_, options_, x).output; });
}

void Stft::run(const TensorView& x, const MutableView& y) const {
  const Geometry geometry = check_stft(frame_length_, frame_step_, options_, x.info());
  require_output("stft", y, geometry.output);
  require_apart("stft", x, y);
  if (y.elements() == 0) return;
  const DType dtype = ops::working_type(x.dtype());
  const ops::DenseInput input(context_, x, dtype);
  const ops::DenseInput window(context_, options_.window.value_or(TensorView()), dtype);
  // The frames are a view whose rows overlap.
  const int axis = geometry.axis - 1;
  const int64_t frames = y.shape()[axis];
  Shape shape = with_axis(x.shape(), axis, frames);
  shape[axis + 1] = frame_length_;
  const Strides& strides = input.view().strides();
  const int64_t frame_stride = frames > 1 ? frame_step_ * strides[axis] : 0;
  plans_->run(context_, geometry, {}, options_.window ? window.view().data() : nullptr,
              reframed(input.view(), shape, with_axis(strides, axis, frame_stride)), y);
}

}  // namespace swath
