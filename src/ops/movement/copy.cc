#include "ops/movement/copy.h"

#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "kernels/copy/copy.h"
#include "ops/elementwise/broadcast.h"

namespace swath::ops {
namespace {

using kernels::CopyFamily;

constexpr double kCopyCyclesPerElement = 0.5;

// A copy as a list of two-dimensional blocks.
class BlockCopy {
 public:
  BlockCopy(const Context& context, const TensorView& from, const MutableView& to)
      : loop_({&to, &from}) {
    const Pattern pattern = enlarge(arrange(from, to));
    kernel_ = kernels::select<CopyFamily>(context, {from.dtype(), to.dtype(), pattern}).function();
  }

  int64_t blocks() const { return loop_.elements() / (rows() * columns()); }
  int64_t rows() const { return loop_.length(1); }
  int64_t columns() const { return loop_.length(0); }

  // Finding a block divides, which is slow beside a small one. Its neighbours are a step away.
  void run_whole(Interval blocks) const {
    const int64_t neighbours = loop_.rank() > 2 ? loop_.length(2) : 1;
    while (blocks.size() > 0) {
      StridedLoop::Pointers origin = loop_.at(2, blocks.begin);
      const int64_t count = std::min(blocks.size(), neighbours - blocks.begin % neighbours);
      for (int64_t i = 0; i < count; ++i) {
        for (int k = 0; k < 2 && i > 0; ++k) origin[k] += loop_.byte_stride(k, 2);
        run_at(origin, {0, rows()}, {0, columns()});
      }
      blocks.begin += count;
    }
  }

  void run(int64_t block, Interval rows, Interval columns) const {
    run_at(loop_.at(2, block), rows, columns);
  }

 private:
  using Pattern = CopyFamily::Pattern;

  void run_at(const StridedLoop::Pointers& origin, Interval rows, Interval columns) const {
    const auto corner = [&](int operand) {
      return origin[operand] + rows.begin * loop_.byte_stride(operand, 1) +
             columns.begin * loop_.byte_stride(operand, 0);
    };
    kernel_({corner(0), corner(1), rows.size(), columns.size(), loop_.byte_stride(0, 1),
             loop_.byte_stride(0, 0), loop_.byte_stride(1, 1), loop_.byte_stride(1, 0)});
  }

  // Finding a tiny block, such as one pixel of a pixel shuffle, costs more than copying it. The
  // rows then run along the nearest long axis.
  Pattern enlarge(Pattern pattern) {
    constexpr int64_t kTinyBlock = 48;
    constexpr int64_t kLongAxis = 16;
    if (rows() * columns() > kTinyBlock || rows() >= kLongAxis) return pattern;
    for (int axis = 2; axis < loop_.rank(); ++axis) {
      if (loop_.length(axis) < kLongAxis) continue;
      for (; axis > 1; --axis) loop_.swap_axes(axis, axis - 1);
      return pattern == Pattern::kRuns ? pattern : Pattern::kScattered;
    }
    return pattern;
  }

  // Makes the rows run along the source's closest axis, where the columns do not.
  Pattern arrange(const TensorView& from, const TensorView& to) {
    const auto adjacent = [&](int axis) {
      return loop_.byte_stride(1, axis) == size_of(from.dtype());
    };
    if (loop_.byte_stride(0, 0) != size_of(to.dtype())) return Pattern::kScattered;
    if (adjacent(0)) return Pattern::kRuns;
    for (int axis = 1; axis < loop_.rank(); ++axis) {
      if (!adjacent(axis)) continue;
      loop_.swap_axes(1, axis);
      return Pattern::kTranspose;
    }
    return Pattern::kScattered;
  }

  StridedLoop loop_;
  CopyFamily::Function kernel_;
};

bool has_copy_kernel(DType from, DType to) {
  return from == to || (fits_float32(from) && fits_float32(to) &&
                        (from == DType::kFloat32 || to == DType::kFloat32));
}

Strides strides_in_order(const Shape& shape, const Dims& order) {
  return order.rank() == 0 ? dense_strides(shape) : dense_strides(shape, order);
}

bool has_form(const TensorView& view, DType dtype, const Dims& order) {
  return view.dtype() == dtype && (order.rank() == 0 ? view : transposed(view, order)).is_dense();
}

// The view itself with canonical strides, or a view of new scratch space.
MutableView in_form(const TensorView& view, DType dtype, const Dims& order,
                    std::optional<Scratch>& scratch) {
  const TensorInfo info{dtype, view.shape()};
  void* data = has_form(view, dtype, order) ? const_cast<void*>(view.data())
                                            : scratch.emplace(info.bytes()).data();
  return {data, info, strides_in_order(info.shape, order)};
}

}  // namespace

void copy_here(const Context& context, const TensorView& from, const MutableView& to) {
  if (to.elements() == 0) return;
  const BlockCopy plan(context, from, to);
  plan.run_whole({0, plan.blocks()});
}

void copy(const Context& context, const TensorView& from, const MutableView& to) {
  if (to.elements() == 0) return;
  if (!has_copy_kernel(from.dtype(), to.dtype())) {
    return map_wide(context, wide_type(from.dtype()), 0, {&from}, to, [](WideChunk&) {});
  }
  const BlockCopy plan(context, from, to);
  const double cycles = static_cast<double>(to.elements()) * kCopyCyclesPerElement;
  const int64_t cuts = ceil_div(task_count(context, cycles), plan.blocks());
  const int64_t pieces = plan.blocks() * cuts;
  parallel_ranges(context, pieces, cycles / static_cast<double>(pieces), [&](Interval range) {
    if (cuts == 1) return plan.run_whole(range);
    for (int64_t piece = range.begin; piece < range.end; ++piece) {
      Interval rows{0, plan.rows()};
      Interval columns{0, plan.columns()};
      Interval& longer = rows.size() > columns.size() ? rows : columns;
      longer = even_part(longer.size(), cuts, piece % cuts);
      if (longer.size() > 0) plan.run(piece / cuts, rows, columns);
    }
  });
}

ScratchTensor::ScratchTensor(const TensorInfo& info, const Dims& order) : scratch_(info.bytes()) {
  MutableView::operator=({scratch_.data(), info, strides_in_order(info.shape, order)});
}

DenseInput::DenseInput(const Context& context, const TensorView& view, DType dtype,
                       const Dims& order) {
  const MutableView dense = in_form(view, dtype, order, scratch_);
  if (scratch_) copy(context, view, dense);
  view_ = dense;
}

DenseOutput::DenseOutput(const Context& context, const MutableView& view, DType dtype,
                         const Dims& order)
    : context_(context), destination_(view), view_(in_form(view, dtype, order, scratch_)) {}

void DenseOutput::finish() const {
  if (scratch_) copy(context_, view_, destination_);
}

}  // namespace swath::ops
