#pragma once

#include <optional>

#include "reference/array.h"
#include "swath/conv.h"
#include "swath/matmul.h"

namespace swath::reference {

// Both take NCHW, explicit padding and one value of each option for each axis.
Expected conv(const Array& x, const Array& weights, const std::optional<Array>& bias,
              const ConvOptions& options, const Shape& output);
Expected conv_transpose(const Array& x, const Array& weights, const std::optional<Array>& bias,
                        const ConvOptions& options, const Shape& output);

// For operands with two axes or more.
Expected matmul(const Array& a, const Array& b);
// `alpha * x + beta * addend`, with the addend broadcast.
Expected add(Expected x, const Array& addend, double alpha = 1, double beta = 1);

// For four axes, and a mask to add.
Expected attention(const Array& q, const Array& k, const Array& v, const Array& mask,
                   const AttentionOptions& options);

}  // namespace swath::reference
