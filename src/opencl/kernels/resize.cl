// Resizes a tensor along one axis: each output is a weighted sum of a span of inputs. A work item
// takes a slice of four across that axis.
#include "common.cl"

READER(X, float, 4)
WRITER(Y, float, 4)

kernel void resize(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const X_T, x),
                   int y_along, int x_along, TENSOR(const int, spans), TENSOR(const float, weights),
                   int longest) {
  if (IS_OUTSIDE(range)) return;
  const int first = get_global_id(0) * 4, count = length - first, output = get_global_id(2);
  const int8 at = coordinates(get_global_id(1), lengths, AXES);
  const int2 span = vload2(output, spans + spans_start);
  float4 sum = -0.0f;
  for (int tap = 0; tap < span.y; ++tap) {
    const float weight = weights[weights_start + output * longest + tap];
    if (weight == 0) continue;
    sum += weight * read_X(SLICE(x, first, at) + (span.x + tap) * x_along, x_step, count);
  }
  write_Y(sum, SLICE(y, first, at) + output * y_along, y_step, count);
}
