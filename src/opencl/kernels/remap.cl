// Remap, as image/geometry/sampler.cc has it. A work item makes up to four channels of one pixel,
// from a cell of SIDE x SIDE source pixels. Strides are those of column, row and channel.
#include "levels.cl"

READER(X, float, 4)
WRITER(X, float, 4)

// The values of swath::Border.
enum { kConstant, kReplicate, kReflect, kReflect101, kWrap, kTransparent };

int floor_mod(int a, int b) { return a % b + (a % b < 0 ? b : 0); }

// -1 beyond a constant or transparent border.
int border_index(int index, int length, int border) {
  if (index >= 0 && index < length) return index;
  if (border == kReplicate) return index < 0 ? 0 : length - 1;
  if (border == kWrap) return floor_mod(index, length);
  if (border != kReflect && border != kReflect101) return -1;
  const int period = border == kReflect ? 2 * length : max(2 * length - 2, 1);
  const int phase = floor_mod(index, period);
  return min(phase, period - phase - (border == kReflect));
}

// The pixel at or before a coordinate, and how far past it that is.
int locate(float coordinate, int length, int border, float* fraction) {
  *fraction = 0;
  if (fabs(coordinate) >= 0x1p23f) {
    if (border < kReflect || border > kWrap) return (int)clamp(coordinate, -4.0f, length + 4.0f);
    return (int)fmod(coordinate, (float)max(2 * length - (border == kReflect101 ? 2 : 0), 1));
  }
#if COUNTS_STEPS
  const int steps = convert_int_rte(coordinate * 256);
  *fraction = steps & 255;
  return steps >> 8;
#else
  const float whole = ROUNDS ? rint(coordinate) : floor(coordinate);
  *fraction = coordinate - whole;
  return (int)whole;
#endif
}

float4 interpolate(const float4* taps, float t) {
#if SIDE == 1
  return taps[0];
#else
  // A whole coordinate reads one pixel, even beside a NaN or an infinity.
  if (t == 0) return taps[SIDE / 2 - 1];
#if SIDE == 2
  return (taps[1] - taps[0]) * t + taps[0];
#else
  // Keys' cubic with a = -0.75.
  const float u = 1 - t, outer = -0.75f * t * u;
  return taps[0] * (outer * u) + taps[1] * ((1.25f * t - 2.25f) * t * t + 1) +
         taps[2] * ((1.25f * u - 2.25f) * u * u + 1) + taps[3] * (outer * t);
#endif
#endif
}

kernel void remap(int4 range, int channels, TENSOR(const X_T, x), int4 x_strides, int2 size,
                  TENSOR(const float, map_x), TENSOR(const float, map_y), int border,
                  TENSOR(const X_T, fill), TENSOR(X_T, y), int4 y_strides) {
  if (IS_OUTSIDE(range)) return;
  const int4 pixel = (int4)(get_global_id(0), get_global_id(1), get_global_id(2) * 4, 0);
  const int count = channels - pixel.z, number = pixel.y * range.x + pixel.x;
  y += y_start + offset4(pixel, y_strides);
  const float2 place = (float2)(map_x[map_x_start + number], map_y[map_y_start + number]);
  float4 beyond = read_X(fill + fill_start + pixel.z, 1, count);
  if (any(isnan(place)) || (any(isinf(place)) && border >= kReflect && border <= kWrap)) {
    write_X(beyond, y, y_strides.z, count);
    return;
  }
  if (border == kTransparent) beyond = read_X(y, y_strides.z, count);

  float across, down;
  const int left = locate(place.x, size.x, border, &across) - (SIDE - 1) / 2;
  const int top = locate(place.y, size.y, border, &down) - (SIDE - 1) / 2;
  float4 cell[SIDE][SIDE];
  bool touches = false;
  UNROLL for (int i = 0; i < SIDE; ++i) {
    UNROLL for (int j = 0; j < SIDE; ++j) {
      const int4 at = (int4)(border_index(left + j, size.x, border),
                             border_index(top + i, size.y, border), pixel.z, 0);
      const bool exists = at.x >= 0 && at.y >= 0;
      cell[i][j] =
          exists ? read_X(x + x_start + offset4(at, x_strides), x_strides.z, count) : beyond;
      touches |= exists;
    }
  }

#if COUNTS_STEPS
  float4 result = convert_float4(blend_levels(convert_int4(cell[0][0]), convert_int4(cell[0][1]),
                                              convert_int4(cell[1][0]), convert_int4(cell[1][1]),
                                              (int2)((int)across, (int)down)));
#else
  float4 rows[SIDE];
  UNROLL for (int i = 0; i < SIDE; ++i) rows[i] = interpolate(cell[i], across);
  float4 result = interpolate(rows, down);
#ifdef HIGHEST_LEVEL
  result = clamp(rint(result), 0.0f, (float)HIGHEST_LEVEL);
#endif
#endif
  write_X(touches ? result : beyond, y, y_strides.z, count);
}
