#include "kernels/gemm/sparse.h"

#include "kernels/gemm/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::sparse {
namespace {

using gemm::kWidestPanel;
using gemm::vector_or_zero;

// A lone row skips the most, but takes a load for each multiplication. With 16 registers two rows
// are faster, and neighbouring pixels have most of their zeros in common.
constexpr int kRows = kVectorRegisters == 16 ? 2 : 1;
constexpr int kMostPanels = kVectorRegisters == 16 ? 3 : kLanes == 16 ? 2 : 4;
constexpr int kPanelColumns = kWidestPanel * kLanes;

// A last group that is short repeats the last row.
HWY_INLINE const float* start_of(const GemmRows& a, int64_t tap, int64_t row) {
  row = std::min(row, a.count - 1);
  return a.offset + (a.table != nullptr ? static_cast<const float*>(a.table[tap * a.stride + row])
                                        : static_cast<const float*>(a.matrix) + row * a.stride);
}

HWY_INLINE uint64_t nonzero_lanes(const float* const (&rows)[kRows], int64_t k) {
  FloatVec any = hn::LoadU(kFloats, rows[0] + k);
  SWATH_UNROLL for (int r = 1; r < kRows; ++r) any = hn::Or(any, hn::LoadU(kFloats, rows[r] + k));
  // As integers, so that NaN counts. Shifting drops the sign of -0.
  const hn::RebindToUnsigned<Floats> du;
  const auto magnitudes = hn::ShiftLeft<1>(hn::BitCast(du, any));
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(du, magnitudes == hn::Zero(du), bytes);
  return ~std::bit_cast<uint64_t>(bytes) & ((1U << kLanes) - 1);
}

int64_t find(const GemmRows& given, int piece, uint64_t* masks) {
  const GemmRows a = given;
  const int64_t groups = (a.count + kRows - 1) / kRows, pieces = (a.depth + piece - 1) / piece;
  int64_t count = 0;
  for (int64_t tap = 0; tap < a.taps; ++tap, masks += pieces * groups) {
    for (int64_t group = 0; group < groups; ++group) {
      const float* rows[kRows];
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = start_of(a, tap, group * kRows + r);
      uint64_t* to = masks + group;
      for (int64_t first = 0; first < a.depth; first += piece, to += groups) {
        uint64_t mask = 0;
        for (int64_t k = std::min(first + piece, a.depth) - kLanes; k >= first; k -= kLanes) {
          mask = mask << kLanes | nonzero_lanes(rows, k);
        }
        *to = mask;
        count += static_cast<int64_t>(hwy::PopCount(mask));
      }
    }
  }
  return count;
}

template <int kPanels>
struct Group {
  static constexpr int kVectors = kPanels * kWidestPanel, kColumns = kVectors * kLanes;

  // Each row's sums are `stride` apart.
  HWY_INLINE Group(const float* from, int64_t stride) {
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::LoadU(kFloats, from + r * stride + v * kLanes);
      }
    }
  }

  HWY_INLINE void store(float* to) const {
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        hn::Store(sums[r][v], kFloats, to + r * kColumns + v * kLanes);
      }
    }
  }

  HWY_INLINE void accumulate(const float* const (&rows)[kRows], uint64_t mask, const float* b,
                             int64_t panel_stride) {
    for (; mask != 0; mask &= mask - 1) {
      const size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
      FloatVec factors[kRows];
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) factors[r] = splat(rows[r][k]);
      const float* weights = opaque(b + k * kPanelColumns);
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        if (v > 0 && v % kWidestPanel == 0) weights = opaque(weights + panel_stride);
        const FloatVec row = hn::Load(kFloats, weights + v % kWidestPanel * kLanes);
        if constexpr (kRows == 1) {
          sums[0][v] = hn::MulAdd(factors[0], row, sums[0][v]);  // loads as it multiplies
        } else {
          SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
            FloatLanes::add_product(sums[r][v], factors[r], row);
          }
        }
      }
    }
  }

  // As an integer, -0 is the lowest.
  HWY_INLINE bool has_minus_zero() const {
    const hn::RebindToSigned<Floats> di;
    auto lowest = hn::Zero(di);
    SWATH_UNROLL for (const auto& row : sums) {
      SWATH_UNROLL for (const FloatVec sum : row) lowest = hn::Min(lowest, hn::BitCast(di, sum));
    }
    return !hn::AllFalse(di, lowest == hn::Set(di, INT32_MIN));
  }

  HWY_INLINE void finish(const GemmBlock& block, int64_t first_row, int64_t rows) {
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r == rows) break;
      if (block.scales != nullptr) {
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = FloatLanes::scaled(sums[r][v], vector_or_zero(block.scales, v),
                                          vector_or_zero(block.bias, v));
        }
      }
      if (block.addend != nullptr) {
        const float* addend = lanes_at(block.addend) + (first_row + r) * block.addend_stride;
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] += hn::LoadU(kFloats, addend + v * kLanes);
        }
      }
      float* c = lanes_at(block.c) + (first_row + r) * block.c_stride;
      const FloatVec low = splat(block.low), high = splat(block.high);
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        hn::StoreU(clamp(sums[r][v], low, high), kFloats, c + v * kLanes);
      }
    }
  }

  FloatVec sums[kRows][kVectors];
};

