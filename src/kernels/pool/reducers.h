// What pooling does to one vector of windows. A reducer has
//
//   State first(run, from, column)     the state after the first tap
//   void add(state, from, code)        takes in one more tap
//   void store(run, states, places)    finishes and writes a group of vectors
//
// One whose `add` passes over NaN also has `may_have_nan` and `take_nan`.
#pragma once

#include "kernels/pool/pool.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::pool {

// Vectors that are reduced together. Four chains hide the latency of an add or a compare and
// select, and their values, codes and witnesses fit AVX2's registers.
inline constexpr int kGroup = 4;

// Where a vector of windows starts in a run.
struct Place {
  int64_t row, column;
};

using Ints = hn::RebindToSigned<Floats>;
using Codes = hn::RebindToUnsigned<Floats>;
using NarrowBytes = hn::Rebind<uint8_t, Floats>;

// Flipping the top bit of an int8 adds 128 and gives a uint8, so one kernel serves both.
constexpr int sign_flip(DType dtype) { return dtype == DType::kInt8 ? 0x80 : 0; }

// The larger, or NaN if either is.
HWY_INLINE FloatVec larger(FloatVec best, FloatVec x) {
#if HWY_TARGET == HWY_AVX3
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Max(x, best));
#elif !SWATH_ON_NEON
  return hn::Or(hn::Max(x, best), hn::VecFromMask(kFloats, hn::IsNaN(x)));
#else
  return FloatVec(vmaxq_f32(best.raw, x.raw));
#endif
}

// Moves elements into float32 lanes and results out of them.
template <class T>
class FloatReducer {
 public:
  using Element = T;
  static constexpr int kWidth = kLanes;

  explicit FloatReducer(const PoolArithmetic& a)
      : arithmetic_(a),
        flip_(hn::Set(Ints(), sign_flip(a.from))),
        zero_(hn::Set(Ints(), a.from_zero + sign_flip(a.from))) {}

  HWY_INLINE FloatVec load(const T* from) const {
    if constexpr (std::is_same_v<T, uint8_t>) {
      const auto bytes = hn::PromoteTo(Ints(), hn::LoadU(NarrowBytes(), from));
      return hn::ConvertTo(kFloats, (bytes ^ flip_) - zero_);
    } else {
      return load_floats(kFloats, from);
    }
  }

 protected:
  HWY_INLINE void write(const PoolRun& run, const FloatVec (&values)[kGroup],
                        const Place (&places)[kGroup]) const {
    if (std::is_same_v<T, float> && arithmetic_.to != DType::kFloat32) {
      // Only the last step of a global pool changes the type this way.
      if (arithmetic_.to == DType::kFloat16) return write_as<Float16>(run, values, places);
      return write_as<uint8_t>(run, values, places);
    }
    if (arithmetic_.to == DType::kFloat32) return write_as<float>(run, values, places);
    write_as<T>(run, values, places);
  }

  HWY_INLINE void write_maxima(const PoolRun& run, FloatVec (&values)[kGroup],
                               const Place (&places)[kGroup]) const {
    const FloatVec floor = splat(floor_);
    SWATH_UNROLL for (FloatVec& value : values) value =
        clamp(value, floor, splat(__builtin_inff()));
    write(run, values, places);
  }

  const PoolArithmetic arithmetic_;

 private:
  template <class To>
  HWY_INLINE void write_as(const PoolRun& run, const FloatVec (&values)[kGroup],
                           const Place (&places)[kGroup]) const {
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      To* to = reinterpret_cast<To*>(run.to) + places[i].row * run.to_step + places[i].column;
      if constexpr (std::is_same_v<To, uint8_t>) {
        const int flip = sign_flip(arithmetic_.to);
        const FloatVec level = clamp(values[i] * splat(scale_), splat(-512), splat(512));
        const auto sum = hn::NearestInt(level) + hn::Set(Ints(), arithmetic_.to_zero + flip);
        hn::StoreU(hn::DemoteTo(NarrowBytes(), sum) ^ hn::Set(NarrowBytes(), flip), NarrowBytes(),
                   to);
      } else {
        store_floats(values[i], kFloats, to);
      }
    }
  }

  const hn::Vec<Ints> flip_, zero_;
  const float floor_ = static_cast<float>(arithmetic_.floor);
  const float scale_ = static_cast<float>(arithmetic_.scale);
};

