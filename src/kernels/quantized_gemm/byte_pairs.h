// Exact quantized products on x86 without VNNI, by `pmaddubsw`.
//
// That instruction multiplies bytes, but adds them in 16 bits, which large levels overflow. In a
// network most levels are near their zero point. So the rows are packed first, and the few steps
// whose levels are too large are split into several smaller ones that meet the same weights. A tile
// with many such steps takes a slower form, with fewer levels to a sum.
//
// Like tiles.h, it is included after the compiler's target has been set.
#pragma once

#include "base/arithmetic.h"
#include "kernels/opaque.h"
#include "kernels/quantized_gemm/tiles.h"

namespace swath::kernels::SWATH_TIER::byte_pairs {
namespace {

// A step is two groups of four levels from each row of a tile, which is one 256-bit vector.
constexpr int kRows = 4, kStep = 8, kStepBytes = kRows * kStep;

// Which levels of a row share a 16-bit sum. Each form takes about a third longer than the one
// before.
enum class Form : uint8_t {
  // Levels 0, 1, 4 and 5, and the other four.
  kFours,
  // Neighbours.
  kTwos,
  // None. The levels have 16 bits: the even ones of each step, and then the odd ones.
  kWide
};

// Levels that add up to 256 at most cannot overflow a sum with any weights. Where the zero point is
// far from 0 they are *centred* on it. The instruction needs one unsigned operand, so 128 is then
// added to the weights. A sum's positive levels may add up to 127, and so may its negative ones.
constexpr int kHighestUncentredZero = 32;

// The header of a packed tile. The levels of its steps follow it in memory. Unless they are wide,
// an int32 for each step comes next, which says which step of the weights it is multiplied by.
struct alignas(kStepBytes) PackedTile {
  static int64_t bytes(int64_t steps) { return 2 * kStepBytes * (steps + 2); }
  // Beyond this many, the next form is faster.
  static int64_t capacity(int64_t steps) { return steps * 4 / 3 + 2; }

  int32_t count;
  Form form;
  bool is_centred;
  // What each row's sums start from.
  int32_t starts[kRows];
};

// How far each level is above the centre, and below.
struct Distances {
  __m256i above, below;
};

template <bool kCentred>
HWY_INLINE bool fits(const Distances& step, Form form) {
  const __m256i shift = _mm256_set1_epi64x(form == Form::kFours ? 32 : 64);
  const auto sums = [&](__m256i levels) HWY_ATTR {
    const __m256i pairs = _mm256_maddubs_epi16(levels, _mm256_set1_epi8(1));
    return _mm256_add_epi16(pairs, _mm256_srlv_epi64(pairs, shift));
  };
  if constexpr (kCentred) {
    return _mm256_testz_si256(_mm256_or_si256(sums(step.above), sums(step.below)),
                              _mm256_set1_epi16(~127)) != 0;
  }
  return _mm256_movemask_epi8(_mm256_cmpgt_epi16(sums(step.above), _mm256_set1_epi16(256))) == 0;
}

struct StepList {
  HWY_INLINE void add(const Distances& step, int32_t place) {
    _mm256_store_si256(levels + count, _mm256_sub_epi8(step.above, step.below));
    places[count++] = place;
  }