template <int kColumns>
HWY_INLINE void prefetch_rows(const void* matrix, int64_t first_row, int64_t stride) {
  SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
    const uintptr_t row = reinterpret_cast<uintptr_t>(matrix) + (first_row + r) * stride * 4;
    SWATH_UNROLL for (int i = 0; i < kColumns; i += 16) {
      __builtin_prefetch(reinterpret_cast<const void*>(row + 4 * i));  // NOLINT(*-no-int-to-ptr)
    }
  }
}

template <int kPanels = kMostPanels>
void multiply(const SparseBlock& sparse) {
  if constexpr (kPanels > 1) {
    if (sparse.panels < kPanels) return multiply<kPanels - 1>(sparse);
  }
  using Sums = Group<kPanels>;
  static constexpr float kZeros[Sums::kColumns] = {};
  const GemmBlock block = sparse.first;
  const GemmRows& a = block.a;
  // As in the dense kernel, sums start from the bias unless they are scaled.
  const float* start =
      block.scales == nullptr && block.bias != nullptr ? lanes_at(block.bias) : kZeros;
  const int64_t panel_stride = sparse.panel_stride, groups = (a.count + kRows - 1) / kRows;
  const int64_t floats_to_prefetch = (sparse.piece * kPanelColumns / 16 + groups - 1) / groups * 16;
  const uint64_t* masks = sparse.masks;
  const float* b = lanes_at(block.b);
  for (int64_t tap = 0; tap < a.taps; ++tap) {
    for (int64_t k = 0; k < a.depth; k += sparse.piece) {
      const int64_t depth = std::min<int64_t>(sparse.piece, a.depth - k);
      const bool is_first = tap == 0 && k == 0, is_last = tap + 1 == a.taps && k + depth == a.depth;
      auto ahead = reinterpret_cast<uintptr_t>(is_last ? sparse.next : b + depth * kPanelColumns);
      float* held = sparse.sums;
      for (int64_t row = 0; row < a.count; row += kRows, held += kRows * Sums::kColumns) {
        for (int64_t i = 0; i < floats_to_prefetch; i += 16, ahead += 64) {
          SWATH_UNROLL for (int p = 0; p < kPanels; ++p) {
            // NOLINTNEXTLINE(*-no-int-to-ptr)
            __builtin_prefetch(reinterpret_cast<const void*>(ahead + 4 * p * panel_stride), 0, 2);
          }
        }
        const uint64_t mask = *masks++;
        if (mask == 0 && !is_first && !is_last) continue;
        if (is_last) {
          prefetch_rows<Sums::kColumns>(block.c, row + kRows, block.c_stride);
          if (block.addend != nullptr && block.addend != block.c) {
            prefetch_rows<Sums::kColumns>(block.addend, row + kRows, block.addend_stride);
          }
        }
        const float* rows[kRows];
        SWATH_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = start_of(a, tap, row + r) + k;
        Sums sums(is_first ? start : held, is_first ? 0 : Sums::kColumns);
        sums.accumulate(rows, mask, b, panel_stride);
        const int64_t count = std::min<int64_t>(kRows, a.count - row);
        if (!is_last) {
          sums.store(held);
        } else if (HWY_UNLIKELY(sums.has_minus_zero())) {
          sparse.multiply_densely(row, count);
        } else {
          sums.finish(block, row, count);
        }
      }
      b += depth * kPanelColumns;
    }
  }
}

constexpr Kernel<SparseGemmFamily> kTable[] = {
    {"f32", accepts_all, {find, multiply<>, kRows, kMostPanels}}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::sparse
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(SparseGemmFamily, sparse::kTable);
