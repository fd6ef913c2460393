// A fully connected layer whose weights stay as small as their file has them.
#pragma once

#include "ops/conv/convolution.h"
#include "ops/small_weights/small_matrix.h"

namespace swath::ops {

// As `Linear`. The weights' origin is a `SmallMatrix` that has strips for the outputs.
std::shared_ptr<const FloatLayer> make_small_linear(const Context& context,
                                                    const FloatConstants& constants,
                                                    const Activation& activation,
                                                    bool inputs_first);

}  // namespace swath::ops
