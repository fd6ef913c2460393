// Max unpooling. Several indices may name one place, and the last in NCHW order must win. So each
// element first bids for its place with its own number, and each place then fetches its winner.
//
// Here lengths and strides are those of column, row, depth, channel and image.
#include "common.cl"

kernel void unpool_clear(int4 range, TENSOR(int, winners)) {
  if (IS_OUTSIDE(range)) return;
  winners[winners_start + get_global_id(0)] = -1;
}

// `steps` says what one step along each axis of y adds to an index: see ops/pooling/indices.h.
kernel void unpool_bid(int4 range, int8 x_lengths, TENSOR(const INDEX_T, indices),
                       int8 indices_strides, int8 y_lengths, int8 steps, int index_count,
                       int counts_taps, int4 taps, int4 stride, int4 dilation, int4 padding,
                       TENSOR(int, winners), TENSOR(int, fault)) {
  if (IS_OUTSIDE(range)) return;
  const int element = get_global_id(0);
  int8 at = coordinates(element, x_lengths, 5);
  const INDEX_T index = indices[indices_start + offset8(at, indices_strides)];
  bool is_valid = index >= 0 && index < (INDEX_T)index_count;
  if (is_valid && counts_taps) {
    const int3 tap = coordinates(index, (int8)(taps, (int4)1), 3).s012;
    at.s012 = at.s012 * stride.xyz + tap * dilation.xyz - padding.xyz;
    is_valid = all(at.s012 >= 0 && at.s012 < y_lengths.s012);
  } else if (is_valid) {
    // An axis that the index does not count keeps the element's own coordinate.
    at = steps != 0 ? (int8)(int)index / max(steps, (int8)1) % max(y_lengths, (int8)1) : at;
  }
  if (!is_valid) {
    atomic_or(fault + fault_start, 1);
    return;
  }
  const int plane = at.s4 * y_lengths.s3 + at.s3;
  const int place = ((plane * y_lengths.s2 + at.s2) * y_lengths.s1 + at.s1) * y_lengths.s0 + at.s0;
  atomic_max(winners + winners_start + place, element);
}

kernel void unpool_fetch(int4 range, TENSOR(const int, winners), int8 x_lengths,
                         TENSOR(const Y_T, x), int8 x_strides, int8 y_lengths, TENSOR(Y_T, y),
                         int8 y_strides, int zero_point) {
  if (IS_OUTSIDE(range)) return;
  const int place = get_global_id(0), winner = winners[winners_start + place];
  y[y_start + offset8(coordinates(place, y_lengths, 5), y_strides)] =
      winner < 0 ? (Y_T)zero_point
                 : x[x_start + offset8(coordinates(winner, x_lengths, 5), x_strides)];
}
