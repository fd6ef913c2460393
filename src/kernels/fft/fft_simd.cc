// Stockham's algorithm, which needs no reordering and whose inner loop reads adjacent elements.
#include "kernels/fft/fft.h"

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

template <class T>
struct Root {
  T real, imaginary;
};

// The transform of `kRadix` points in place. `roots[k]` is exp(-2 pi i k / kRadix).
template <int kRadix, class D, class V>
HWY_INLINE void butterfly(D d, V (&re)[kRadix], V (&im)[kRadix], const Root<hn::TFromD<D>>* roots) {
  const auto sum_and_difference = [](V& a, V& b) HWY_ATTR { b = std::exchange(a, a + b) - b; };
  if constexpr (kRadix == 2) {
    sum_and_difference(re[0], re[1]), sum_and_difference(im[0], im[1]);
  } else if constexpr (kRadix == 4) {
    sum_and_difference(re[0], re[2]), sum_and_difference(im[0], im[2]);
    sum_and_difference(re[1], re[3]), sum_and_difference(im[1], im[3]);
    sum_and_difference(re[0], re[1]), sum_and_difference(im[0], im[1]);
    const V r = re[2], i = im[2], turned_r = im[3], turned_i = re[3];
    re[2] = re[1], im[2] = im[1];
    re[1] = r + turned_r, im[1] = i - turned_i;
    re[3] = r - turned_r, im[3] = i + turned_i;
  } else {
    // Points j and -j meet conjugate roots: their sum takes the cosine, their difference the sine.
    constexpr int kHalf = kRadix / 2;
    V out_re[kRadix], out_im[kRadix];
    out_re[0] = re[0], out_im[0] = im[0];
    SWATH_UNROLL for (int j = 1; j <= kHalf; ++j) {
      sum_and_difference(re[j], re[kRadix - j]), sum_and_difference(im[j], im[kRadix - j]);
      out_re[0] += re[j], out_im[0] += im[j];
    }
    SWATH_UNROLL for (int k = 1; k <= kHalf; ++k) {
      V even_re = re[0], even_im = im[0], odd_re = hn::Zero(d), odd_im = hn::Zero(d);
      SWATH_UNROLL for (int j = 1; j <= kHalf; ++j) {
        const V cosine = hn::Set(d, roots[j * k % kRadix].real);
        const V sine = hn::Set(d, roots[j * k % kRadix].imaginary);
        even_re = hn::MulAdd(cosine, re[j], even_re), even_im = hn::MulAdd(cosine, im[j], even_im);
        odd_re = hn::NegMulAdd(sine, im[kRadix - j], odd_re);
        odd_im = hn::MulAdd(sine, re[kRadix - j], odd_im);
      }
      out_re[k] = even_re + odd_re, out_im[k] = even_im + odd_im;
      out_re[kRadix - k] = even_re - odd_re, out_im[kRadix - k] = even_im - odd_im;
    }
    SWATH_UNROLL for (int k = 0; k < kRadix; ++k) re[k] = out_re[k], im[k] = out_im[k];
  }
}

// Splits each of `count` interleaved transforms into `kRadix` shorter ones.
template <int kRadix, class D>
HWY_NOINLINE void pass_with(D d, const FftBlock& block, int64_t count) {
  using T = hn::TFromD<D>;
  const auto* from_re = static_cast<const T*>(block.data.real);
  const auto* from_im = static_cast<const T*>(block.data.imaginary);
  auto* to_re = static_cast<T*>(block.spare.real);
  auto* to_im = static_cast<T*>(block.spare.imaginary);
  const auto* roots = static_cast<const Root<T>*>(block.roots);
  const int64_t shorter = block.length / count / kRadix;
  const int64_t run = count * block.batch;
  Root<T> own_roots[kRadix];
  for (int k = 0; k < kRadix; ++k) own_roots[k] = roots[k * shorter * count];

  for (int64_t p = 0; p < shorter; ++p) {
    Root<T> twiddles[kRadix];
    SWATH_UNROLL for (int k = 1; k < kRadix; ++k) twiddles[k] = roots[p * k * count];
    for (int64_t next = 0; next < run; next += kLanesOf<D>) {
      const int64_t q = std::min(next, run - kLanesOf<D>);  // the last vector steps back
      hn::Vec<D> re[kRadix], im[kRadix];
      SWATH_UNROLL for (int j = 0; j < kRadix; ++j) {
        re[j] = hn::LoadU(d, from_re + (p + j * shorter) * run + q);
        im[j] = hn::LoadU(d, from_im + (p + j * shorter) * run + q);
      }
      butterfly(d, re, im, own_roots);
      SWATH_UNROLL for (int k = 0; k < kRadix; ++k) {
        if (k > 0) {
          const auto c = hn::Set(d, twiddles[k].real), s = hn::Set(d, twiddles[k].imaginary);
          const auto turned = hn::NegMulAdd(im[k], s, re[k] * c);
          im[k] = hn::MulAdd(re[k], s, im[k] * c);
          re[k] = turned;
        }
        hn::StoreU(re[k], d, to_re + (kRadix * p + k) * run + q);
        hn::StoreU(im[k], d, to_im + (kRadix * p + k) * run + q);
      }
    }
  }
}

template <int kRadix, class T>
HWY_INLINE void passes(FftBlock& block, int64_t& count) {
  for (; block.length / count % kRadix == 0; count *= kRadix) {
    // Only the first passes over a lone signal have runs shorter than a vector.
    if (count * block.batch >= kLanesOf<hn::ScalableTag<T>>) {
      pass_with<kRadix>(hn::ScalableTag<T>(), block, count);
    } else {
      pass_with<kRadix>(hn::FixedTag<T, 1>(), block, count);
    }
    std::swap(block.data, block.spare);
  }
}

template <class T>
void transform(FftBlock& block) {
  int64_t count = 1;
  passes<4, T>(block, count);
  passes<2, T>(block, count);
  passes<3, T>(block, count);
  passes<5, T>(block, count);
  passes<7, T>(block, count);
}

const char* needs_float32(const DType& dtype) {
  return dtype != DType::kFloat64 ? nullptr : "float32";
}

constexpr Kernel<FftFamily> kRows[] = {
    {"f32", needs_float32, transform<float>},
    {"f64", accepts_all, transform<double>},
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(FftFamily, kRows);
