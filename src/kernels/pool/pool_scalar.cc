#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtypes.h"
#include "kernels/pool/pool.h"

namespace swath::kernels {
namespace {

template <class Visitor>
void visit_pool_type(DType dtype, const Visitor& visit) {
  visit_dtype_among<float, double, Float16, uint8_t, int8_t>(dtype, visit);
}

struct Reduced {
  double value = 0;
  uint32_t code = 0;
};

template <class T>
Reduced reduce(const PoolArithmetic& a, const T* window, std::span<const PoolTap> taps) {
  Reduced result{is_maximum(a.reduction) ? -std::numeric_limits<double>::infinity() : 0};
  for (const PoolTap& tap : taps) {
    const double x = static_cast<double>(window[tap.offset]) - a.from_zero;
    if (a.reduction == PoolReduction::kSum) {
      result.value += x;
    } else if (a.reduction == PoolReduction::kSquares) {
      result.value += x * x;
    } else if (a.reduction == PoolReduction::kPowers) {
      result.value += a.power == 1 ? std::abs(x) : std::pow(std::abs(x), a.power);
    } else if (!(x <= result.value) && !std::isnan(result.value)) {
      result = {x, tap.code};
    }
  }
  return result;
}

template <class T>
T finish(const PoolArithmetic& a, double value, double divisor) {
  if (is_maximum(a.reduction)) {
    value = std::max(value, a.floor);
  } else {
    value /= divisor;
    if (a.root != 1) value = a.root == 2 ? std::sqrt(value) : std::pow(value, 1 / a.root);
  }
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    value =
        std::clamp<double>(std::rint(value * a.scale) + a.to_zero, Limits::min(), Limits::max());
  }
  return static_cast<T>(value);
}

}  // namespace

void pool_scalar(const PoolArithmetic& a, const PoolRun& run) {
  for (int64_t row = 0; row < run.rows; ++row) {
    for (int64_t column = 0; column < run.length; ++column) {
      Reduced result;
      visit_pool_type(a.from, [&]<class T>(T) {
        const T* window = reinterpret_cast<const T*>(run.from) + row * run.from_step + column;
        result = reduce(a, window, run.taps);
      });
      visit_pool_type(a.to, [&]<class T>(T) {
        reinterpret_cast<T*>(run.to)[row * run.to_step + column] =
            finish<T>(a, result.value, run.divisor);
      });
      if (a.reduction != PoolReduction::kArgMax) continue;
      const int64_t at = row * run.indices_step + column;
      const int64_t index =
          run.index + row * run.index_per_row + column * run.index_per_column + result.code;
      if (a.wide_indices) {
        reinterpret_cast<int64_t*>(run.indices)[at] = index;
      } else {
        reinterpret_cast<uint32_t*>(run.indices)[at] = static_cast<uint32_t>(index);
      }
    }
  }
}

}  // namespace swath::kernels
