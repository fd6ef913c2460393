#include "kernels/reduce/reduce.h"

#include "kernels/reduce/reducers.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

template <Reducer kReducer>
void reduce_rows(const ReduceBlock& block) {
  const ReduceBlock b = block;
  const RowWalk walk(b.columns);
  for (int64_t row = 0; row < b.rows; ++row) {
    const float center = b.centers != nullptr ? b.centers[row] : 0;
    b.to[row] = reduce_row<kReducer>(b.from + row * b.row_stride, walk, center) / b.divisor;
  }
}

// Adds `kCount` rows to the totals, whose body is in `to` and whose tail is returned.
template <Reducer kReducer, int kCount>
HWY_INLINE FloatVec add_rows(const ReduceBlock& b, const RowWalk& walk, const float* rows,
                             FloatVec tail) {
  const bool centered =
      (kReducer == Reducer::kSum || kReducer == Reducer::kSumSquare) && b.centers != nullptr;
  for (int64_t i = 0; i < walk.body; i += kLanes) {
    const FloatVec center = centered ? hn::LoadU(kFloats, b.centers + i) : splat(0);
    FloatVec total = hn::LoadU(kFloats, b.to + i);
    SWATH_UNROLL for (int k = 0; k < kCount; ++k) {
      total = accumulated<kReducer>(total, hn::LoadU(kFloats, rows + k * b.row_stride + i), center);
    }
    hn::StoreU(total, kFloats, b.to + i);
  }
  const FloatVec center = centered ? walk.load_tail(b.centers) : splat(0);
  for (int k = 0; k < kCount; ++k) {
    tail = accumulated<kReducer>(tail, walk.load_tail(rows + k * b.row_stride), center);
  }
  return tail;
}

// Reads memory in its own order, which the prefetcher follows, and keeps the totals in the output.
template <Reducer kReducer>
void reduce_columns(const ReduceBlock& block) {
  const ReduceBlock b = block;
  const RowWalk walk(b.columns);
  FloatVec tail = splat(kIdentityOf<kReducer>);
  for (int64_t i = 0; i < walk.body; i += kLanes) hn::StoreU(tail, kFloats, b.to + i);
  int64_t row = 0;
  for (; row + 4 <= b.rows; row += 4) {
    tail = add_rows<kReducer, 4>(b, walk, b.from + row * b.row_stride, tail);
  }
  for (; row < b.rows; ++row)
    tail = add_rows<kReducer, 1>(b, walk, b.from + row * b.row_stride, tail);
  const FloatVec divisor = splat(b.divisor);
  for (int64_t i = 0; i < walk.body && b.divisor != 1; i += kLanes) {
    hn::StoreU(hn::LoadU(kFloats, b.to + i) / divisor, kFloats, b.to + i);
  }
  walk.store_tail(tail / divisor, b.to);
}

template <Reducer kReducer, bool kEachRow>
const char* needs(const ReduceFamily::Problem& problem) {
  if (problem.reducer != kReducer) return "its own function";
  if (problem.each_row == kEachRow) return nullptr;
  return kEachRow ? "the reduced axes innermost in memory" : "a kept axis innermost in memory";
}

template <Reducer kReducer>
constexpr Kernel<ReduceFamily> of_rows(const char* name) {
  return {name, needs<kReducer, true>, reduce_rows<kReducer>};
}

template <Reducer kReducer>
constexpr Kernel<ReduceFamily> of_columns(const char* name) {
  return {name, needs<kReducer, false>, reduce_columns<kReducer>};
}

constexpr Kernel<ReduceFamily> kRows[] = {
    of_rows<Reducer::kSum>("sum_rows"),
    of_columns<Reducer::kSum>("sum_columns"),
    of_rows<Reducer::kSumSquare>("sum_square_rows"),
    of_columns<Reducer::kSumSquare>("sum_square_columns"),
    of_rows<Reducer::kSumAbs>("sum_abs_rows"),
    of_columns<Reducer::kSumAbs>("sum_abs_columns"),
    of_rows<Reducer::kMax>("max_rows"),
    of_columns<Reducer::kMax>("max_columns"),
    of_rows<Reducer::kMin>("min_rows"),
    of_columns<Reducer::kMin>("min_columns"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ReduceFamily, kRows);
