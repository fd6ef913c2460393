// Pooling. A work item takes a slice of four channels at one output. A pixel is an int4 of column,
// row, depth and image, and so are its strides.
#include "common.cl"

READER(X, float, 4)
WRITER(Y, float, 4)
#ifdef INDEX_T
WRITER(INDEX, INDEX_T, 4)
#endif

kernel void pool(int4 range, int channels, TENSOR(const X_T, x), int x_step, int4 x_strides,
                 int4 x_lengths, int4 taps, int4 stride, int4 dilation, int4 padding,
                 int4 y_lengths, TENSOR(Y_T, y), int y_step, int4 y_strides,
#ifdef INDEX_T
                 // An index is a sum of steps: see ops/pooling/indices.h.
                 TENSOR(INDEX_T, indices), int indices_step, int4 indices_strides, int counts_taps,
                 int per_channel, int4 per_place,
#endif
#if TAKES_MAXIMUM
                 float least
#else
                 // The places that count in the divisor are from the first of these to the second.
                 int4 counted_begin, int4 counted_end, int divides, float power
#endif
) {
  if (IS_OUTSIDE(range)) return;
  const int channel = get_global_id(0) * 4, count = channels - channel;
  const int4 pixel = coordinates(get_global_id(1), (int8)(y_lengths, (int4)1), 4).lo;

  float4 result = 0.0f;
  int4 winner = 0;
  int counted = 0;
  int4 tap = 0;
  for (tap.z = 0; tap.z < taps.z; ++tap.z) {
    for (tap.y = 0; tap.y < taps.y; ++tap.y) {
      for (tap.x = 0; tap.x < taps.x; ++tap.x) {
        const int4 at = pixel * stride + tap * dilation - padding;
#if !TAKES_MAXIMUM
        counted += all(at >= counted_begin && at < counted_end);
#endif
        if (!all(as_uint4(at) < as_uint4(x_lengths))) continue;
        const float4 slice =
            read_X(x + x_start + offset4(at, x_strides) + channel * x_step, x_step, count);
#if TAKES_MAXIMUM
        // The first maximum wins, and NaN wins over every number.
        const int4 wins =
            counted++ == 0 ? (int4)-1 : slice > result || (isnan(slice) && !isnan(result));
        result = wins ? slice : result;
#ifdef INDEX_T
        winner = wins ? (int4)offset4(counts_taps ? tap : at, per_place) : winner;
#endif
#else
        result += power == 0 ? slice : power == 2 ? slice * slice : pow(fabs(slice), (float4)power);
#endif
      }
    }
  }

#if TAKES_MAXIMUM
  result = result < least ? least : result;
#else
  if (divides) result /= (float)counted;
  if (power != 0) result = power == 2 ? sqrt(result) : pow(result, (float4)(1 / power));
#endif
  write_Y(result, y + y_start + offset4(pixel, y_strides) + channel * y_step, y_step, count);
#ifdef INDEX_T
  winner += (channel + (int4)(0, 1, 2, 3)) * per_channel;
  write_INDEX(CONVERT(INDEX_T, 4)(winner),
              indices + indices_start + offset4(pixel, indices_strides) + channel * indices_step,
              indices_step, count);
#endif
}
