// What a layer does with the sums of CHANNELS outputs:
//
//   y = activation(scale * sum + bias + residual)
//
// A pixel is an int4 of column, row, depth and image, and so are its strides.
#include "common.cl"

#include "activations.cl"

typedef VECTOR(float, CHANNELS) Sums;

READER(RESIDUAL, float, CHANNELS)
WRITER(Y, float, CHANNELS)

// `terms` is a row of scales and then a row of biases. Each is `terms_row` long, which leaves room
// to load whole Sums at the last channel.
#define EPILOGUE_PARAMETERS                                                             \
  TENSOR(const float, terms), int terms_row, float alpha, float beta, int has_residual, \
      TENSOR(const RESIDUAL_T, residual), int residual_step, int4 residual_strides,     \
      TENSOR(Y_T, y), int y_step, int4 y_strides

// Stores the first `count` sums, from `channel` on. The residual may be the output itself.
#define FINISH(sums, pixel, channel, count)                                                       \
  do {                                                                                            \
    global const float* scales = terms + terms_start + (channel);                                 \
    Sums value =                                                                                  \
        (sums)*JOIN(vload, CHANNELS)(0, scales) + JOIN(vload, CHANNELS)(0, scales + terms_row);   \
    if (has_residual) {                                                                           \
      value += read_RESIDUAL(                                                                     \
          residual + residual_start + offset4(pixel, residual_strides) + (channel)*residual_step, \
          residual_step, count);                                                                  \
    }                                                                                             \
    write_Y(ACTIVATE(value, alpha, beta),                                                         \
            y + y_start + offset4(pixel, y_strides) + (channel)*y_step, y_step, count);           \
  } while (0)
