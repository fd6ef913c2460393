// What becomes of a request for a lower precision.
#pragma once

#include "graph/device/backend.h"
#include "ops/gemm/gemm.h"
#include "swath/model.h"

namespace swath::graph {

inline DType operand_type(Precision precision) {
  return precision == Precision::kBFloat16  ? DType::kBFloat16
         : precision == Precision::kFloat16 ? DType::kFloat16
                                            : DType::kFloat32;
}

inline Precision granted_precision(const Context& context, const ModelOptions& options) {
  const bool granted =
      options.device.is_cpu()
          ? ops::has_gemm(context, operand_type(options.precision))
          : options.precision == Precision::kFloat16 && computes_in_float16(options.device);
  return granted ? options.precision : Precision::kFloat32;
}

// Another device may grant what the CPU lacks.
inline DType cpu_operand_type(const Context& context, const ModelOptions& options) {
  const DType granted = operand_type(granted_precision(context, options));
  return ops::has_gemm(context, granted) ? granted : DType::kFloat32;
}

}  // namespace swath::graph