  Form form;
  __m256i* levels;
  int32_t* places;
  int64_t count;
};

// Adds the halves of a step, or their halves, unless that would make the list longer than `most`.
template <bool kCentred>
HWY_NOINLINE bool add_halves(StepList& list, const Distances& step, int32_t place, int64_t most) {
  const __m256i zero = _mm256_setzero_si256();
  const Distances larger{_mm256_avg_epu8(step.above, zero), _mm256_avg_epu8(step.below, zero)};
  const Distances smaller{_mm256_sub_epi8(step.above, larger.above),
                          _mm256_sub_epi8(step.below, larger.below)};
  if (!fits<kCentred>(larger, list.form)) {
    return add_halves<kCentred>(list, larger, place, most) &&
           add_halves<kCentred>(list, smaller, place, most);
  }
  if (list.count + 2 > most) return false;
  list.add(larger, place);
  list.add(smaller, place);
  return true;
}

HWY_INLINE __m256i load_step(const uint8_t* const (&rows)[kRows], int64_t k) {
  const auto everywhere = [&](int r) HWY_ATTR {
    int64_t levels;
    std::memcpy(&levels, rows[r] + k, sizeof levels);
    return _mm256_set1_epi64x(levels);
  };
  return _mm256_blend_epi32(_mm256_blend_epi32(everywhere(0), everywhere(1), 0x0c),
                            _mm256_blend_epi32(everywhere(2), everywhere(3), 0xc0), 0xf0);
}

template <bool kCentred>
HWY_INLINE bool pack_bytes(const QuantizedRows& a, const uint8_t* const (&rows)[kRows],
                           int64_t steps, Form form, PackedTile& tile) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i centre = _mm256_set1_epi8(static_cast<char>(a.zero_point));
  auto* const levels = reinterpret_cast<__m256i*>(&tile + 1);
  StepList list{form, levels, reinterpret_cast<int32_t*>(levels + PackedTile::capacity(steps)), 0};
  __m256i totals = zero;
  int32_t place = 0;
  const int64_t depth = a.depth;
  for (const int64_t tap : a.taps) {
    for (int64_t k = tap; k < tap + depth; k += kStep, ++place) {
      const __m256i x = load_step(rows, k);
      Distances step{x, zero};
      if constexpr (kCentred) {
        step = {_mm256_subs_epu8(x, centre), _mm256_subs_epu8(centre, x)};
        totals = _mm256_add_epi64(totals, _mm256_sad_epu8(x, zero));
      }
      if (HWY_LIKELY(fits<kCentred>(step, form))) {
        list.add(step, place);
        continue;
      }
      // Copies, so that the originals stay in registers. The limit leaves room for the steps that
      // are to come, and gives up early on levels that are large throughout.
      StepList longer = list;
      const Distances large = step;
      if (!add_halves<kCentred>(longer, large, place,
                                PackedTile::capacity(std::min<int64_t>(steps, place + 17)) -
                                    std::min<int64_t>(steps - place - 1, 16))) {
        return false;
      }
      list.count = longer.count;
    }
  }
  tile = {static_cast<int32_t>(list.count), form, kCentred, {}};
  if constexpr (kCentred) {
    alignas(32) int64_t sums[kRows];
    _mm256_store_si256(reinterpret_cast<__m256i*>(sums), totals);
    for (int r = 0; r < kRows; ++r) {
      tile.starts[r] = static_cast<int32_t>(128 * (steps * kStep * a.zero_point - sums[r]));
    }
  }
  return true;
}

HWY_INLINE void pack_wide(const QuantizedRows& a, const uint8_t* const (&rows)[kRows],
                          int64_t steps, int centre, PackedTile& tile) {
  tile = {static_cast<int32_t>(steps), Form::kWide, false, {}};
  auto* to = reinterpret_cast<__m256i*>(&tile + 1);
  const __m256i origin = _mm256_set1_epi16(static_cast<int16_t>(centre));
  for (const int64_t tap : a.taps) {
    for (int64_t k = tap; k < tap + a.depth; k += kStep) {
      const __m256i x = load_step(rows, k);
      _mm256_store_si256(to++,
                         _mm256_sub_epi16(_mm256_and_si256(x, _mm256_set1_epi16(0xff)), origin));
      _mm256_store_si256(to++, _mm256_sub_epi16(_mm256_srli_epi16(x, 8), origin));
    }
  }
}

int64_t packed_bytes(int64_t rows, int64_t depth) {
  return checked_mul((rows + kRows - 1) / kRows, PackedTile::bytes(depth / kStep));
}

// A last tile that is short repeats the last row.
QuantizedRows pack(const QuantizedRows& given, uint8_t* to) {
  const QuantizedRows a = given;
  const int64_t steps = std::ssize(a.taps) * a.depth / kStep;
  const bool is_centred = a.zero_point > kHighestUncentredZero;
  QuantizedRows packed = a;
  packed.base = to;
  packed.stride = PackedTile::bytes(steps);
  if (is_centred) packed.zero_point = 0;
  Form form = Form::kFours;
  for (int64_t row = 0; row < a.count; row += kRows, to += packed.stride) {
    const uint8_t* rows[kRows];
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) rows[r] = a.row(std::min(row + r, a.count - 1));
    PackedTile& tile = *reinterpret_cast<PackedTile*>(to);
    const auto packs_as_bytes = [&]() HWY_ATTR {
      return is_centred ? pack_bytes<true>(a, rows, steps, form, tile)
                        : pack_bytes<false>(a, rows, steps, form, tile);
    };
    // A tile is likely to need the form of the one before, and a failed try is wasted.
    if (row / kRows % 4 == 0) form = Form::kFours;
    while (form != Form::kWide && !packs_as_bytes()) {
      form = form == Form::kFours ? Form::kTwos : Form::kWide;
    }
    if (form == Form::kWide) pack_wide(a, rows, steps, is_centred ? a.zero_point : 0, tile);
  }
  return packed;
}

