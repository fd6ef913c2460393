#include "ops/elementwise/saturating.h"

#include <limits>

#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

// `T` is the type of the operands, and `Wide` that of the chunk.
template <class T, class Wide>
void saturate_chunk(BinaryKind kind, WideChunk& chunk) {
  for (int64_t i = 0; i < chunk.count; ++i) {
    Wide& a = chunk.input<Wide>(0)[i];
    const Wide b = chunk.input<Wide>(1)[i];
    T result = 0;
    const bool overflows =
        kind == BinaryKind::kSaturatingAdd   ? __builtin_add_overflow(a, b, &result)
        : kind == BinaryKind::kSaturatingSub ? __builtin_sub_overflow(a, b, &result)
                                             : __builtin_mul_overflow(a, b, &result);
    const bool upwards = kind == BinaryKind::kSaturatingAdd   ? b > 0
                         : kind == BinaryKind::kSaturatingSub ? a > b
                                                              : (a > 0) == (b > 0);
    a = !overflows ? result
        : upwards  ? std::numeric_limits<T>::max()
                   : std::numeric_limits<T>::min();
  }
}

void saturate_runs(const Context& context, const kernels::PixelFamily::Problem& problem,
                   const StridedLoop& loop) {
  constexpr double kCyclesPerElement = 0.1;
  const auto kernel = kernels::select<kernels::PixelFamily>(context, problem).function();
  parallel_ranges(context, loop.elements(), kCyclesPerElement, [&](Interval range) {
    loop.for_each_run(range, [&](const StridedLoop::Pointers& at, int64_t length) {
      kernel(at[1], at[2], at[0], length, {});
    });
  });
}

}  // namespace

kernels::PixelFamily::Problem saturating_problem(BinaryKind kind, DType dtype) {
  using kernels::PixelOp;
  return {kind == BinaryKind::kSaturatingAdd   ? PixelOp::kSaturatingAdd
          : kind == BinaryKind::kSaturatingSub ? PixelOp::kSaturatingSub
                                               : PixelOp::kSaturatingMul,
          dtype, dtype};
}

void saturating(const Context& context, BinaryKind kind, const TensorView& a, const TensorView& b,
                const MutableView& y) {
  const DType dtype = y.dtype();
  if (y.elements() == 0) return;
  if (size_of(dtype) > 2) {
    const auto loop =
        visit_dtype_among<int32_t, uint32_t, int64_t, uint64_t>(dtype, []<class T>(T) {
          return &saturate_chunk<T, std::conditional_t<std::is_same_v<T, uint64_t>, T, int64_t>>;
        });
    return map_wide(context, wide_type(dtype), 3, {&a, &b}, y,
                    [&](WideChunk& chunk) { loop(kind, chunk); });
  }
  const auto problem = saturating_problem(kind, dtype);
  const StridedLoop loop{&y, &a, &b};
  // The kernels take runs of adjacent elements, and short ones would be all tail.
  constexpr int64_t kShortestRun = 64;
  bool has_runs = loop.length(0) >= kShortestRun;
  for (int i = 0; i < 3; ++i) has_runs &= loop.byte_stride(i, 0) == size_of(dtype);
  if (has_runs) return saturate_runs(context, problem, loop);

  const DenseInput left(context, broadcast_to(a, y.shape()));
  const DenseInput right(context, broadcast_to(b, y.shape()));
  const DenseOutput result(context, y);
  saturate_runs(context, problem, {&result.view(), &left.view(), &right.view()});
  result.finish();
}

}  // namespace swath::ops
