#include "kernels/attention/attention.h"

#include "kernels/accepts_only.h"
#include "kernels/opaque.h"
#include "kernels/simd_math.h"
#include "kernels/streams.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

// Each query has four vectors of sums.
constexpr int kMostQueries = kVectorRegisters == 32 ? 4 : 3;

// Subtracting before scaling keeps a mask of -3e38 from overflowing.
HWY_INLINE FloatVec power_below(FloatVec x, FloatVec top) {
  return exp2_of_negative((x - top) * splat(kLog2E));
}

// The search for the top may miss a NaN, which spoils the sum all the same.
void soften(const ScoreBlock& block, const RunningSoftmax& running) {
  using Rows = Streams<false>;
  const ScoreBlock b = block;
  for (int64_t first = 0; first < b.rows; first += kStreams) {
    float* x[kStreams];
    FloatVec tops[kStreams], sums[kStreams], powers[kStreams];
    SWATH_EACH_STREAM(k) {
      x[k] = b.scores + Rows::row(k, first, b.rows) * b.stride;
      tops[k] = splat(running.tops[Rows::row(k, first, b.rows)]);
      sums[k] = splat(0);
    }
    for (int64_t i = 0; i < b.columns; i += kLanes) {
      SWATH_EACH_STREAM(k) tops[k] = hn::Max(tops[k], hn::Load(kFloats, x[k] + i));
    }
    const StreamVec top = Rows::across<Merge::kMax>(tops);
    // While a row has seen nothing, its powers are zeros.
    const StreamVec origin = hn::IfThenZeroElse(top == for_all_streams(-kInfinity), top);
    HWY_ALIGN float fades[kLanes] = {};
    hn::Store(hn::LoadU(kPerStream, running.tops + first) - origin, kPerStream, fades);
    spread(origin, tops);
    for (int64_t i = 0; i < b.columns; i += kLanes) {
      SWATH_EACH_STREAM(k) powers[k] = power_below(hn::Load(kFloats, x[k] + i), tops[k]);
      SWATH_EACH_STREAM(k) {
        sums[k] += powers[k];
        hn::Store(powers[k], kFloats, x[k] + i);
      }
    }
    hn::Store(power_below(hn::Load(kFloats, fades), splat(0)), kFloats, fades);
    const StreamVec fade = hn::Load(kPerStream, fades);
    const StreamVec before = hn::LoadU(kPerStream, running.sums + first);
    hn::StoreU(before * fade + Rows::across<Merge::kSum>(sums), kPerStream, running.sums + first);
    hn::StoreU(top, kPerStream, running.tops + first);
    hn::StoreU(fade, kPerStream, running.fades + first);
  }
}

void scale_rows(float* matrix, int64_t rows, int64_t columns, int64_t stride,
                const float* factors) {
  for (int64_t row = 0; row < rows; ++row, matrix += stride) {
    const FloatVec factor = splat(factors[row]);
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      hn::StoreU(hn::LoadU(kFloats, matrix + i) * factor, kFloats, matrix + i);
    }
    for (; i < columns; ++i) matrix[i] *= factors[row];
  }
}

template <class T>
HWY_INLINE void fetch_ahead(const CachedRows& rows, int64_t row, int64_t column) {
  const uintptr_t address = rows.ahead + (row * rows.ahead_stride + column) * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-no-int-to-ptr)
}

// Without a call, which would push a loop's sums out of their registers.
template <class T>
HWY_INLINE FloatVec load_row_end(const T* from, int64_t count) {
  if constexpr (std::is_same_v<T, float> && HWY_TARGET == HWY_AVX3) {
    return load_first(kFloats, from, count);
  } else {
    T lanes[kLanes] = {};
    for (int64_t i = 0; i < count; i = opaque(i + 1)) lanes[i] = from[i];
    return load_floats(kFloats, lanes);
  }
}

