// Products with AMX, whose eight registers are tiles of 16 rows of 16 lanes. One instruction adds
// the matrix product of two tiles to a third.
#include "kernels/simd_target.h"

#if HWY_TARGET == HWY_AVX3 && !defined(SWATH_CANNOT_BUILD_AMX)
#include "cpu/tile_state.h"
#include "kernels/accepts_only.h"
#include "kernels/gemm/narrow.h"
#include "kernels/gemm/spilled.h"
#include "kernels/matrix_units/staging.h"
#include "kernels/quantized_gemm/spilled.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::amx {
namespace {

constexpr int64_t kSide = 16;

struct TileConfiguration {
  uint8_t palette = 1, start_row = 0, reserved[14] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

void configure_tiles() {
  static constexpr TileConfiguration kWholeTiles;
  asm volatile("ldtilecfg (%0)" : : "r"(&kWholeTiles) : "memory");
}

// Tiles in use make every switch of threads save 8 KiB more, and keep the core from deep sleep.
void release_tiles() { asm volatile("tilerelease"); }

constexpr Hooks kHooks{configure_tiles, release_tiles};

template <int kTile>
HWY_INLINE void load_tile(const void* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}

// Rows of 32-bit lanes. The stride is in bytes.
struct LaneMatrix {
  const uint8_t* at(int64_t row, int64_t lane) const { return data + row * stride + 4 * lane; }

  const uint8_t* data;
  int64_t stride;
};

// Tiles 0 to 3 are sums, two by two. Tiles 4 and 5 hold rows, and 6 and 7 weights.
template <class Operand>
struct Tiles {
  static constexpr int kRows = 2 * kSide, kColumns = 4 * kSide;
  // Not a power of two, which would crowd the rows into a few sets of the cache.
  static constexpr int64_t kRowLanes = kStagedSteps + kSide, kStagedLanes = kRows * kRowLanes;
  static constexpr int64_t kSumStride = int64_t{4} * kColumns;

  template <int kDown, int kAcross>
  static HWY_INLINE void add_product() {
    if constexpr (sizeof(Operand) == 2) {
      asm volatile("tdpbf16ps %%tmm%c0, %%tmm%c1, %%tmm%c2"
                   :
                   : "i"(6 + kAcross), "i"(4 + kDown), "i"(2 * kDown + kAcross));
    } else {
      asm volatile("tdpbusd %%tmm%c0, %%tmm%c1, %%tmm%c2"
                   :
                   : "i"(6 + kAcross), "i"(4 + kDown), "i"(2 * kDown + kAcross));
    }
  }

  enum class Move : uint8_t { kClear, kLoad, kStore };

  template <int kTile = 0>
  static HWY_INLINE void move_sums(Move move, uint8_t* sums, bool tall, bool wide) {
    if ((tall || kTile < 2) && (wide || kTile % 2 == 0)) {
      uint8_t* own = sums + kSide * (kTile / 2 * kSumStride + int64_t{kTile % 2} * 4);
      if (move == Move::kClear) asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
      if (move == Move::kLoad) load_tile<kTile>(own, kSumStride);
      if (move == Move::kStore) {
        asm volatile("tilestored %%tmm%c2, (%0,%1)"
                     :
                     : "r"(own), "r"(kSumStride), "i"(kTile)
                     : "memory");
      }
    }
    if constexpr (kTile < 3) move_sums<kTile + 1>(move, sums, tall, wide);
  }

  // `a` has whole tiles, with zeros past its last step.
  static void multiply(LaneMatrix a, int64_t rows, int64_t steps, const uint8_t* panel,
                       int64_t width, void* all_sums, bool adds_to_sums) {
    const LaneMatrix b{panel, 4 * width};
    // The panel may end within a tile, and what follows it is not ours to read.
    const int64_t in_whole_tiles = steps / kSide * kSide;
    alignas(64) uint8_t last_steps[kSide * kSumStride];
    if (const int64_t bytes = (steps - in_whole_tiles) * b.stride; bytes > 0) {
      std::memcpy(last_steps, b.at(in_whole_tiles, 0), bytes);
      std::memset(last_steps + bytes, 0, kSide * b.stride - bytes);
    }
    for (int64_t column = 0; column < width; column += 2 * kSide) {
      const bool tall = rows > kSide, wide = width - column > kSide;
      uint8_t* sums = static_cast<uint8_t*>(all_sums) + 4 * column;
      move_sums(adds_to_sums ? Move::kLoad : Move::kClear, sums, tall, wide);
      for (int64_t k = 0; k < steps; k += kSide) {
        const uint8_t* weights = k < in_whole_tiles ? b.at(k, column) : last_steps + 4 * column;
        load_tile<4>(a.at(0, k), a.stride);
        load_tile<6>(weights, b.stride);
        add_product<0, 0>();
        if (wide) load_tile<7>(weights + 4 * kSide, b.stride);
        if (wide) add_product<0, 1>();
        if (!tall) continue;
        load_tile<5>(a.at(kSide, k), a.stride);
        add_product<1, 0>();
        if (wide) add_product<1, 1>();
      }
      move_sums(Move::kStore, sums, tall, wide);
    }
  }

  // A run's last store is padded with zeros, which the next run overwrites.
  static void stage(const uint8_t* const* starts, int64_t rows, int64_t steps, float* staged,
                    int64_t at) {
    for (int64_t row = 0; row < rows; ++row) {
      auto* to = reinterpret_cast<uint8_t*>(staged + row * kRowLanes + at);
      for (int64_t i = 0; i < 4 * steps; i += kByteLanes) {
        hn::StoreU(load_bytes(starts[row] + i, 4 * steps - i), kBytes, to + i);
      }
    }
  }

