// The register tiles of a matrix product, and how a block is cut into them. For `*_simd.cc` files.
#pragma once

#include <bit>

#include "kernels/accepts_only.h"
#include "kernels/gemm/gemm.h"
#include "kernels/lane_arithmetic.h"
#include "kernels/opaque.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {

// The register budget. Beside its sums, a tile holds one row of the panel, and then
//   AVX-512: 6 x 4 sums and one broadcast, 29 of 32     AVX2: 6 x 2 and a broadcast, 15 of 16
//   SSE4:    5 x 2, a broadcast and a product, 14 of 16  NEON: 5 x 4 and five of a, 29 of 32
//   Armv7:   4 x 2 and four of a, 14 of 16               portable: 3 x 2, of scalars at worst
// Narrower panels take more rows, since eight independent sums keep two FMA units busy.
inline constexpr int kWidestPanel = kVectorRegisters / 8;
constexpr int tile_rows(int vectors) {
  if (SWATH_ON_NEON64) return vectors == 4 ? 5 : vectors == 3 ? 6 : 8;
  if (SWATH_ON_NEON32) return 4;
  if (SWATH_ON_PORTABLE) return vectors < kWidestPanel ? 6 : 3;
  return vectors < kWidestPanel ? 8 : HWY_TARGET == HWY_SSE4 ? 5 : 6;
}

inline constexpr int kUnroll = 4;
inline constexpr int64_t kLineBytes = 64;

// Comparing floats would keep the constant in a vector register, which the sums need.
HWY_INLINE bool is_exactly(float value, float constant) {
  return std::bit_cast<uint32_t>(value) == std::bit_cast<uint32_t>(constant);
}

// Vector `v` of the scales or the bias, which may be null.
HWY_INLINE FloatVec vector_or_zero(const void* columns, int v) {
  return columns != nullptr ? hn::LoadU(kFloats, lanes_at(columns) + v * kLanes) : splat(0);
}

// Fetches the next panel while this one is in use.
#if SWATH_ON_NEON
// One pass of a tile's loop reads about eight cache lines, and fetches one. The next tile fetches
// the line after that, and so the tiles cover the next panel between them.
struct Prefetcher {
  HWY_INLINE void fetch(const void* b) const {
#if SWATH_ON_NEON64
    asm volatile("prfm pldl2keep, [%0, %1]" : : "r"(b), "r"(distance));
#else
    asm volatile("pld [%0, %1]" : : "r"(b), "r"(static_cast<intptr_t>(distance)));
#endif
  }
  HWY_INLINE void next_tile() { distance += kLineBytes; }

  int64_t distance;
};
#else
struct Prefetcher {
  HWY_INLINE void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-no-int-to-ptr)
    address += step;
  }
  HWY_INLINE void next_tile() {}

  // An integer, since it runs past the end of the last panel.
  uintptr_t address;
  uintptr_t step;
};
#endif

// How many prefetches go with kUnroll steps: enough for two tiles to fetch a whole panel.
constexpr int prefetches(int vectors) { return std::max(1, vectors * kLanes * kUnroll / 32); }

// `Lanes` is as in lane_arithmetic.h. A step takes one lane of each row of a, and a row of the
// panel for each number in it.
template <class Lanes, int kRows, int kVectors>
struct Tile {
  using Operand = typename Lanes::Operand;
  using Sum = typename Lanes::Sum;
  static constexpr int kPrefetches = prefetches(kVectors * Lanes::kPerLane);
  // The columns in a vector of sums, and the depth of a step.
  static constexpr int kColumns = kLanes * Lanes::kPerLane;
  static constexpr int kStep = sizeof(float) / sizeof(Operand);
  static constexpr int kVectorWeights = kLanes * kStep;
  static constexpr int kStepWeights = kStep * kVectors * kColumns;

  HWY_INLINE explicit Tile(const void* bias) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      const FloatVec first = vector_or_zero(bias, v);
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = first;
    }
  }

