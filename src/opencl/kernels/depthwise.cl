// Depthwise convolution. A work item sums CHANNELS channels for COLUMNS neighbouring outputs, which
// are STRIDE apart in the input. It loads what TAPS neighbouring taps read once for all of them.
//
// Weights are [channels / CHANNELS][tap][CHANNELS].
#include "epilogue.cl"

#define SPAN ((COLUMNS - 1) * STRIDE + TAPS)

READER(X, float, CHANNELS)

kernel void depthwise(int4 range, TENSOR(const X_T, x), int x_step, int4 x_strides, int4 x_lengths,
                      TENSOR(const float, packed), int outputs, int4 taps, int4 stride,
                      int4 dilation, int4 padding, int4 y_lengths, EPILOGUE_PARAMETERS) {
  if (IS_OUTSIDE(range)) return;
  const int channel = get_global_id(0) * CHANNELS, count = outputs - channel;
  const int tiles = (y_lengths.x + COLUMNS - 1) / COLUMNS;
  int4 pixel = coordinates(get_global_id(1), (int8)(tiles, y_lengths.yzw, (int4)1), 4).lo;
  pixel.x *= COLUMNS;

  Sums sums[COLUMNS];
  UNROLL for (int i = 0; i < COLUMNS; ++i) sums[i] = 0.0f;
  global const Sums* weights =
      (global const Sums*)(packed + packed_start) + get_global_id(0) * taps.x * taps.y * taps.z;
  x += x_start + channel * x_step;
  for (int depth = 0; depth < taps.z; ++depth) {
    for (int row = 0; row < taps.y; ++row) {
      for (int column = 0; column < taps.x; column += TAPS, weights += TAPS) {
        int4 at = pixel * stride + (int4)(column, row, depth, 0) * dilation - padding;
        Sums values[SPAN];
        UNROLL for (int i = 0; i < SPAN; ++i, ++at.x) {
          const bool is_inside = all(as_uint4(at) < as_uint4(x_lengths));
          values[i] = is_inside ? read_X(x + offset4(at, x_strides), x_step, count) : 0.0f;
        }
        UNROLL for (int tap = 0; tap < TAPS; ++tap) {
          UNROLL for (int i = 0; i < COLUMNS; ++i) sums[i] +=
              values[i * STRIDE + tap] * weights[tap];
        }
      }
    }
  }

  UNROLL for (int i = 0; i < COLUMNS; ++i, ++pixel.x) {
    if (pixel.x < y_lengths.x) FINISH(sums[i], pixel, channel, count);
  }
}
