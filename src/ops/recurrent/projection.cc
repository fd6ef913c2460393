#include "ops/recurrent/projection.h"

#include <cstring>

#include "base/views.h"
#include "cpu/costs.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "swath/matmul.h"

namespace swath::ops {

Projection::Projection(const Context& context, const TensorView& weights,
                       const std::optional<TensorView>& bias)
    : context_(context),
      outputs_(weights.shape()[0]),
      inputs_(weights.shape()[1]),
      gemm_(context),
      panels_(gemm_.panels(outputs_)),
      row_cycles_(gemm_.cycles(1, static_cast<double>(inputs_), outputs_)),
      load_cycles_(costs_of(context).rows_to_load_weights * row_cycles_) {
  const TensorView by_input = transposed(weights, {1, 0});
  if (weights.dtype() == DType::kFloat64) {
    weights_ = Tensor::copy_of(by_input);
    if (bias) bias_ = Tensor::copy_of(*bias);
    return;
  }
  weights_ = Tensor({DType::kFloat32, {panels_.padded_columns(), inputs_}});
  for (int64_t panel = 0; panel < panels_.count() && inputs_ > 0; ++panel) {
    gemm_.pack_panel(by_input, panels_, panel,
                     weights_.data<float>() + panels_.first_column(panel) * inputs_);
  }
  if (!bias) return;
  bias_ = Tensor({DType::kFloat32, {panels_.padded_columns()}});
  std::memset(bias_->data(), 0, bias_->info().bytes());
  copy(context, *bias, sliced(*bias_, 0, 0, outputs_));
}

void Projection::run(StridedRows<const float> x, StridedRows<float> y, ProjectionPass pass) const {
  // A part is a block of rows by a panel. Threads take the same parts at each step, so each keeps
  // its own share of the weights in cache.
  constexpr int64_t kRowsPerPart = 192;
  const int64_t blocks = ceil_div(x.count, kRowsPerPart);
  const int64_t parts = blocks * panels_.count();
  const auto multiply = [&](Interval range, std::byte*) {
    const kernels::HookScope hooks(gemm_.hooks());
    for (int64_t i = 0; i < range.size(); ++i) {
      const int64_t part = pass.backwards ? range.end - 1 - i : range.begin + i;
      const int64_t panel = part / blocks;
      const Interval rows = even_part(x.count, blocks, part % blocks);
      const Interval columns = panels_.columns({panel, panel + 1});
      float* sums = y[rows.begin] + columns.begin;
      gemm_.multiply({.a = {.matrix = x[rows.begin],
                            .stride = x.stride,
                            .count = rows.size(),
                            .depth = inputs_},
                      .b = weights_.data<float>() + columns.begin * inputs_,
                      .columns = columns.size(),
                      .c = sums,
                      .c_stride = y.stride,
                      .bias = bias_ ? bias_->data<float>() + columns.begin : nullptr,
                      .addend = pass.accumulates ? sums : nullptr,
                      .addend_stride = y.stride});
    }
  };
  const double cycles = static_cast<double>(x.count) * row_cycles_ + load_cycles_;
  if (task_count(context_, cycles) == 1) return multiply({0, parts}, nullptr);
  parallel_ranges(context_, parts, cycles / static_cast<double>(parts),
                  {.denormals = Denormals::kFlush}, multiply);
}

void Projection::run(StridedRows<const double> x, StridedRows<double> y,
                     ProjectionPass pass) const {
  const TensorView left(x.data, {DType::kFloat64, {x.count, inputs_}}, {x.stride, 1});
  const MutableView sums(y.data, {DType::kFloat64, {y.count, outputs_}}, {y.stride, 1});
  const Gemm product(context_);
  if (pass.accumulates) return product.run(left, weights_, sums, sums);
  bias_ ? product.run(left, weights_, *bias_, sums) : product.run(left, weights_, sums);
}

}  // namespace swath::ops
