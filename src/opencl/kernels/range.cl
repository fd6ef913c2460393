// Evenly spaced numbers. Phones have no doubles, so floats are counted in 64-bit fixed point, in
// units of two to the `exponent`.
#include "common.cl"

WRITER(Y, RESULT, 4)

kernel void count_up(int4 range, int length, TENSOR(Y_T, y), int y_step, ulong start, ulong step,
                     int exponent) {
  if (IS_OUTSIDE(range)) return;
  const int first = get_global_id(0) * 4;
  const long4 numbers = as_long4(start + convert_ulong4(first + (int4)(0, 1, 2, 3)) * step);
#if IS_FLOAT
  const float4 slice = ldexp(convert_float4(numbers), (int4)exponent);
#else
  const VECTOR(RESULT, 4) slice = CONVERT(RESULT, 4)(numbers);
#endif
  write_Y(slice, y + y_start + first * y_step, y_step, length - first);
}
