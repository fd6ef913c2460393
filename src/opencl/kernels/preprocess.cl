// From a camera's frame to a network's input, with no full-size image in between. The first kernel
// decodes, corrects the lens and resizes across, and the second resizes down and normalizes.
#include "levels.cl"

// Each output has a span of source pixels, and `longest` weights: see image/resize/taps.h.
#if IS_FIXED
typedef short Weight;
typedef short Between;
typedef int4 Sums;
#define TO_SUMS convert_int4
#else
typedef float Weight;
typedef float Between;
typedef float4 Sums;
#define TO_SUMS convert_float4
#endif

// Every format is three planes: luma and its two chromas, or the target's three channels.
#define PLANE(name) TENSOR(const X_T, name), int2 name##_strides
#define FRAME_PARAMETERS                                                         \
  PLANE(first), PLANE(second), PLANE(third), int2 chroma_shift, int2 luma_terms, \
      int4 second_gains, int4 third_gains
#define FRAME_ARGUMENTS                                                                        \
  first, first_start, first_strides, second, second_start, second_strides, third, third_start, \
      third_strides, chroma_shift, luma_terms, second_gains, third_gains
#define SAMPLE(name, at) \
  (int)name[name##_start + (at).x * name##_strides.x + (at).y * name##_strides.y]

// See kernels/color/yuv_simd.cc.
int4 decode(int2 at, FRAME_PARAMETERS) {
  const int4 samples = (int4)(SAMPLE(first, at), SAMPLE(second, at >> chroma_shift),
                              SAMPLE(third, at >> chroma_shift), 0);
#if IS_YUV
  const int4 wide = samples << (sizeof(X_T) == 1 ? 8 : 0);
  const int4 grey = multiply15((int4)(wide.x >> 1), (int4)luma_terms.x) + luma_terms.y;
  const int4 tint = multiply15((int4)(wide.y - 32768), second_gains) +
                    multiply15((int4)(wide.z - 32768), third_gains);
  return clamp_levels((grey + tint) >> 6, 255);
#else
  return samples;
#endif
}

// What lies outside the frame is black.
int4 correct(float2 place, int2 size, FRAME_PARAMETERS) {
  if (!all(place > -1.0f && place < convert_float2(size))) return 0;
  const int2 steps = convert_int2_rte(place * 256.0f);
  int4 cell[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    const int2 at = (steps >> 8) + (int2)(i & 1, i >> 1);
    cell[i] = all(at >= 0 && at < size) ? decode(at, FRAME_ARGUMENTS) : 0;
  }
  return blend_levels(cell[0], cell[1], cell[2], cell[3], steps & 255);
}

// `rows` lists the frame's rows that some output needs.
kernel void preprocess_across(int4 range, FRAME_PARAMETERS, int2 size,
#if HAS_LENS
                              TENSOR(const float, map_x), TENSOR(const float, map_y),
#endif
                              TENSOR(const int, rows), TENSOR(const int, spans),
                              TENSOR(const Weight, weights), int longest, int saturates,
                              TENSOR(Between, between)) {
  if (IS_OUTSIDE(range)) return;
  const int column = get_global_id(0);
  const int2 span = vload2(column, spans + spans_start);
  int2 at = (int2)(span.x, rows[rows_start + get_global_id(1)]);
  Sums sum = 0;
  for (int tap = 0; tap < span.y; ++tap, ++at.x) {
#if HAS_LENS
    const int number = at.y * size.x + at.x;
    const int4 pixel = correct((float2)(map_x[map_x_start + number], map_y[map_y_start + number]),
                               size, FRAME_ARGUMENTS);
#else
    const int4 pixel = decode(at, FRAME_ARGUMENTS);
#endif
    sum += TO_SUMS(pixel) * (Sums)weights[weights_start + column * longest + tap];
  }
  const int place = get_global_id(1) * range.x + column;
#if IS_FIXED
  sum = (sum + (1 << 7)) >> 8;
  vstore4(convert_short4_sat(saturates ? clamp_levels(sum, 255 << 6) : sum), place,
          between + between_start);
#else
  vstore4(saturates ? clamp(sum, 0.0f, 255.0f) : sum, place, between + between_start);
#endif
}

WRITER(Y, float, 4)

// `picture` has the left, top, right and bottom of what a letterbox does not pad.
kernel void preprocess_down(int4 range, TENSOR(const Between, between), int4 picture,
                            TENSOR(const int, spans), TENSOR(const Weight, weights), int longest,
                            int4 fill, float4 gains, float4 biases, int zero_point, int channels,
                            TENSOR(Y_T, y), int4 y_strides) {
  if (IS_OUTSIDE(range)) return;
  const int2 pixel = (int2)(get_global_id(0), get_global_id(1));
  int4 levels = fill;
  if (all(pixel >= picture.xy && pixel < picture.zw)) {
    const int2 at = pixel - picture.xy, span = vload2(at.y, spans + spans_start);
    Sums sum = 0;
    for (int tap = 0; tap < span.y; ++tap) {
      const int place = (span.x + tap) * (picture.z - picture.x) + at.x;
      sum += TO_SUMS(vload4(place, between + between_start)) *
             (Sums)weights[weights_start + at.y * longest + tap];
    }
#if IS_FIXED
    levels = clamp_levels((sum + (1 << 19)) >> 20, 255);
#else
    levels = clamp_levels(convert_int4_rte(sum), 255);
#endif
  }
  float4 values = convert_float4(levels) * gains + biases;
#ifdef LOWEST_LEVEL
  values = clamp(rint(values) + (float)zero_point, (float)LOWEST_LEVEL, LOWEST_LEVEL + 255.0f);
#endif
  write_Y(values, y + y_start + offset4((int4)(pixel, 0, 0), y_strides), y_strides.z, channels);
}
