// The two transforms of Winograd's F(4 x 4, 3 x 3), with the points 0, 1, -1, 2, -2 and infinity.
// The products between them take [6 x 6][tile][input] and give [tile][6 x 6][output].
//
// A work item makes one row of one tile for CHANNELS channels, which fits a phone's registers.
#include "epilogue.cl"

READER(X, float, CHANNELS)

#define TILES_T float
#define TILES_ACCESS plain
READER(TILES, float, CHANNELS)
WRITER(TILES, float, CHANNELS)

constant float kInputTransform[6][6] = {
    {4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
    {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1},
};
constant float kOutputTransform[4][6] = {
    {1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};

int4 tile_corner(int tile, int4 y_lengths) {
  const int2 tiles = (y_lengths.xy + 3) / 4;
  return coordinates(tile, (int8)(tiles, y_lengths.zw, (int4)1), 4).lo * (int4)(4, 4, 1, 1);
}

kernel void winograd_inputs(int4 range, TENSOR(const X_T, x), int x_step, int4 x_strides,
                            int4 x_lengths, int inputs, int4 padding, int4 y_lengths,
                            TENSOR(float, tiles)) {
  if (IS_OUTSIDE(range)) return;
  const int channel = get_global_id(0) * CHANNELS, count = inputs - channel;
  const int tile = get_global_id(1), row = get_global_id(2);
  const int4 corner = tile_corner(tile, y_lengths) - padding;

  Sums down[6];
  UNROLL for (int j = 0; j < 6; ++j) down[j] = 0.0f;
  for (int i = 0; i < 6; ++i) {
    const float factor = kInputTransform[row][i];
    if (factor == 0) continue;
    UNROLL for (int j = 0; j < 6; ++j) {
      const int4 at = corner + (int4)(j, i, 0, 0);
      if (!all(as_uint4(at) < as_uint4(x_lengths))) continue;
      down[j] +=
          factor * read_X(x + x_start + offset4(at, x_strides) + channel * x_step, x_step, count);
    }
  }
  UNROLL for (int column = 0; column < 6; ++column) {
    Sums sum = 0.0f;
    UNROLL for (int j = 0; j < 6; ++j) {
      if (kInputTransform[column][j] != 0) sum += kInputTransform[column][j] * down[j];
    }
    const int place = ((row * 6 + column) * range.y + tile) * inputs + channel;
    write_TILES(sum, tiles + tiles_start + place, 1, count);
  }
}

kernel void winograd_outputs(int4 range, TENSOR(const float, tiles), int outputs, int4 y_lengths,
                             EPILOGUE_PARAMETERS) {
  if (IS_OUTSIDE(range)) return;
  const int channel = get_global_id(0) * CHANNELS, count = outputs - channel;
  const int tile = get_global_id(1), row = get_global_id(2);
  int4 pixel = tile_corner(tile, y_lengths) + (int4)(0, row, 0, 0);
  if (pixel.y >= y_lengths.y) return;

  Sums down[6];
  UNROLL for (int j = 0; j < 6; ++j) down[j] = 0.0f;
  for (int i = 0; i < 6; ++i) {
    const float factor = kOutputTransform[row][i];
    if (factor == 0) continue;
    UNROLL for (int j = 0; j < 6; ++j) {
      const int place = (tile * 36 + i * 6 + j) * outputs + channel;
      down[j] += factor * read_TILES(tiles + tiles_start + place, 1, count);
    }
  }
  UNROLL for (int column = 0; column < 4; ++column, ++pixel.x) {
    Sums sum = 0.0f;
    UNROLL for (int j = 0; j < 6; ++j) {
      if (kOutputTransform[column][j] != 0) sum += kOutputTransform[column][j] * down[j];
    }
    if (pixel.x < y_lengths.x) FINISH(sum, pixel, channel, count);
  }
}
