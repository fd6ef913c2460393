// Convolution as a matrix product that reads its input in place. Fully connected layers, and the
// middle of Winograd's method, are pointwise cases of it.
//
// A work item sums CHANNELS outputs for each of PIXELS pixels, from slices of four inputs. Weights
// are [group][outputs / CHANNELS][tap][input][CHANNELS]. Products are in WEIGHT, and sums in float.
//
// A small layer has too few such items to keep a GPU busy. With TEAM_ITEMS, those along axis 2 of a
// work group take turns at the slices of one tile, and the first adds up their sums.
#include "epilogue.cl"

typedef VECTOR(WEIGHT, CHANNELS) Weights;

int4 next_pixel(int4 pixel, int4 lengths) {
  if (++pixel.x == lengths.x) pixel.x = 0, ++pixel.y;
  if (pixel.y == lengths.y) pixel.y = 0, ++pixel.z;
  if (pixel.z == lengths.z) pixel.z = 0, ++pixel.w;
  return pixel;
}

VECTOR(WEIGHT, 4) read_slice(global const X_T* from, int step) {
#if X_IS_INTERLEAVED
  return CONVERT(WEIGHT, 4)(LOAD_N(X, 4, from));
#else
  return (VECTOR(WEIGHT, 4))(LOAD(X, from), LOAD(X, from + step), LOAD(X, from + 2 * step),
                             LOAD(X, from + 3 * step));
#endif
}

#ifdef TEAM_ITEMS
#define product product_in_teams
#endif

kernel void product(int4 range, TENSOR(const X_T, x), int x_step, int x_group, int4 x_strides,
                    int4 x_lengths, TENSOR(const X_T, zeros), TENSOR(const WEIGHT, packed),
                    int inputs, int outputs, int4 taps, int4 stride, int4 dilation, int4 padding,
                    int4 y_lengths, EPILOGUE_PARAMETERS) {
#ifdef TEAM_ITEMS
  // Items past the range must come to the barrier, so they compute the first tile again.
  const int turn = get_local_id(2), turns = get_local_size(2), group = get_group_id(2);
  const int block = IS_OUTSIDE(range) ? 0 : get_global_id(0);
  const int first = IS_OUTSIDE(range) ? 0 : get_global_id(1) * PIXELS;
#else
  if (IS_OUTSIDE(range)) return;
  const int turn = 0, turns = 1, group = get_global_id(2);
  const int block = get_global_id(0), first = get_global_id(1) * PIXELS;
#endif
  const int pixels = min(PIXELS, y_lengths.x * y_lengths.y * y_lengths.z * y_lengths.w - first);

  // Past the last pixel, that one is computed again and not stored.
  int4 pixel[PIXELS];
  pixel[0] = coordinates(first, (int8)(y_lengths, (int4)1), 4).lo;
  UNROLL for (int p = 1; p < PIXELS; ++p) {
    pixel[p] = p < pixels ? next_pixel(pixel[p - 1], y_lengths) : pixel[p - 1];
  }

  Sums sums[PIXELS];
  UNROLL for (int p = 0; p < PIXELS; ++p) sums[p] = 0.0f;
  const int all_taps = IS_POINTWISE ? 1 : taps.x * taps.y * taps.z;
  global const Weights* weights = (global const Weights*)(packed + packed_start) +
                                  (group * range.x + block) * all_taps * inputs;
  x += x_start + group * x_group;
  int4 tap = 0;
  for (int t = 0; t < all_taps; ++t, tap = next_pixel(tap, taps), weights += inputs) {
    // A tap in the padding reads zeros, so the loop below has no branch.
    global const X_T* from[PIXELS];
    int step[PIXELS];
    UNROLL for (int p = 0; p < PIXELS; ++p) {
      const int4 at = IS_POINTWISE ? pixel[p] : pixel[p] * stride + tap * dilation - padding;
      const bool is_inside = IS_POINTWISE || all(as_uint4(at) < as_uint4(x_lengths));
      from[p] = is_inside ? x + offset4(at, x_strides) : zeros + zeros_start;
      step[p] = X_IS_INTERLEAVED ? 1 : is_inside ? x_step : 0;
    }
    for (int input = 4 * turn; input + 4 <= inputs; input += 4 * turns) {
      const Weights w[4] = {weights[input], weights[input + 1], weights[input + 2],
                            weights[input + 3]};
      UNROLL for (int p = 0; p < PIXELS; ++p) {
        const VECTOR(WEIGHT, 4) slice = read_slice(from[p] + input * step[p], step[p]);
#if IS_FLOAT16
        sums[p] += CONVERT(
            float, CHANNELS)(slice.x * w[0] + slice.y * w[1] + slice.z * w[2] + slice.w * w[3]);
#else
        sums[p] += slice.x * w[0];
        sums[p] += slice.y * w[1];
        sums[p] += slice.z * w[2];
        sums[p] += slice.w * w[3];
#endif
      }
    }
    for (int input = inputs & ~3; input < inputs && turn == 0; ++input) {
      const Sums w = CONVERT(float, CHANNELS)(weights[input]);
      UNROLL for (int p = 0; p < PIXELS; ++p) sums[p] +=
          (float)LOAD(X, from[p] + input * step[p]) * w;
    }
  }

#ifdef TEAM_ITEMS
  local Sums shared[PIXELS][TEAM_ITEMS];
  const int teams = get_local_size(0) * get_local_size(1);
  const int team = get_local_id(1) * get_local_size(0) + get_local_id(0);
  UNROLL for (int p = 0; p < PIXELS; ++p) shared[p][turn * teams + team] = sums[p];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (turn > 0 || IS_OUTSIDE(range)) return;
  for (int other = 1; other < turns; ++other) {
    UNROLL for (int p = 0; p < PIXELS; ++p) sums[p] += shared[p][other * teams + team];
  }
#endif

  UNROLL for (int p = 0; p < PIXELS; ++p) {
    if (p < pixels) {
      FINISH(sums[p], pixel[p], group * outputs + block * CHANNELS, outputs - block * CHANNELS);
    }
  }
}