HWY_INLINE ShortVec load_weights(const int8_t* weights, int vector) {
  return hn::BitCast(kShorts, hn::Load(hn::ScalableTag<int8_t>(), weights + vector * kByteLanes));
}

HWY_INLINE ShortVec broadcast_levels(const uint8_t* levels) {
  return hn::BitCast(kShorts, broadcast_four_bytes(levels));
}

template <Form kForm, bool kCentred, int kR, int kV>
HWY_INLINE void add_bytes(IntVec (&sums)[kR][kV], const uint8_t* levels, const int8_t* weights) {
  ShortVec columns[2][kV];
  SWATH_UNROLL for (int i = 0; i < 2 * kV; ++i) {
    columns[i / kV][i % kV] = load_weights(weights, i);
    if constexpr (kCentred) {
      columns[i / kV][i % kV] = hn::Xor(columns[i / kV][i % kV], hn::Set(kShorts, -0x7f80));
    }
  }
  const auto products = [](ShortVec x, ShortVec w) HWY_ATTR {
    return ShortVec{kCentred ? SWATH_X86(maddubs_epi16)(w.raw, x.raw)
                             : SWATH_X86(maddubs_epi16)(x.raw, w.raw)};
  };
  SWATH_UNROLL for (int r = 0; r < kR; ++r) {
    const ShortVec first = broadcast_levels(levels + r * kStep);
    const ShortVec second = broadcast_levels(levels + r * kStep + 4);
    SWATH_UNROLL for (int v = 0; v < kV; ++v) {
      const ShortVec low = products(first, columns[0][v]), high = products(second, columns[1][v]);
      add_pairs(sums[r][v], kForm == Form::kFours ? low + high : low, hn::Set(kShorts, 1));
      if constexpr (kForm == Form::kTwos) add_pairs(sums[r][v], high, hn::Set(kShorts, 1));
    }
  }
}

template <int kR, int kV>
HWY_INLINE void add_wide(IntVec (&sums)[kR][kV], const uint8_t* levels, const int8_t* weights) {
  SWATH_UNROLL for (int i = 0; i < 4; ++i) {
    const int group = i / 2, is_odd = i % 2;
    ShortVec columns[kV];
    SWATH_UNROLL for (int v = 0; v < kV; ++v) {
      const ShortVec both = load_weights(weights, group * kV + v);
      columns[v] = hn::ShiftRight<8>(is_odd != 0 ? both : hn::ShiftLeft<8>(both));
    }
    SWATH_UNROLL for (int r = 0; r < kR; ++r) {
      const ShortVec pair = broadcast_levels(levels + is_odd * kStepBytes + r * kStep + group * 4);
      SWATH_UNROLL for (int v = 0; v < kV; ++v) add_pairs(sums[r][v], pair, columns[v]);
    }
  }
}

