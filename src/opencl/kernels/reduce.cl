// Reductions, and global pools. Axis 0 of a work group takes slices of four outputs, and the items
// along its axis 1 take turns at the terms of each.
#include "common.cl"

READER(X, float, 4)
WRITER(Y, float, 4)

#define term_plain(x) (x)
#define term_magnitude(x) fabs(x)
#define term_square(x) ((x) * (x))
#define fold_sum(a, b) ((a) + (b))
#define fold_min(a, b) (((a) < (b)) | ((a) != (a)) ? (a) : (b))
#define fold_max(a, b) (((a) > (b)) | ((a) != (a)) ? (a) : (b))

kernel void reduce(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const X_T, x),
                   int terms, int8 term_lengths, int8 term_strides, float identity, float divisor,
                   int takes_root) {
  local float4 shared[MOST_ITEMS];
  // Items past the range have a count of zero or less, and still come to the barrier.
  const int first = get_global_id(0) * 4, count = length - first;
  const int8 at = coordinates(get_global_id(2), lengths, AXES);
  const int turn = get_local_id(1), turns = get_local_size(1);

  float4 own = identity;
  for (int term = turn; term < terms && count > 0; term += turns) {
    const int offset = offset8(coordinates(term, term_lengths, TERM_AXES), term_strides);
    const float4 slice = read_X(SLICE(x, first, at) + offset, x_step, count);
    own = FOLD(own, TERM(slice));
  }
  local float4* team = shared + get_local_id(0) * turns;
  team[turn] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (turn > 0 || count <= 0) return;
  for (int i = 1; i < turns; ++i) own = FOLD(own, team[i]);
  own /= divisor;
  write_Y(takes_root ? sqrt(own) : own, SLICE(y, first, at), y_step, count);
}
