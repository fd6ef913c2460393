// What becomes of a request for a lower precision.
#pragma once

#include "ops/gemm/gemm.h"
#include "swath/model.h"

namespace swath::graph {

inline DType operand_type(Precision precision) {
  return precision == Precision::kBFloat16  ? DType::kBFloat16
         : precision == Precision::kFloat16 ? DType::kFloat16
                                            : DType::kFloat32;
}

inline Precision granted_precision(const Context& context, const ModelOptions& options) {
  const bool granted = ops::has_gemm(context, operand_type(options.precision));
  return granted ? options.precision : Precision::kFloat32;
}

}  // namespace swath::graph
