// `Pool`, with the two things that ONNX asks for beyond its public options.
#pragma once

#include <optional>
#include <string>

#include "ops/window/bands.h"
#include "swath/pooling.h"

namespace swath::ops {

struct Pooling {
  PoolKind kind;
  PoolOptions options;
  // With kL2, makes it ONNX's LpPool: this root of the sum of |x|^p.
  std::optional<double> p{};
  // Indices count the first spatial axis fastest.
  bool column_major = false;
};

// The values' description; throws what `validate` returns.
TensorInfo check_pooling(const Pooling& pooling, const TensorInfo& x);

// `indices` is null unless the options ask for them.
void pool(const Context& context, const Pooling& pooling, const TensorView& x, const MutableView& y,
          const MutableView* indices = nullptr);

// For a max pool without indices, on NCHW.
std::optional<BandStage> pooling_band_stage(const Pooling& pooling, const TensorInfo& x);

// Reads the strides of `x`, but not its elements.
std::string explain_pool(const Context& context, const Pooling& pooling, const TensorView& x);

}  // namespace swath::ops
