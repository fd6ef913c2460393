#include "kernels/roi/roi.h"

#include <limits>

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// Takes `kVectors` vectors of channels at a time, and returns false if there are fewer than that.
template <bool kMax, int kVectors, class D>
HWY_INLINE bool combine_with(D d, const RoiBin& bin) {
  using T = hn::TFromD<D>;
  constexpr int kWidth = kVectors * kLanesOf<D>;
  if (bin.channels < kWidth) return false;
  for (int64_t next = 0; next < bin.channels; next += kWidth) {
    const int64_t first = std::min(next, bin.channels - kWidth);  // the last steps back
    hn::Vec<D> totals[kVectors];
    SWATH_UNROLL for (auto& total : totals) total =
        hn::Set(d, kMax ? -std::numeric_limits<T>::infinity() : 0);
    for (const RoiTap& row : bin.rows) {
      for (const RoiTap& column : bin.columns) {
        const T* pixel = static_cast<const T*>(bin.image) + row.offset + column.offset + first;
        const auto weight = hn::Set(d, static_cast<T>(row.weight * column.weight));
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
          const auto x = hn::LoadU(d, pixel + v * kLanesOf<D>);
          if constexpr (kMax) {
            const auto term = x * weight;
            totals[v] = hn::IfThenElse(hn::Or(term > totals[v], hn::IsNaN(term)), term, totals[v]);
          } else {
            totals[v] = hn::MulAdd(x, weight, totals[v]);
          }
        }
      }
    }
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(totals[v], d, static_cast<T*>(bin.to) + first + v * kLanesOf<D>);
    }
  }
  return true;
}

template <class T, bool kMax>
void combine(const RoiBin& bin) {
  const hn::ScalableTag<T> d;
  if (combine_with<kMax, 8>(d, bin) || combine_with<kMax, 1>(d, bin)) return;
  combine_with<kMax, 1>(hn::FixedTag<T, 1>(), bin);
}

template <class T, bool kMax>
const char* needs(const RoiFamily::Problem& problem) {
  return problem.dtype == dtype_of<T>() && problem.max == kMax ? nullptr
                                                               : "its own type and function";
}

constexpr Kernel<RoiFamily> kRows[] = {
    {"sum_f32", needs<float, false>, combine<float, false>},
    {"max_f32", needs<float, true>, combine<float, true>},
    {"sum_f64", needs<double, false>, combine<double, false>},
    {"max_f64", needs<double, true>, combine<double, true>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(RoiFamily, kRows);
