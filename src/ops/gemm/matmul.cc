// Products whose right operand comes with the call, and so is packed a panel at a time.
#include "swath/matmul.h"

#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/matmul.h"
#include "ops/gemm/split.h"
#include "swath/elementwise.h"

namespace swath {
namespace {

using ops::batch_shape;
using ops::matrix_at;

TensorInfo check_product(std::string_view op, const TensorInfo& a, const TensorInfo& b) {
  require(a.dtype == b.dtype && a.dtype != DType::kBool, op, ": a is ", a, " and b is ", b,
          "; they must have one numeric type");
  require_addressable(a.shape);
  require_addressable(b.shape);
  const int rank_a = a.shape.rank();
  const int rank_b = b.shape.rank();
  require(rank_a > 0 && rank_b > 0 && a.shape.back() == b.shape[std::max(rank_b - 2, 0)], op,
          ": the shapes ", a.shape, " and ", b.shape, " cannot be multiplied");
  Shape shape = broadcast_shapes(op, batch_shape(a.shape), batch_shape(b.shape));
  if (rank_a > 1) shape.push_back(a.shape[rank_a - 2]);
  if (rank_b > 1) shape.push_back(b.shape.back());
  require_addressable(shape);
  return {a.dtype, shape};
}

void multiply_floats(const Context& context, const TensorView& a, const TensorView& b,
                     const MutableView& y) {
  const Shape batch = batch_shape(y.shape());
  const int64_t rows = y.shape()[y.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = y.shape().back();
  const ops::PanelGemm gemm(context);
  const ops::Panels panels = gemm.panels(columns);

  const ops::TaskPlan plan = ops::recent_plan(context, {product(batch), rows, depth, columns}, [&] {
    const CoreCosts costs = costs_of(context);
    // Each part of the rows packs b again, so the parts are as long as the L2 cache allows.
    const int64_t most_rows = std::max<int64_t>(96, context.state().caches.l2 / 8 / (depth + 1));
    const auto vectors = [&](int64_t count) { return static_cast<double>(count / gemm.lanes()); };
    const double row_cycles = gemm.cycles(1, static_cast<double>(depth), columns);
    const double cycles = static_cast<double>(rows) * row_cycles;
    const ops::Split best = ops::choose_split(
        context, {.count = product(batch),
                  .row_steps = ceil_div(rows, gemm.tile_rows()),
                  .column_steps = panels.count(),
                  .least_row_parts = ceil_div(rows, most_rows),
                  .cycles = cycles + costs.rows_to_load_weights * row_cycles,
                  .cycles_per_row_part = costs.pack_a_vector * vectors(depth * columns),
                  .cycles_per_column_part = vectors(rows * depth)});
    return ops::TaskPlan{
        best,
        costs.start_a_product + cycles / static_cast<double>(best.row_parts * best.column_parts)};
  });
  const ops::Split& split = plan.split;
  const int64_t parts = split.row_parts * split.column_parts;
  const ParallelOptions options{checked_mul(depth, panels.width(0) * 4), Denormals::kFlush};
  const auto run_part = [&](int64_t index, float* packed) {
    const TensorView left = matrix_at(a, batch, index / parts);
    const TensorView right = matrix_at(b, batch, index / parts);
    const MutableView result = matrix_at(y, batch, index / parts);
    const Interval part = ops::spread_part(rows, split.row_parts, index % split.row_parts);
    const Interval range =
        ops::spread_part(panels.count(), split.column_parts, index % parts / split.row_parts);
    for (int64_t panel = range.begin; panel < range.end; ++panel) {
      const Interval here = panels.columns({panel, panel + 1});
      gemm.pack_panel(right, panels, panel, packed);
      gemm.multiply({.a = {.matrix = left.data<float>() + part.begin * left.strides()[0],
                           .stride = left.strides()[0],
                           .count = part.size(),
                           .depth = depth},
                     .b = packed,
                     .columns = here.size(),
                     .c = result.data<float>() + part.begin * result.strides()[0] + here.begin,
                     .c_stride = result.strides()[0]});
    }
  };
  parallel_ranges(context, product(batch) * parts, plan.cycles_per_task, options,
                  [&](Interval range, std::byte* scratch) {
                    const kernels::HookScope hooks(gemm.hooks());
                    for (int64_t index = range.begin; index < range.end; ++index) {
                      run_part(index, reinterpret_cast<float*>(scratch));
                    }
                  });
}

// For dense operands of doubles, or of 64-bit integers of either sign.
template <class T>
void multiply_scalars(const Context& context, const TensorView& a, const TensorView& b,
                      const MutableView& y) {
  const Shape batch = batch_shape(y.shape());
  const int64_t rows = y.shape()[y.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = y.shape().back();
  const double cycles = static_cast<double>(depth) * static_cast<double>(columns);
  parallel_ranges(context, y.elements() / columns, cycles, [&](Interval range) {
    for (int64_t row = range.begin; row < range.end; ++row) {
      const T* left = static_cast<const T*>(matrix_at(a, batch, row / rows).data());
      const T* right = static_cast<const T*>(matrix_at(b, batch, row / rows).data());
      T* sums = static_cast<T*>(y.data()) + row * columns;
      std::fill_n(sums, columns, T{0});
      for (int64_t k = 0; k < depth; ++k, right += columns) {
        const T factor = left[row % rows * depth + k];
        for (int64_t j = 0; j < columns; ++j) sums[j] += factor * right[j];
      }
    }
  });
}

// `y` may have another type than the operands.
void multiply(const Context& context, TensorView a, TensorView b, MutableView y) {
  static constexpr float kZero = 0;
  if (y.elements() == 0) return;
  if (a.elements() == 0) return ops::copy(context, TensorView(&kZero, Shape{}), y);
  if (b.rank() == 1) {
    b = unsqueezed(b, 1);
    y = unsqueezed(y, y.rank());
  }
  if (a.rank() == 1) {
    a = unsqueezed(a, 0);
    y = unsqueezed(y, y.rank() - 1);
  }
  if (!ops::fits_float32(a.dtype())) {
    const DType wide = ops::wide_type(a.dtype());
    const ops::DenseInput left(context, a, wide);
    const ops::DenseInput right(context, b, wide);
    const ops::DenseOutput result(context, y, wide);
    (is_float(wide) ? multiply_scalars<double> : multiply_scalars<uint64_t>)(context, left.view(),
                                                                             right.view(),
                                                                             result.view());
    return result.finish();
  }

  const ops::RowsIn left(context, a);
  const ops::RowsOut result(context, y);
  // Matrices that share one b are one tall matrix, for which b is packed once.
  const Shape tall_a{a.elements() / a.shape().back(), a.shape().back()};
  const Shape tall_y{y.elements() / y.shape().back(), y.shape().back()};
  const auto a_strides = strides_for_reshape(left.view(), tall_a);
  const auto y_strides = strides_for_reshape(result.view(), tall_y);
  if (product(batch_shape(b.shape())) == 1 && a_strides && y_strides) {
    multiply_floats(context, reframed(left.view(), tall_a, *a_strides),
                    matrix_at(b, batch_shape(b.shape()), 0),
                    reframed(result.view(), tall_y, *y_strides));
  } else {
    multiply_floats(context, left.view(), b, result.view());
  }
  result.finish();
}

Dims order_of_a(const GemmOptions& options, int rank) {
  Dims order = row_major_order(rank);
  if (options.transpose_a && rank > 1) std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

TensorInfo check_gemm(const GemmOptions& options, TensorInfo a, TensorInfo b, const TensorInfo* c) {
  require(b.shape.rank() == 2, "gemm: b has the shape ", b.shape, "; it needs two axes");
  a.shape = permuted(a.shape, order_of_a(options, a.shape.rank()));
  if (options.transpose_b) std::swap(b.shape[0], b.shape[1]);
  const TensorInfo y = check_product("gemm", a, b);
  if (c != nullptr) {
    require(c->dtype == y.dtype && broadcast_shapes("gemm", c->shape, y.shape) == y.shape,
            "gemm: c is ", *c, "; it must broadcast to ", y);
  }
  return y;
}

void run_gemm(const Context& context, const GemmOptions& options, const TensorView& a,
              const TensorView& b, const TensorView* c, const MutableView& y) {
  require_output("gemm", y, check_gemm(options, a.info(), b.info(), c ? &c->info() : nullptr));
  require_apart("gemm", a, y);
  require_apart("gemm", b, y);
  if (c != nullptr) require_apart_or_same("gemm", *c, y);
  const TensorView left = transposed(a, order_of_a(options, a.rank()));
  const TensorView right = options.transpose_b ? transposed(b, {1, 0}) : b;
  const bool adds = c != nullptr && options.beta != 0;
  if (options.alpha == 1 && !adds) return multiply(context, left, right, y);

  const bool is_plain_sum = options.alpha == 1 && options.beta == 1;
  const DType dtype = ops::fits_float32(y.dtype()) ? DType::kFloat32 : y.dtype();
  const ops::ScratchTensor ab({dtype, y.shape()});
  multiply(context, left, right, ab);
  if (is_plain_sum && dtype == y.dtype()) return Binary(context, BinaryKind::kAdd).run(ab, *c, y);
  ops::map_wide(context, DType::kFloat64, 2, {&ab, adds ? c : &ab}, y, [&](ops::WideChunk& chunk) {
    auto* values = chunk.input<double>(0);
    for (int64_t i = 0; i < chunk.count; ++i) {
      values[i] = options.alpha * values[i] + (adds ? options.beta * chunk.input<double>(1)[i] : 0);
    }
  });
}

}  // namespace

Result<TensorInfo> MatMul::validate(const TensorInfo& a, const TensorInfo& b) const {
  return attempt([&] { return check_product("matmul", a, b); });
}

void MatMul::run(const TensorView& a, const TensorView& b, const MutableView& y) const {
  require_output("matmul", y, check_product("matmul", a.info(), b.info()));
  require_apart("matmul", a, y);
  require_apart("matmul", b, y);
  multiply(context_, a, b, y);
}

std::string MatMul::explain(const TensorInfo& a, const TensorInfo& b) const {
  check_product("matmul", a, b);
  if (!ops::fits_float32(a.dtype)) return text("a scalar loop on ", ops::wide_type(a.dtype), "\n");
  return ops::PanelGemm(context_).explain();
}

Result<TensorInfo> Gemm::validate(const TensorInfo& a, const TensorInfo& b,
                                  const std::optional<TensorInfo>& c) const {
  return attempt([&] { return check_gemm(options_, a, b, c ? &*c : nullptr); });
}

void Gemm::run(const TensorView& a, const TensorView& b, const MutableView& y) const {
  run_gemm(context_, options_, a, b, nullptr, y);
}

void Gemm::run(const TensorView& a, const TensorView& b, const TensorView& c,
               const MutableView& y) const {
  run_gemm(context_, options_, a, b, &c, y);
}

}  // namespace swath
