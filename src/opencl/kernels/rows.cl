// Softmax and layer norm. A work group takes one row, and its items take turns at slices of four.
// Each item reads and writes only its own elements, so y may be x.
#include "common.cl"

READER(X, float, 4)
READER(A, float, 4)
READER(B, float, 4)
WRITER(Y, float, 4)

#define FOR_EACH_SLICE(first) \
  for (int first = get_local_id(0) * 4; first < length; first += get_local_size(0) * 4)

float4 or_else(float4 slice, int count, float other) {
  return (int4)(0, 1, 2, 3) < count ? slice : other;
}

// The sum or the largest of all the items' lanes, for every item.
float fold_group(float4 own, bool takes_largest, local float* shared) {
  const int item = get_local_id(0);
  const float2 pair = takes_largest ? fmax(own.lo, own.hi) : own.lo + own.hi;
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = takes_largest ? fmax(pair.x, pair.y) : pair.x + pair.y;
  barrier(CLK_LOCAL_MEM_FENCE);
  float all_items = shared[0];
  for (int i = 1; i < get_local_size(0); ++i) {
    all_items = takes_largest ? fmax(all_items, shared[i]) : all_items + shared[i];
  }
  return all_items;
}

// `a` is a mask: none (0), one to add (1), or bools that say which elements count (2).
kernel void softmax(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const X_T, x),
                    LOOPED(const A_T, a), float scale, int masking, int takes_log,
                    int zeroes_masked_rows) {
  local float shared[MOST_ITEMS];
  const int8 at = coordinates(get_global_id(1), lengths, AXES);
#define SCORES(first)                                                                        \
  or_else(masked(scale* read_X(SLICE(x, first, at), x_step, length - first),                 \
                 masking != 0 ? read_A(SLICE(a, first, at), a_step, length - first) : 0.0f), \
          length - first, -INFINITY)
#define masked(scores, mask) \
  (masking == 2 ? ((mask) != 0.0f ? (scores) : -INFINITY) : (scores) + (mask))

  float4 own = -INFINITY;
  FOR_EACH_SLICE(first) own = fmax(own, SCORES(first));
  float largest = fold_group(own, true, shared);
  const bool is_masked = zeroes_masked_rows && largest == -INFINITY;
  if (is_masked) largest = 0;

  // The largest counts one. Summed apart from it, tiny terms survive in the logarithm.
  own = 0.0f;
  float4 ones = 0.0f;
  FOR_EACH_SLICE(first) {
    const float4 shifted = SCORES(first) - largest;
    own += shifted == 0.0f ? 0.0f : exp(shifted);
    ones -= convert_float4(shifted == 0.0f);
  }
  const float others = fold_group(own, false, shared), peaks = fold_group(ones, false, shared);

  const float sum = others + peaks, log_of_sum = log1p(others + (peaks - 1));
  const float factor = is_masked && sum == 0 ? 0 : 1 / sum;
  FOR_EACH_SLICE(first) {
    const float4 shifted = SCORES(first) - largest;
    write_Y(takes_log ? shifted - log_of_sum : exp(shifted) * factor, SLICE(y, first, at), y_step,
            length - first);
  }
}

// `a` is the scale, and `b` the bias.
kernel void layer_norm(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const X_T, x),
                       LOOPED(const A_T, a), LOOPED(const B_T, b), float epsilon, int is_rms) {
  local float shared[MOST_ITEMS];
  const int8 at = coordinates(get_global_id(1), lengths, AXES);
#define VALUES(first) read_X(SLICE(x, first, at), x_step, length - first)

  float4 own = 0.0f;
  FOR_EACH_SLICE(first) own += VALUES(first);
  const float total = fold_group(own, false, shared);
  const float center = is_rms ? 0 : total / length;

  // The center is rounded, which matters far from zero. The differences' mean makes up for it.
  own = 0.0f;
  float4 squares = 0.0f;
  FOR_EACH_SLICE(first) {
    const float4 differences = or_else(VALUES(first) - center, length - first, 0);
    own += differences;
    squares += differences * differences;
  }
  const float differences = fold_group(own, false, shared);
  const float rest = is_rms ? 0 : differences / length;
  const float variance = fold_group(squares, false, shared) / length - rest * rest;

  const float factor = rsqrt((variance < 0 ? 0 : variance) + epsilon);
  FOR_EACH_SLICE(first) {
    const int count = length - first;
    const float4 scale = read_A(SLICE(a, first, at), a_step, count);
    const float4 bias = read_B(SLICE(b, first, at), b_step, count);
    write_Y((VALUES(first) - center - rest) * factor * scale + bias, SLICE(y, first, at), y_step,
            count);
  }
}
