#include "kernels/range/range.h"

#include <cmath>

#include "base/dtypes.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Doubles = hn::ScalableTag<double>;
using DoubleVec = hn::Vec<Doubles>;
constexpr Doubles kDoubles;

// Cuts to 13 significant bits, the last set if anything was lost. That goes through float32
// unchanged, and rounds to a 16-bit float as the whole value would.
HWY_INLINE DoubleVec rounded_to_odd(DoubleVec x) {
  const hn::RebindToUnsigned<Doubles> du;
  const auto bits = hn::BitCast(du, x);
  const auto lost = hn::Set(du, (uint64_t{1} << 40) - 1);
  return hn::BitCast(kDoubles, hn::AndNot(lost, bits | ((bits & lost) + lost)));
}

template <class T>
void narrow_floats(const Sequence& sequence, Interval elements, void* memory) {
  const DoubleVec start = hn::Set(kDoubles, sequence.start);
  const DoubleVec step = hn::Set(kDoubles, sequence.step);
  const DoubleVec advance = hn::Set(kDoubles, kLanes);
  DoubleVec low = hn::Iota(kDoubles, static_cast<double>(elements.begin));
  DoubleVec high = low + hn::Set(kDoubles, kLanes / 2);
  const auto take = [&](DoubleVec& index) HWY_ATTR {
    const DoubleVec wide = start + index * step;
    index += advance;
    return hn::DemoteTo(hn::Half<Floats>(), sizeof(T) == 2 ? rounded_to_odd(wide) : wide);
  };
  T* to = static_cast<T*>(memory);
  int64_t i = elements.begin;
  for (; i + kLanes <= elements.end; i += kLanes) {
    store_floats(hn::Combine(kFloats, take(high), take(low)), kFloats, to + i);
  }
  store_first_floats(hn::Combine(kFloats, take(high), take(low)), to + i, elements.end - i);
}

// There is no wider type to compute in, so a fused multiply-add keeps each value to one rounding.
void doubles(const Sequence& sequence, Interval elements, void* memory) {
  auto* to = static_cast<double*>(memory);
  int64_t i = elements.begin;
#if HWY_TARGET != HWY_SSE4 && !SWATH_ON_PORTABLE
  constexpr int kCount = kLanesOf<Doubles>;
  const DoubleVec start = hn::Set(kDoubles, sequence.start);
  const DoubleVec step = hn::Set(kDoubles, sequence.step);
  for (auto index = hn::Iota(kDoubles, static_cast<double>(i)); i + kCount <= elements.end;
       i += kCount, index += hn::Set(kDoubles, kCount)) {
    hn::StoreU(hn::MulAdd(index, step, start), kDoubles, to + i);
  }
#endif
  for (; i < elements.end; ++i) {
    to[i] = std::fma(static_cast<double>(i), sequence.step, sequence.start);
  }
}

template <class Bits>
void integers(const Sequence& sequence, Interval elements, void* memory) {
  const hn::ScalableTag<Bits> d;
  constexpr int kCount = kLanesOf<decltype(d)>;
  Bits lanes[kCount];
  for (int lane = 0; lane < kCount; ++lane) {
    lanes[lane] =
        static_cast<Bits>(sequence.start_bits + (elements.begin + lane) * sequence.step_bits);
  }
  auto values = hn::LoadU(d, lanes);
  const auto advance = hn::Set(d, static_cast<Bits>(kCount * sequence.step_bits));
  Bits* to = static_cast<Bits*>(memory);
  int64_t i = elements.begin;
  for (; i + kCount <= elements.end; i += kCount, values += advance) hn::StoreU(values, d, to + i);
  store_first(values, d, to + i, elements.end - i);
}

template <class T>
const char* needs(const DType& dtype) {
  if constexpr (std::is_integral_v<T>) {
    return is_integer(dtype) && size_of(dtype) == sizeof(T) ? nullptr : "integers of its size";
  } else {
    return dtype == dtype_of<T>() ? nullptr : "its element type";
  }
}

constexpr Kernel<RangeFamily> kRows[] = {
    {"f32", needs<float>, narrow_floats<float>},
    {"f16", needs<Float16>, narrow_floats<Float16>},
    {"bf16", needs<BFloat16>, narrow_floats<BFloat16>},
    {"f64", needs<double>, doubles},
    {"integers_8", needs<uint8_t>, integers<uint8_t>},
    {"integers_16", needs<uint16_t>, integers<uint16_t>},
    {"integers_32", needs<uint32_t>, integers<uint32_t>},
    {"integers_64", needs<uint64_t>, integers<uint64_t>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(RangeFamily, kRows);
