#include "ops/fourier/transform.h"

#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "kernels/fft/fft.h"

namespace swath::ops {
namespace {

using kernels::FftBlock;
using kernels::FftFamily;

// A batch of signals in working space, from loading to storing.
template <class T>
class Batch {
 public:
  // The extra cache line keeps the four arrays out of each other's cache sets.
  static int64_t array_length(const FourierPlan& plan, int64_t size) {
    return round_up(plan.padded * size, 16) + 16;
  }

  Batch(const FourierJob& job, const FourierPlan& plan, int64_t size, std::byte* scratch)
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
    const SignalLine from = job_.from;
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
    const SignalLine to = job_.to;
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

  const FourierJob& job_;
  const FourierPlan& plan_;
  FftBlock block_;
};

template <class T>
void transform_lines(const Context& context, const FourierJob& job, const FourierPlan& plan,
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

}  // namespace

void transform_signals(const Context& context, const FourierJob& job, const FourierPlan& plan,
                       const StridedLoop& lines) {
  visit_dtype_among<float, double>(
      job.problem.dtype, [&]<class T>(T) { transform_lines<T>(context, job, plan, lines); });
}

}  // namespace swath::ops