#if SWATH_ON_NEON
  // NEON multiplies by one number of a register, so one load of a serves four steps. The vectors of
  // b that those take are adjacent, and AArch64 loads them four at a time.
  template <int kCount, int kIndex = 0>
  HWY_INLINE void add_multiples(const FloatVec (&factors)[kRows], const Operand*& b,
                                float32x4x4_t four = {}) {
    constexpr int kNumber = kIndex / kVectors, kColumn = kIndex % kVectors;
    if constexpr (SWATH_ON_NEON32 || kIndex >= kCount / 4 * 4) {
      four.val[kIndex % 4] = vld1q_f32(lanes_at(b));
      b = SWATH_ON_NEON32 ? opaque(b + kVectorWeights) : b + kVectorWeights;
    } else if constexpr (kIndex % 4 == 0) {
#if SWATH_ON_NEON64
      four = vld1q_f32_x4(lanes_at(b));
      b = opaque(b + 4 * kVectorWeights);
#endif
    }
    const FloatVec row(four.val[kIndex % 4]);
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      Lanes::template add_multiple<kNumber>(sums[r][kColumn], factors[r], row);
    }
    // Where that takes two instructions, an in-order core wants them well apart.
    if constexpr (requires { &Lanes::template add_upper_multiple<kNumber>; }) {
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        Lanes::template add_upper_multiple<kNumber>(sums[r][kColumn], factors[r], row);
      }
    }
    if constexpr (kIndex + 1 < kCount) add_multiples<kCount, kIndex + 1>(factors, b, four);
  }

  // Every load moves its own pointer on, and the prefetch is at a fixed distance from b.
  HWY_INLINE void add_run(const Operand* (&a)[kRows], int64_t offset, int64_t depth,
                          const Operand*& b, const Prefetcher& prefetcher) {
    constexpr int kStepVectors = kVectors * Lanes::kPerLane;
    FloatVec factors[kRows];
    SWATH_UNROLL for (const Operand*& row : a) row += offset;
    const Operand* const end = b + depth * (kStepWeights / kStep);
    // Float32 has the fewest products in a turn, so it takes two at once to hide the loop's cost.
    constexpr int kTurns = kStep == 1 ? 2 : 1;
    const Operand* const whole =
        end - (depth & (kTurns * kUnroll * kStep - 1)) * (kStepWeights / kStep);
    // Not a loop of `kTurns`: GCC would drop a loop of one, and unroll the outer one in its place.
    const auto turn = [&]() SWATH_INLINE_LAMBDA {
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        factors[r] = hn::LoadU(kFloats, lanes_at(a[r]));
        a[r] = opaque(a[r] + kUnroll * kStep);
      }
      add_multiples<kUnroll * kStepVectors>(factors, b);
    };
    while (b != whole) {
      prefetcher.fetch(b);
      turn();
      if constexpr (kTurns == 2) turn();
    }
    while (b < end) {
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        factors[r] = FloatVec(vld1q_dup_f32(lanes_at(a[r])));
        a[r] = opaque(a[r] + kStep);
      }
      add_multiples<kStepVectors>(factors, b);
    }
  }
#else
  HWY_INLINE void step(const Operand* const (&a)[kRows], int64_t k, const Operand* b) {
    FloatVec row[kVectors];
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      row[v] = hn::Load(kFloats, lanes_at(b + v * kVectorWeights));
    }
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      const FloatVec factor = splat_lane(a[r] + k);
      if constexpr (kVectors == 1 && std::is_same_v<Operand, float>) {
        sums[r][0] = hn::MulAdd(factor, row[0], sums[r][0]);  // AVX-512 broadcasts as it multiplies
      } else {
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v)
            Lanes::add_product(sums[r][v], factor, row[v]);
      }
    }
  }

  HWY_INLINE void add_run(const Operand* const (&a)[kRows], int64_t offset, int64_t depth,
                          const Operand*& b, Prefetcher& prefetcher) {
    int64_t k = opaque(offset);
    const int64_t end = k + depth;
    constexpr int kStride = kUnroll * kStep;
    for (; k + kStride <= end; k = opaque(k + kStride), b += kUnroll * kStepWeights) {
      SWATH_UNROLL for (int i = 0; i < kPrefetches; ++i) prefetcher.advance();
      SWATH_UNROLL for (int i = 0; i < kUnroll; ++i) step(a, k + i * kStep, b + i * kStepWeights);
    }
    for (; k < end; k = opaque(k + kStep), b += kStepWeights) step(a, k, b);
  }