template <class T>
struct Max : FloatReducer<T> {
  using State = FloatVec;
  static constexpr PoolReduction kReduction = PoolReduction::kMax;

  explicit Max(const PoolArithmetic& a) : FloatReducer<T>(a) {}

  HWY_INLINE State first(const PoolRun&, const T* from, int64_t) const { return this->load(from); }
  HWY_INLINE void add(State& best, const T* from, uint32_t) const {
    best = larger(best, this->load(from));
  }
  HWY_INLINE void store(const PoolRun& run, State (&best)[kGroup],
                        const Place (&places)[kGroup]) const {
    this->write_maxima(run, best, places);
  }
};

template <class T>
struct ArgMax : FloatReducer<T> {
  struct State {
    FloatVec best;
    FloatVec code;     // a uint32 in each lane: selecting it as a float needs no change of mask
    FloatVec witness;  // NaN if any tap is
  };
  static constexpr PoolReduction kReduction = PoolReduction::kArgMax;

  explicit ArgMax(const PoolArithmetic& a) : FloatReducer<T>(a) {}

  // Padding holds the lowest value there is, so it never takes the lead from the first real tap.
  HWY_INLINE State first(const PoolRun& run, const T* from, int64_t column) const {
    const auto code = run.first_codes != nullptr ? hn::LoadU(Codes(), run.first_codes + column)
                                                 : hn::Zero(Codes());
    const FloatVec x = this->load(from);
    return {x, hn::BitCast(kFloats, code), x};
  }

  HWY_INLINE void add(State& state, const T* from, uint32_t code) const {
    const FloatVec x = this->load(from);
    state.code = hn::IfThenElse(x > state.best, as_lanes(code), state.code);
#if !SWATH_ON_NEON
    state.best = hn::Max(x, state.best);
    state.witness += x;  // costs less than the compares that it saves
#else
    state.witness = state.best = larger(state.best, x);
#endif
  }

  HWY_INLINE bool may_have_nan(const State (&states)[kGroup]) const {
    if (std::is_same_v<T, uint8_t>) return false;
    const FloatVec sum =
        (states[0].witness + states[1].witness) + (states[2].witness + states[3].witness);
    return !hn::AllTrue(kFloats, sum == sum);
  }

  // Backwards, so that the first NaN is the one that stays.
  HWY_INLINE void take_nan(const PoolRun& run, State& state, const T* window) const {
    for (auto tap = run.taps.rbegin(); tap != run.taps.rend(); ++tap) {
      const FloatVec x = this->load(window + tap->offset);
      state.best = hn::IfThenElse(x == x, state.best, x);
      state.code = hn::IfThenElse(x == x, state.code, as_lanes(tap->code));
    }
  }

