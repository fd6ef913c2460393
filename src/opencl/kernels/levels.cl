// The CPU's fixed-point arithmetic on 8-bit pixels, step for step, so that the bytes are the same.
// Floats are multiplied and added separately for that reason too.
#include "common.cl"

#pragma OPENCL FP_CONTRACT OFF

int4 clamp_levels(int4 levels, int highest) { return min(max(levels, (int4)0), (int4)highest); }

// The rounded product of numbers with 15 fraction bits.
int4 multiply15(int4 a, int4 b) { return (a * b + (1 << 14)) >> 15; }

// `steps` are 256ths of a pixel across and down. See kernels/remap/sample_bytes.h.
int4 blend_levels(int4 top_left, int4 top_right, int4 bottom_left, int4 bottom_right, int2 steps) {
  const int4 top = (top_left * (256 - steps.x) + top_right * steps.x) >> 1;
  const int4 bottom = (bottom_left * (256 - steps.x) + bottom_right * steps.x) >> 1;
  return multiply15(top + multiply15(bottom - top, (int4)(steps.y << 7)), (int4)(1 << 8));
}