  // The rows that fill up a tile are whatever the stack held, and their sums are never read.
  static void multiply_staged(float* staged, int64_t rows, int64_t steps, const uint8_t* panel,
                              int64_t width, void* sums, bool adds_to_sums) {
    for (int64_t row = 0; row < rows && steps % kSide != 0; ++row) {
      hn::StoreU(splat(0), kFloats, staged + row * kRowLanes + steps);
    }
    multiply({reinterpret_cast<const uint8_t*>(staged), 4 * kRowLanes}, rows, steps, panel, width,
             sums, adds_to_sums);
  }

  // Whole tiles of a plain matrix are read where they lie, which gives the same bits.
  template <class Runs>
  static void sum(const Runs& runs, int64_t first_row, int64_t rows, const uint8_t* panel,
                  int64_t width, void* sums) {
    const int64_t steps = runs.bytes() / 4;
    if (runs.taps() != 1 || !runs.is_evenly_spaced() || rows % kSide != 0 || steps % kSide != 0) {
      return sum_staged<Tiles>(runs, first_row, rows, panel, width, sums);
    }
    const uint8_t* first = runs.start(first_row, 0);
    multiply({first, runs.start(first_row + 1, 0) - first}, rows, steps, panel, width, sums, false);
  }
};

// The speeds are guesses that only need to rank the methods: half of the unit's peak.
constexpr GemmKernel kFloatKernel =
    gemm::with_narrowing<2>(gemm::spilling_kernel<Tiles<BFloat16>, BFloat16>(256, kHooks));
constexpr QuantizedKernel kLevelKernel =
    spilling_level_kernel<Tiles<uint8_t>>(LevelForm::kUnsigned, 4, 512, kHooks);

// Multiplies whole numbers, whose sums are exact in either type, and compares them with plain
// arithmetic. The sizes reach every tile, and partial ones along each axis.
template <class Level, class Weight, class Sum>
bool gives_plain_sums(void (*multiply)(const Level*, const Weight*, Sum*, int64_t rows,
                                       int64_t depth, int64_t width)) {
  constexpr int kGroup = 4 / sizeof(Level), kHeight = 35, kDepth = 19 * kGroup, kWidth = 48;
  constexpr PanelPacking kPacking{.group = kGroup};
  const auto level = [](int row, int k) { return (row * 89 + k * 53) % 251; };
  const auto weight = [](int k, int column) { return (k * 71 + column * 37) % 241 - 120; };
  alignas(64) Level a[kHeight * kDepth];
  alignas(64) Weight b[kDepth * kWidth];
  Sum c[kHeight * kWidth];
  for (int k = 0; k < kDepth; ++k) {
    for (int row = 0; row < kHeight; ++row) a[row * kDepth + k] = static_cast<Level>(level(row, k));
    for (int column = 0; column < kWidth; ++column) {
      b[kPacking.place(k, column, kWidth)] = static_cast<Weight>(weight(k, column));
    }
  }
  multiply(a, b, c, kHeight, kDepth, kWidth);
  for (int i = 0; i < kHeight * kWidth; ++i) {
    int sum = 0;
    for (int k = 0; k < kDepth; ++k) sum += level(i / kWidth, k) * weight(k, i % kWidth);
    if (c[i] != static_cast<Sum>(sum)) return false;
  }
  return true;
}

void multiply_floats(const BFloat16* a, const BFloat16* b, float* c, int64_t rows, int64_t depth,
                     int64_t width) {
  kFloatKernel.multiply({.a = {.matrix = a, .stride = depth, .count = rows, .depth = depth},
                         .b = b,
                         .columns = width,
                         .c = c,
                         .c_stride = width,
                         .low = -kInfinity,
                         .high = kInfinity});
}

void multiply_levels(const uint8_t* a, const int8_t* b, int32_t* c, int64_t rows, int64_t depth,
                     int64_t width) {
  static constexpr int64_t kOneTap[] = {0};
  static constexpr int32_t kZeros[kByteLanes] = {};
  static constexpr float kScales[kByteLanes] = {};
  kLevelKernel.multiply(
      {.a = {.base = a, .stride = depth, .count = rows, .taps = kOneTap, .depth = depth},
       .weights = b,
       .columns = width,
       .column = {kZeros, kZeros, kScales},
       .y = {DType::kInt32, reinterpret_cast<uint8_t*>(c), 4 * width, 1}});
}

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::amx
HWY_AFTER_NAMESPACE();

namespace swath::kernels::SWATH_TIER::amx {
namespace {

// These kernels have run only on a model of the instructions, so they prove themselves before they
// are first chosen. Both do at once, so that it never happens while the tiles are in use.
const char* needs_working_tiles() {
  static const char* const lacking = []() -> const char* {
    if (!request_tile_state()) return "the system's permission to use AMX";
    const HookScope scope(kHooks);
    return gives_plain_sums(multiply_floats) && gives_plain_sums(multiply_levels)
               ? nullptr
               : "to pass its check against plain arithmetic";
  }();
  return lacking;
}

const char* declines_floats(const GemmTypes& types) {
  const char* lacking = accepts_only<gemm_types(DType::kBFloat16)>(types);
  return lacking != nullptr ? lacking : needs_working_tiles();
}

const char* declines_levels(const WeightTraits&) { return needs_working_tiles(); }

constexpr Kernel<GemmFamily> kRows[] = {{"bf16", declines_floats, kFloatKernel}};
constexpr Kernel<QuantizedGemmFamily> kLevelRows[] = {{"tiles", declines_levels, kLevelKernel}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER::amx

SWATH_EXPORT_TIER_ROWS(GemmFamily, kAmx, amx::kRows);
SWATH_EXPORT_TIER_ROWS(QuantizedGemmFamily, kAmx, amx::kLevelRows);
#endif
