#include "ops/fourier/plan.h"

#include <cmath>
#include <numbers>

#include "base/function_ref.h"
#include "kernels/fft/fft.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::FftBlock;
using kernels::FftFamily;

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

}  // namespace

FourierPlan::FourierPlan(const Context& context, const FourierProblem& problem)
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

void FourierPlan::prepare_chirp(const Context& context) {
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

}  // namespace swath::ops