// Four keys at a time, so that one step across lanes serves four scores.
template <class T, int kQueries>
void score_keys(const float* const* queries, const CachedRows& given, float scale,
                const ScoreBlock& block) {
  const CachedRows keys = given;
  const int64_t body = keys.depth & -kLanes, rest = keys.depth - body;
  FloatVec query_ends[kQueries];
  SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
    query_ends[q] = rest > 0 ? load_row_end(queries[q] + body, rest) : splat(0);
  }
  for (int64_t first = 0; first < keys.count; first += kStreams) {
    const T* key[kStreams];
    FloatVec sums[kQueries][kStreams];
    SWATH_EACH_STREAM(k) {
      key[k] = static_cast<const T*>(keys.first) +
               Streams<false>::row(k, first, keys.count) * keys.stride;
      const FloatVec end = rest > 0 ? load_row_end(key[k] + body, rest) : splat(0);
      SWATH_UNROLL for (int q = 0; q < kQueries; ++q) sums[q][k] = end * query_ends[q];
    }
    for (int64_t i = 0; i < body; i += kLanes) {
      SWATH_EACH_STREAM(k) {
        fetch_ahead<T>(keys, first + k, i);
        const FloatVec part = load_floats(kFloats, key[k] + i);
        SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
          sums[q][k] = hn::MulAdd(hn::LoadU(kFloats, queries[q] + i), part, sums[q][k]);
        }
      }
    }
    SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
      hn::Store(Streams<false>::across<Merge::kSum>(sums[q]) * for_all_streams(scale), kPerStream,
                block.scores + q * block.stride + first);
    }
  }
}

// For `kVectors` vectors of columns. With one, it may be the partial last.
template <class T, int kQueries, int kVectors>
HWY_INLINE void mix_strip(const ScoreBlock& block, const float* fades, const CachedRows& values,
                          int64_t column, float* totals, int64_t totals_stride) {
  FloatVec sums[kQueries][kVectors];
  SWATH_UNROLL for (auto& row : sums) { SWATH_UNROLL for (FloatVec& sum : row) sum = splat(0); }
  const T* value = static_cast<const T*>(values.first) + column;
  const int64_t left = values.depth - column;
  for (int64_t k = 0; k < values.count; ++k, value += values.stride) {
    FloatVec weights[kQueries];
    SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
      weights[q] = splat(block.scores[q * block.stride + k]);
    }
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      if (v * kLanes * sizeof(T) % 64 == 0) fetch_ahead<T>(values, k, column + v * kLanes);
      const FloatVec part = kVectors == 1 && left < kLanes
                                ? load_row_end(value, left)
                                : load_floats(kFloats, value + v * kLanes);
      SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
        sums[q][v] = hn::MulAdd(weights[q], part, sums[q][v]);
      }
    }
  }
  SWATH_UNROLL for (int q = 0; q < kQueries; ++q) {
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      float* total = totals + q * totals_stride + column + v * kLanes;
      hn::Store(hn::MulAdd(hn::Load(kFloats, total), splat(fades[q]), sums[q][v]), kFloats, total);
    }
  }
}

template <class T, int kQueries>
void mix_values(const ScoreBlock& given_block, const float* fades, const CachedRows& given,
                float* sums, int64_t sums_stride) {
  const ScoreBlock block = given_block;
  const CachedRows values = given;
  int64_t column = 0;
  for (; column + 4 * kLanes <= values.depth; column += 4 * kLanes) {
    mix_strip<T, kQueries, 4>(block, fades, values, column, sums, sums_stride);
  }
  for (; column < values.depth; column += kLanes) {
    mix_strip<T, kQueries, 1>(block, fades, values, column, sums, sums_stride);
  }
}

template <class T, int kQueries = kMostQueries>
void score(const float* const* queries, const CachedRows& keys, float scale,
           const ScoreBlock& block) {
  if constexpr (kQueries > 1) {
    if (block.rows < kQueries) return score<T, kQueries - 1>(queries, keys, scale, block);
  }
  score_keys<T, kQueries>(queries, keys, scale, block);
}

template <class T, int kQueries = kMostQueries>
void mix(const ScoreBlock& block, const float* fades, const CachedRows& values, float* sums,
         int64_t sums_stride) {
  if constexpr (kQueries > 1) {
    if (block.rows < kQueries) return mix<T, kQueries - 1>(block, fades, values, sums, sums_stride);
  }
  mix_values<T, kQueries>(block, fades, values, sums, sums_stride);
}

template <class T>
constexpr Kernel<AttentionFamily> attention_row(const char* name) {
  return {name,
          accepts_only<dtype_of<T>()>,
          {soften, scale_rows, score<T>, mix<T>, kLanes, kMostQueries}};
}

constexpr Kernel<AttentionFamily> kAttentionRows[] = {attention_row<float>("f32"),
                                                      attention_row<Float16>("f16")};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(AttentionFamily, kAttentionRows);
