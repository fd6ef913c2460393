#include "kernels/pool/pool.h"

#include <algorithm>

#include "kernels/lane_arithmetic.h"
#include "kernels/pool/reducers.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using namespace pool;

// A group takes the next vectors of the run whatever rows they are in, so short rows waste
// nothing. A row's last vector steps back to end with it, and the last group repeats earlier work.
template <class Reducer>
void reduce_run(const PoolArithmetic& arithmetic, const PoolRun& given) {
  using T = typename Reducer::Element;
  const PoolRun run = given;  // stores of bytes could alias `given`
  const Reducer reducer(arithmetic);
  for (Place next{0, 0}; next.row < run.rows;) {
    Place places[kGroup];
    const T* windows[kGroup];
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      places[i] = {std::min(next.row, run.rows - 1),
                   std::min(next.column, run.length - Reducer::kWidth)};
      windows[i] =
          reinterpret_cast<const T*>(run.from) + places[i].row * run.from_step + places[i].column;
      next.column += Reducer::kWidth;
      if (next.column >= run.length) next = {next.row + 1, 0};
    }
    typename Reducer::State states[kGroup] = {reducer.first(run, windows[0], places[0].column),
                                              reducer.first(run, windows[1], places[1].column),
                                              reducer.first(run, windows[2], places[2].column),
                                              reducer.first(run, windows[3], places[3].column)};
    for (const PoolTap& tap : run.taps.subspan(1)) {
      SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
        reducer.add(states[i], windows[i] + tap.offset, tap.code);
      }
    }
    if constexpr (requires { reducer.may_have_nan(states); }) {
      if (HWY_UNLIKELY(reducer.may_have_nan(states))) {
        SWATH_UNROLL for (int i = 0; i < kGroup; ++i) reducer.take_nan(run, states[i], windows[i]);
      }
    }
    reducer.store(run, states, places);
  }
}

template <class Reducer>
void reduce_spans(const PoolArithmetic& arithmetic, const PoolSpans& spans) {
  using T = typename Reducer::Element;
  constexpr bool kIsMax = is_maximum(Reducer::kReduction);
  const Reducer reducer(arithmetic);
  const int64_t length = spans.length;
  const FloatVec nothing = splat(kIsMax ? -__builtin_inff() : 0);
  // The last vector steps back over elements that the others have had.
  const auto repeated = hn::FirstN(kFloats, kLanes - 1 - (length - 1) % kLanes);
  for (int64_t row = 0; row < spans.rows; ++row) {
    const T* from = reinterpret_cast<const T*>(spans.from) + row * spans.from_step;
    FloatVec parts[kGroup] = {nothing, nothing, nothing, nothing};
    reducer.add(parts[0], from + length - kLanes, 0);
    parts[0] = hn::IfThenElse(repeated, nothing, parts[0]);
    int64_t i = 0;
    for (; i + kGroup * kLanes < length; i += kGroup * kLanes) {
      SWATH_UNROLL for (int j = 0; j < kGroup; ++j) reducer.add(parts[j], from + i + j * kLanes, 0);
    }
    for (; i + kLanes < length; i += kLanes) reducer.add(parts[1], from + i, 0);
    if constexpr (kIsMax) {
      const FloatVec best = larger(larger(parts[0], parts[1]), larger(parts[2], parts[3]));
      spans.to[row] = hn::AllFalse(kFloats, hn::IsNaN(best))
                          ? hn::GetLane(hn::MaxOfLanes(kFloats, best))
                          : __builtin_nanf("");
    } else {
      const FloatVec sum = (parts[0] + parts[1]) + (parts[2] + parts[3]);
      spans.to[row] = hn::GetLane(hn::SumOfLanes(kFloats, sum));
    }
  }
}

// `Bits` is an unsigned type of the element's size.
template <class Bits, class D = hn::ScalableTag<Bits>>
void gather(const PoolGather& given) {
  constexpr D d;
  constexpr int kCount = kLanesOf<D>;
  const PoolGather g = given;
  if constexpr (kCount * sizeof(Bits) > 16) {
    if (g.length <= kCount) return gather<Bits, hn::Half<D>>(g);
  }
  const int64_t last = g.length - kCount;
  for (int64_t row = 0; row < g.rows; ++row) {
    const Bits* from = reinterpret_cast<const Bits*>(g.from) + row * g.from_step;
    Bits* to = reinterpret_cast<Bits*>(g.to) + row * g.to_step;
    if (g.stride == 1 && last >= 0) {
      for (int64_t i = 0; i < last; i += kCount) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
      hn::StoreU(hn::LoadU(d, from + last), d, to + last);
    } else if (g.stride == 2 && last > 0) {
      for (int64_t i = 0; i < last; i += kCount) {
        const Bits* pairs = from + 2 * i;
        hn::StoreU(hn::ConcatEven(d, hn::LoadU(d, pairs + kCount), hn::LoadU(d, pairs)), d, to + i);
      }
      // The element after the last one may not exist, so these pairs start one earlier.
      const Bits* pairs = from + 2 * last - 1;
      hn::StoreU(hn::ConcatOdd(d, hn::LoadU(d, pairs + kCount), hn::LoadU(d, pairs)), d, to + last);
    } else {
      for (int64_t i = 0; i < g.length; ++i) std::memcpy(to + i, from + i * g.stride, sizeof(Bits));
    }
  }
}