#endif

  HWY_INLINE void accumulate(const GemmRows& rows, int64_t first_row, const Operand* b,
                             Prefetcher& prefetcher) {
    for (int64_t tap = 0; tap < rows.taps; ++tap) {
      const Operand* a[kRows];
      if (rows.table != nullptr) {
        const void* const* starts = opaque(rows.table + tap * rows.stride + first_row);
        SWATH_UNROLL for (int r = 0; r < kRows; ++r) a[r] = static_cast<const Operand*>(starts[r]);
      } else {
        a[0] = static_cast<const Operand*>(rows.matrix) + opaque(first_row) * rows.stride;
        SWATH_UNROLL for (int r = 1; r < kRows; ++r) a[r] = opaque(a[r - 1] + rows.stride);
      }
      add_run(a, rows.offset, rows.depth, b, prefetcher);
    }
    prefetcher.next_tile();
  }

  // Stores the whole vectors. A partial last one goes to `tails`.
  HWY_INLINE void finish(const GemmBlock& block, int64_t first_row, float* tails) {
    if (!std::is_integral_v<Sum> && block.scales != nullptr) {
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const FloatVec scale = vector_or_zero(block.scales, v),
                       bias = vector_or_zero(block.bias, v);
        SWATH_UNROLL for (auto& row : sums) row[v] = Lanes::scaled(row[v], scale, bias);
      }
    }
    const bool partial = block.columns < kVectors * kColumns;
    if (partial) {
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        hn::Store(sums[r][kVectors - 1], kFloats, tails + r * kLanes);
      }
    }
    if (block.addend != nullptr) {
      const Sum* addend = static_cast<const Sum*>(block.addend) + first_row * block.addend_stride;
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        if (r > 0) addend = opaque(addend + block.addend_stride);
        SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
          if (v == kVectors - 1 && partial) continue;
          sums[r][v] = Lanes::add(sums[r][v], hn::LoadU(kFloats, lanes_at(addend + v * kColumns)));
        }
      }
    }
    // Each limit costs as much as a step, and most products have one or none.
    if (!is_exactly(block.low, -kInfinity)) {
      const FloatVec low = Lanes::all(block.low);
      SWATH_UNROLL for (auto& row : sums) {
        SWATH_UNROLL for (FloatVec& sum : row) sum = Lanes::at_least(sum, low);
      }
    }
    if (!is_exactly(block.high, kInfinity)) {
      const FloatVec high = Lanes::all(block.high);
      SWATH_UNROLL for (auto& row : sums) {
        SWATH_UNROLL for (FloatVec& sum : row) sum = Lanes::at_most(sum, high);
      }
    }
    const int64_t stride = block.c_stride;
    Sum* c = static_cast<Sum*>(block.c) + first_row * stride;
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r > 0) c = opaque(c + stride);
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        if (v == kVectors - 1 && partial) continue;
        hn::StoreU(sums[r][v], kFloats, lanes_at(c + v * kColumns));
      }
    }
  }

  FloatVec sums[kRows][kVectors];
};

template <class Lanes>
HWY_NOINLINE void finish_tails(const GemmBlock& block, int64_t first_row, int rows,
                               const float* tails) {
  using Sum = typename Lanes::Sum;
  const int64_t lanes = block.columns / Lanes::kPerLane % kLanes;
  const int64_t column = block.columns - lanes * Lanes::kPerLane;
  for (int64_t row = first_row; row < first_row + rows; ++row, tails += kLanes) {
    FloatVec sum = hn::Load(kFloats, tails);
    if (block.addend != nullptr) {
      const Sum* addend = static_cast<const Sum*>(block.addend) + row * block.addend_stride;
      sum = Lanes::add(sum, load_first(kFloats, lanes_at(addend + column), lanes));
    }
    if constexpr (!std::is_integral_v<Sum>) {
      sum = clamp_lanes<Lanes>(sum, Lanes::all(block.low), Lanes::all(block.high));
    }
    Sum* c = static_cast<Sum*>(block.c) + row * block.c_stride;
    store_first(sum, kFloats, lanes_at(c + column), lanes);
  }
}

