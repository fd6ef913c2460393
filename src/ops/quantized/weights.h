// The right operand of a quantized product, in the form that its kernel reads.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "kernels/quantized_gemm/quantized_gemm.h"
#include "ops/gemm/gemm.h"
#include "swath/quantized_conv.h"

namespace swath::ops {

// `groups` matrices. Each of a matrix's columns is `taps` runs of `depth` weights.
struct WeightShape {
  int64_t groups = 1, columns = 0, taps = 1, depth = 0;
  // Each column meets only the input channel of its own number.
  bool depthwise = false;
  // The matrices meet neighbouring stretches of one input's channels.
  bool groups_are_channels = false;
};

// In row-major order, the levels go by group, column, tap and depth. The rest have one element, or
// one for each column of one matrix or of all.
struct WeightOperands : QuantizedWeights {
  std::string_view op;
  WeightShape shape;
};

// Refers to memory that it does not own. Narrow groups of channels may have been joined into one
// block-diagonal matrix, and the last such matrix may then reach past the last channel.
struct PackedWeights : WeightShape {
  Panels panels() const {
    return depthwise ? Panels(columns, kernel.lanes * kernel.vectors, 1)
                     : Panels(columns, kernel.lanes, kernel.vectors);
  }
  // Fills in the fields of `block` that describe one panel.
  void describe(int64_t group, const Panels& panels, int64_t panel,
                kernels::QuantizedBlock& block) const;
  // The weights of the first matrix at one tap and depth, less their zero points, for each of a
  // panel's columns.
  void unpack(const Panels& panels, int64_t panel, int64_t tap, int64_t k, int16_t* to,
              int64_t stride) const;
  std::string explain(const Context& context) const;

  kernels::WeightTraits traits;
  kernels::QuantizedKernel kernel{};
  // With the zeros that fill the kernel's last step.
  int64_t padded_taps = 0, padded_depth = 0;
  int64_t bytes_per_column = 0;
  const int8_t* levels = nullptr;
  // A panel whose one column is all ones, if the kernel needs the sum of each row.
  const int8_t* ones = nullptr;
  kernels::QuantizedColumns column{};
};

// Both refuse weights so many and so large that a sum could overflow 32 bits.
std::shared_ptr<const PackedWeights> pack_weights(const Context& context,
                                                  const WeightOperands& operands);
// Packs into scratch space, for weights that change from run to run.
void with_packed_weights(const Context& context, const WeightOperands& operands,
                         FunctionRef<void(const PackedWeights&)> use);

}  // namespace swath::ops