template <class T>
constexpr auto kGather = gather<hwy::UnsignedFromSize<sizeof(T)>>;

template <class Reducer>
const char* needs(const PoolFamily::Problem& problem) {
  const DType dtype = problem.dtype == DType::kInt8 ? DType::kUInt8 : problem.dtype;
  if (dtype != dtype_of<typename Reducer::Element>()) return "its element type";
  if (problem.reduction != Reducer::kReduction) return "its reduction";
#if HWY_TARGET == HWY_AVX3
  if (is_built(Isa::kAvx2) && problem.length < kLanes) return "16 windows side by side";
#endif
  return problem.scalar_because;
}

template <class Reducer>
const char* needs_plain_maxima(const PoolFamily::Problem& problem) {
  if (problem.dtype != dtype_of<typename Reducer::Element>()) return "its element type";
  if (problem.reduction != PoolReduction::kMax) return "its reduction";
  if (!problem.same_encoding) return "the same quantization on both sides";
  if (problem.length < Reducer::kWidth) return "a vector of windows side by side";
  return problem.scalar_because;
}

// Declining the rest lets a narrower tier take what this one found too short.
const char* needs_no_vectors(const PoolFamily::Problem& problem) {
  return problem.scalar_because != nullptr ? nullptr : "a problem that no vector kernel takes";
}

template <class Reducer>
constexpr Kernel<PoolFamily> row(const char* name) {
  PoolFamily::Function function{kLanes, reduce_run<Reducer>, kGather<typename Reducer::Element>};
  if constexpr (Reducer::kReduction != PoolReduction::kArgMax) {
    function.spans = reduce_spans<Reducer>;
  }
  return {name, needs<Reducer>, function};
}

// For a maximum that is written as it was read.
template <class Reducer>
constexpr Kernel<PoolFamily> plain_row(const char* name) {
  return {name,
          needs_plain_maxima<Reducer>,
          {Reducer::kWidth, reduce_run<Reducer>, kGather<typename Reducer::Element>}};
}

constexpr Kernel<PoolFamily> kRows[] = {
    row<Max<float>>("max_f32"),
    row<ArgMax<float>>("argmax_f32"),
    row<PlainSum<float>>("sum_f32"),
    row<SquareSum<float>>("squares_f32"),
    row<Max<Float16>>("max_f16"),
    row<ArgMax<Float16>>("argmax_f16"),
    row<PlainSum<Float16>>("sum_f16"),
    row<SquareSum<Float16>>("squares_f16"),
    plain_row<ByteMax<uint8_t>>("max_u8"),
    plain_row<ByteMax<int8_t>>("max_i8"),
    row<Max<uint8_t>>("max_q8"),
    row<ArgMax<uint8_t>>("argmax_q8"),
    row<PlainSum<uint8_t>>("sum_q8"),
    row<SquareSum<uint8_t>>("squares_q8"),
    {"scalar", needs_no_vectors, {1, pool_scalar}},
};

#if SWATH_ON_NEON64
// Compares float16 as it is, eight to a vector.
struct NativeFloat16Max {
  using Element = Float16;
  using State = FloatVec;
  static constexpr int kWidth = 2 * kLanes;

  explicit HWY_INLINE NativeFloat16Max(const PoolArithmetic& arithmetic)
      : floor(Float16Lanes::all(static_cast<float>(arithmetic.floor))) {}

  static HWY_INLINE State first(const PoolRun&, const Float16* from, int64_t) {
    return FloatVec(vreinterpretq_f32_u16(vld1q_u16(reinterpret_cast<const uint16_t*>(from))));
  }
  static HWY_INLINE void add(State& best, const Float16* from, uint32_t) {
    best = Float16Lanes::at_least(best, first({}, from, 0));
  }
  HWY_INLINE void store(const PoolRun& run, State (&best)[kGroup],
                        const Place (&places)[kGroup]) const {
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      auto* to =
          reinterpret_cast<uint16_t*>(run.to) + places[i].row * run.to_step + places[i].column;
      vst1q_u16(to, vreinterpretq_u16_f32(Float16Lanes::at_least(best[i], floor).raw));
    }
  }

  FloatVec floor;
};

constexpr Kernel<PoolFamily> kHalfRows[] = {plain_row<NativeFloat16Max>("max_f16")};
#endif

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(PoolFamily, kRows);

#if SWATH_ON_NEON64
SWATH_EXPORT_TIER_ROWS(PoolFamily, kNeonFp16, kHalfRows);
#endif
