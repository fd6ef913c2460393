// A product of two tensors that both come with the run. A work item sums 4 x 4 outputs, from slices
// of four terms. Each int2 has the strides along a matrix's rows and down its columns.
#include "common.cl"

READER(A, float, 4)
READER(B, float, 4)
WRITER(Y, float, 4)

kernel void matmul(int4 range, int rows, int columns, int terms, int8 lengths, TENSOR(Y_T, y),
                   int2 y_steps, int8 y_strides, TENSOR(const A_T, a), int2 a_steps, int8 a_strides,
                   TENSOR(const B_T, b), int2 b_steps, int8 b_strides) {
  if (IS_OUTSIDE(range)) return;
  const int column = get_global_id(0) * 4, row = get_global_id(1) * 4;
  const int8 at = coordinates(get_global_id(2), lengths, AXES);
  a += a_start + offset8(at, a_strides) + row * a_steps.y;
  b += b_start + offset8(at, b_strides) + column * b_steps.x;
  y += y_start + offset8(at, y_strides) + row * y_steps.y + column * y_steps.x;

  float4 sums[4] = {(float4)0, (float4)0, (float4)0, (float4)0};
  for (int term = 0; term < terms; term += 4) {
    // b is read whichever way its elements are neighbours.
    float4 slices[4], by_term[4];
    UNROLL for (int i = 0; i < 4; ++i) {
#if B_IS_TRANSPOSED
      slices[i] = read_B(b + term * b_steps.y + i * b_steps.x, b_steps.y,
                         column + i < columns ? terms - term : 0);
#else
      by_term[i] =
          read_B(b + (term + i) * b_steps.y, b_steps.x, term + i < terms ? columns - column : 0);
#endif
    }
#if B_IS_TRANSPOSED
    by_term[0] = (float4)(slices[0].x, slices[1].x, slices[2].x, slices[3].x);
    by_term[1] = (float4)(slices[0].y, slices[1].y, slices[2].y, slices[3].y);
    by_term[2] = (float4)(slices[0].z, slices[1].z, slices[2].z, slices[3].z);
    by_term[3] = (float4)(slices[0].w, slices[1].w, slices[2].w, slices[3].w);
#endif
    UNROLL for (int i = 0; i < 4; ++i) {
      const float4 slice = read_A(a + i * a_steps.y + term * a_steps.x, a_steps.x,
                                  row + i < rows ? terms - term : 0);
      sums[i] += slice.x * by_term[0];
      sums[i] += slice.y * by_term[1];
      sums[i] += slice.z * by_term[2];
      sums[i] += slice.w * by_term[3];
    }
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    if (row + i < rows) write_Y(sums[i], y + i * y_steps.y, y_steps.x, columns - column);
  }
}
