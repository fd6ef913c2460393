// With VBMI, a table of 256 bytes is four registers.
#include "kernels/quantize/quantize.h"

#if defined(__x86_64__)
#include <immintrin.h>

namespace swath::kernels {
namespace {

[[gnu::target("avx512f,avx512bw,avx512vbmi")]] void look_up(const ByteRows& given,
                                                            const uint8_t* table) {
  const __m512i quarters[4] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                               _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
  const int64_t count = given.count;
  for (ByteRows r = given; r.rows > 0; --r.rows, r.advance()) {
    for (int64_t i = 0; i < count; i += 64) {
      const __mmask64 inside = count - i >= 64 ? ~uint64_t{0} : (uint64_t{1} << (count - i)) - 1;
      const __m512i index = _mm512_maskz_loadu_epi8(inside, r.a + i);
      const __m512i low = _mm512_permutex2var_epi8(quarters[0], index, quarters[1]);
      const __m512i high = _mm512_permutex2var_epi8(quarters[2], index, quarters[3]);
      _mm512_mask_storeu_epi8(r.y + i, inside,
                              _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), low, high));
    }
  }
}

constexpr Kernel<ByteTableFamily> kRows[] = {{"permute", accepts_all, look_up}};

}  // namespace

Rows<ByteTableFamily> rows(ByteTableFamily, Tier<Isa::kAvx512Vbmi>) { return kRows; }

}  // namespace swath::kernels
#endif