template <int kR, int kV>
HWY_NOINLINE void multiply_packed(const QuantizedBlock& block, const Finisher& finisher,
                                  int64_t row, int64_t end, Prefetcher& shared) {
  constexpr int64_t kWeightBytes = int64_t{kStep} * kV * kLanes;
  Prefetcher prefetcher = shared;
  const int64_t capacity = PackedTile::capacity(std::ssize(block.a.taps) * block.a.depth / kStep);
  const int8_t* const weights = block.weights;
  for (; row < end; row += kR) {
    const auto* tile =
        reinterpret_cast<const PackedTile*>(block.a.base + row / kRows * block.a.stride);
    const auto* levels = reinterpret_cast<const uint8_t*>(tile + 1);
    const auto* place = reinterpret_cast<const int32_t*>(levels + capacity * kStepBytes);
    const int32_t* const last = place + tile->count;
    IntVec sums[kR][kV];
    SWATH_UNROLL for (int r = 0; r < kR; ++r) {
      SWATH_UNROLL for (int v = 0; v < kV; ++v) {
        sums[r][v] = finisher.offset(v) + hn::Set(kInts, tile->starts[r]);
      }
    }
    const auto add_steps = [&]<Form kForm, bool kCentred>() SWATH_INLINE_LAMBDA {
      for (; place < last; ++place, levels += kStepBytes) {
        prefetcher.advance();
        add_bytes<kForm, kCentred>(sums, levels, opaque(weights + *place * kWeightBytes));
      }
    };
    if (tile->form == Form::kFours) {
      tile->is_centred ? add_steps.template operator()<Form::kFours, true>()
                       : add_steps.template operator()<Form::kFours, false>();
    } else if (tile->form == Form::kTwos) {
      tile->is_centred ? add_steps.template operator()<Form::kTwos, true>()
                       : add_steps.template operator()<Form::kTwos, false>();
    } else {
      for (int64_t i = 0; i < tile->count; ++i) {
        prefetcher.advance();
        add_wide(sums, levels + i * 2 * kStepBytes, weights + i * kWeightBytes);
      }
    }
    finish_tile(block, finisher, sums, row, std::min<int64_t>(kR, end - row));
  }
  shared = prefetcher;
}

template <int kV = kVectorRegisters / 8>
void multiply(const QuantizedBlock& block) {
  if constexpr (kV > 1) {
    if (block.columns <= (kV - 1) * kLanes) return multiply<kV - 1>(block);
  }
  const Finisher finisher(block);
  const int64_t rows = block.a.count;
  Prefetcher prefetcher(block, kV * kLanes, kRows, kStep);
  const int64_t in_whole_tiles = std::min(rows, (rows + 1) / kRows * kRows);
  multiply_packed<kRows, kV>(block, finisher, 0, in_whole_tiles, prefetcher);
  if (in_whole_tiles < rows)
    multiply_packed<2, kV>(block, finisher, in_whole_tiles, rows, prefetcher);
}

const char* declines(const WeightTraits& weights) {
  return weights.has_short_runs ? "longer runs of inputs" : needs_symmetric_weights(weights);
}

constexpr QuantizedKernel kKernel{.multiply = multiply<>,
                                  .form = LevelForm::kUnsigned,
                                  .lanes = kLanes,
                                  .vectors = kVectorRegisters / 8,
                                  .rows = kRows,
                                  .group = 4,
                                  .step = kStep,
                                  .speed = 9 * kLanes / 2,
                                  .packed_bytes = packed_bytes,
                                  .pack = pack};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::byte_pairs
