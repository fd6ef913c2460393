// Transforms many signals of one length, in batches that fill vectors.
#pragma once

#include "base/strided_loop.h"
#include "ops/fourier/plan.h"

namespace swath::ops {

// One signal in memory. `part` is the distance to the imaginary part, if there is one.
struct SignalLine {
  SignalLine(const TensorView& view, int axis)
      : count(view.shape()[axis]),
        step(view.strides()[axis]),
        part(view.strides().back()),
        is_complex(view.shape().back() == 2) {}

  int64_t count, step, part;
  bool is_complex;
};

struct FourierJob {
  FourierProblem problem;
  SignalLine from, to;
  bool inverse, mirrored;  // `mirrored`: the input is one side of a real signal's spectrum
  const void* window;      // or null
};

// `lines` visits the start of each output and input signal.
void transform_signals(const Context& context, const FourierJob& job, const FourierPlan& plan,
                       const StridedLoop& lines);

}  // namespace swath::ops
