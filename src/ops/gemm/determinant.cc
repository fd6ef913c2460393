#include "ops/gemm/determinant.h"

#include <cmath>

#include "base/dtypes.h"
#include "base/run_budget.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// Gaussian elimination with partial pivoting, which overwrites the matrix.
double product_of_pivots(double* matrix, int64_t size, const RunBudget* budget) {
  double result = 1;
  for (int64_t k = 0; k < size; ++k) {
    if (budget != nullptr) budget->require_time_left();
    double* const row = matrix + k * size;
    double* best = row;
    for (double* other = row + size; other < matrix + size * size; other += size) {
      if (std::abs(other[k]) > std::abs(best[k]) || std::isnan(other[k])) best = other;
    }
    if (best != row) {
      std::swap_ranges(row + k, row + size, best + k);
      result = -result;
    }
    result *= row[k];
    if (row[k] == 0) continue;
    for (double* other = row + size; other < matrix + size * size; other += size) {
      const double factor = other[k] / row[k];
      for (int64_t column = k + 1; column < size; ++column) other[column] -= factor * row[column];
    }
  }
  return result;
}

}  // namespace

TensorInfo check_determinant(const TensorInfo& x) {
  const int rank = x.shape.rank();
  require(is_float(x.dtype), "det: x is ", x.dtype, "; it must be a float");
  require(rank >= 2, "det: x is ", x, "; it needs two axes or more");
  require(x.shape[rank - 2] == x.shape.back(), "det: x is ", x, "; its matrices must be square");
  return {x.dtype, without_axis(without_axis(x.shape, rank - 1), rank - 2)};
}

void determinant(const Context& context, const TensorView& x, const MutableView& y) {
  const int64_t size = x.shape().back();
  const ScratchTensor matrices({DType::kFloat64, x.shape()});
  copy(context, x, matrices);
  const DenseOutput output(context, y, DType::kFloat64);
  const RunBudget* budget = RunBudget::timed();
  parallel_ranges(context, y.elements(), 10 + std::pow(size, 3) / 3, [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      output.view().data<double>()[i] =
          product_of_pivots(matrices.data<double>() + i * size * size, size, budget);
    }
  });
  output.finish();
}

}  // namespace swath::ops