  HWY_INLINE void store(const PoolRun& run, State (&states)[kGroup],
                        const Place (&places)[kGroup]) const {
    FloatVec best[kGroup];
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) best[i] = states[i].best;
    this->write_maxima(run, best, places);
    if (this->arithmetic_.wide_indices) return write_indices<uint64_t>(run, states, places);
    write_indices<uint32_t>(run, states, places);
  }

 private:
  static HWY_INLINE FloatVec as_lanes(uint32_t code) {
    return hn::BitCast(kFloats, hn::Set(Codes(), code));
  }

  template <class Index>
  static HWY_INLINE void write_indices(const PoolRun& run, const State (&states)[kGroup],
                                       const Place (&places)[kGroup]) {
    const hn::Repartition<Index, Floats> d;
    constexpr int kCount = kLanesOf<decltype(d)>;
    // The step between lanes fits 32 bits, which every tier can multiply.
    const auto step = static_cast<Index>(run.index_per_column);
    const auto ramp = [&]() HWY_ATTR {
      if constexpr (kCount == kLanes) {
        return hn::Iota(d, 0) * hn::Set(d, step);
      } else {
        return hn::MulEven(hn::BitCast(Codes(), hn::Iota(d, 0)), hn::Set(Codes(), step));
      }
    }();
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      const auto [row, column] = places[i];
      Index* to = reinterpret_cast<Index*>(run.indices) + row * run.indices_step + column;
      const auto origin = ramp + hn::Set(d, run.index + row * run.index_per_row + column * step);
      const auto code = hn::BitCast(Codes(), states[i].code);
      if constexpr (kCount == kLanes) {
        hn::StoreU(origin + code, d, to);
      } else {
        const hn::Half<Codes> half;
        hn::StoreU(origin + hn::PromoteTo(d, hn::LowerHalf(half, code)), d, to);
        hn::StoreU(origin + hn::Set(d, kCount * step) + hn::PromoteTo(d, hn::UpperHalf(half, code)),
                   d, to + kCount);
      }
    }
  }
};

template <class T, bool kSquared>
struct Sum : FloatReducer<T> {
  using State = FloatVec;
  static constexpr PoolReduction kReduction =
      kSquared ? PoolReduction::kSquares : PoolReduction::kSum;

  explicit Sum(const PoolArithmetic& a) : FloatReducer<T>(a) {}

  HWY_INLINE State first(const PoolRun&, const T* from, int64_t) const {
    const FloatVec x = this->load(from);
    return kSquared ? x * x : x;
  }
  // The square of an 8-bit level is exact, so fusing the add changes no byte.
  HWY_INLINE void add(State& sum, const T* from, uint32_t) const {
    const FloatVec x = this->load(from);
    sum = kSquared ? hn::MulAdd(x, x, sum) : sum + x;
  }
  // Dividing keeps a tie between two 8-bit levels exact, which a reciprocal would not.
  HWY_INLINE void store(const PoolRun& run, State (&sums)[kGroup],
                        const Place (&places)[kGroup]) const {
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      FloatVec divisor = splat(static_cast<float>(run.divisor));
      if (run.column_divisors != nullptr) {
        divisor *= hn::LoadU(kFloats, run.column_divisors + places[i].column);
      }
      sums[i] = sums[i] / divisor;
    }
    if (this->arithmetic_.root == 2) {
      SWATH_UNROLL for (FloatVec& sum : sums) sum = hn::Sqrt(sum);
    }
    this->write(run, sums, places);
  }
};

template <class T>
using PlainSum = Sum<T, false>;
template <class T>
using SquareSum = Sum<T, true>;

// The maximum of 8-bit levels that keep their scale, four times as many to a vector.
template <class T>
struct ByteMax {
  using Element = T;
  using Bytes = hn::CappedTag<T, 32>;  // wider would leave out layers of 32 channels
  using State = hn::Vec<Bytes>;
  static constexpr int kWidth = kLanesOf<Bytes>;

  explicit ByteMax(const PoolArithmetic&) {}

  HWY_INLINE State first(const PoolRun&, const T* from, int64_t) const {
    return hn::LoadU(Bytes(), from);
  }
  HWY_INLINE void add(State& best, const T* from, uint32_t) const {
    best = hn::Max(best, hn::LoadU(Bytes(), from));
  }
  HWY_INLINE void store(const PoolRun& run, State (&best)[kGroup],
                        const Place (&places)[kGroup]) const {
    SWATH_UNROLL for (int i = 0; i < kGroup; ++i) {
      T* to = reinterpret_cast<T*>(run.to) + places[i].row * run.to_step + places[i].column;
      hn::StoreU(best[i], Bytes(), to);
    }
  }
};

}  // namespace swath::kernels::SWATH_TIER::pool
HWY_AFTER_NAMESPACE();
