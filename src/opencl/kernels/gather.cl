// Reads x at indices along one of its axes. Both are seen in the shape of y, and x has no stride
// along that axis there.
#include "common.cl"

kernel void gather(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const Y_T, x),
                   LOOPED(const INDEX_T, indices), int axis_length, int axis_stride,
                   TENSOR(int, fault)) {
  if (IS_OUTSIDE(range)) return;
  const int first = get_global_id(0) * 4;
  const int8 at = coordinates(get_global_id(1), lengths, AXES);
  for (int i = first; i < min(first + 4, length); ++i) {
    const INDEX_T index = *SLICE(indices, i, at);
    const bool is_valid = index >= -axis_length && index < axis_length;
    if (!is_valid) atomic_or(fault + fault_start, 1);
    const int place = index < 0 ? (int)index + axis_length : (int)index;
    *SLICE(y, i, at) = is_valid ? SLICE(x, i, at)[place * axis_stride] : 0;
  }
}