template <class Sum, int kRows, int kVectors>
HWY_INLINE void prefetch_tile(const void* matrix, int64_t first_row, int64_t stride) {
  const Sum* row = static_cast<const Sum*>(matrix) + first_row * stride;
  SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
    if (r > 0) row = opaque(row + stride);
    SWATH_UNROLL for (int i = 0; i < kVectors * kLanes; i += 16) {
      __builtin_prefetch(lanes_at(row) + i);
    }
  }
}

template <class Lanes, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const GemmBlock& given, int64_t row, int64_t end,
                                 Prefetcher& shared) {
  // No store can change a copy, and Arm has the registers to hold one.
  std::conditional_t<SWATH_ON_NEON64, const GemmBlock, const GemmBlock&> block = given;
  using Sums = Tile<Lanes, kRows, kVectors>;
  using Sum = typename Lanes::Sum;
  Prefetcher prefetcher = shared;
  HWY_ALIGN float tails[kRows * kLanes];
  for (; row < end; row += kRows) {
    // The output's lines arrive while the sums are worked out, if those take long enough.
    if (block.a.taps * block.a.depth >= 32 * Sums::kStep) {
      // NEON stores too little at a time to wait for it.
      if (SWATH_ON_X86) prefetch_tile<Sum, kRows, kVectors>(block.c, row, block.c_stride);
      if (block.addend != nullptr && block.addend != block.c) {
        prefetch_tile<Sum, kRows, kVectors>(block.addend, row, block.addend_stride);
      }
    }
    // Without scales, the sums may as well start from the bias.
    Sums tile(block.scales == nullptr ? block.bias : nullptr);
    tile.accumulate(block.a, row, static_cast<const typename Lanes::Operand*>(block.b), prefetcher);
    tile.finish(block, row, tails);
    if (block.columns < kVectors * Sums::kColumns) finish_tails<Lanes>(given, row, kRows, tails);
  }
  shared = prefetcher;
}

// Rows are shared evenly among the tiles, since a last tile of one or two rows would be slow.
template <class Lanes, int kVectors>
void multiply_panel(const GemmBlock& block) {
  constexpr int kMostRows = tile_rows(kVectors);
  static constexpr auto kByRows = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&multiply_tiles<Lanes, kIndex + 1, kVectors>...};
  }
  (std::make_integer_sequence<int, kMostRows>());

  const int64_t rows = block.a.count;
  const int64_t tiles = (rows + kMostRows - 1) / kMostRows;
  using Row = Tile<Lanes, 1, kVectors>;
  constexpr int64_t kStepBytes = sizeof(typename Row::Operand) * Row::kStepWeights;
  const int64_t panel_bytes = block.a.taps * block.a.depth * (kStepBytes / Row::kStep);
#if SWATH_ON_NEON
  Prefetcher prefetcher{block.prefetch ? panel_bytes : 0};
#else
  Prefetcher prefetcher{reinterpret_cast<uintptr_t>(block.b), 0};
  if (block.prefetch) {
    constexpr int64_t kBytesPerPrefetch = kStepBytes * kUnroll / Row::kPrefetches;
    prefetcher.address += panel_bytes;
    prefetcher.step = std::min(kLineBytes, (kBytesPerPrefetch + tiles - 1) / tiles);
  }
#endif
  const int64_t shorter = rows / tiles;
  const int64_t in_longer = rows % tiles * (shorter + 1);
  if (in_longer > 0) kByRows[shorter](block, 0, in_longer, prefetcher);
  kByRows[shorter - 1](block, in_longer, rows, prefetcher);
}

template <class Lanes, int kVectors = kWidestPanel>
void multiply(const GemmBlock& block) {
  if constexpr (kVectors > 1) {
    if (block.columns <= (kVectors - 1) * kLanes * Lanes::kPerLane) {
      return multiply<Lanes, kVectors - 1>(block);
    }
  }
  multiply_panel<Lanes, kVectors>(block);
}

template <class Lanes>
constexpr Kernel<GemmFamily> row_for(const char* name, PanelPacking packing, int speed) {
  using Row = Tile<Lanes, 1, 1>;
  constexpr DType kOperands = dtype_of<typename Row::Operand>();
  return {name,
          accepts_only<GemmTypes{kOperands, kOperands, dtype_of<typename Row::Sum>()}>,
          {multiply<Lanes>, Row::kColumns, kWidestPanel, tile_rows(kWidestPanel), Row::kStep,
           packing, speed}};
}

}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();
