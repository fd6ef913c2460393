// The attributes that describe a sliding window.
#pragma once

#include "graph/nodes/node.h"
#include "swath/window.h"

namespace swath::graph {

inline PerAxis ones_unless_given(NodeReader& node, const std::string& name) {
  const Dims values = node.dims(name);
  return values.rank() == 0 ? PerAxis(1) : PerAxis(values);
}

inline Padding read_pads(NodeReader& node) {
  const Dims pads = node.dims("pads");
  require(pads.rank() % 2 == 0, "pads is ", pads, "; it needs two numbers for each axis");
  Padding padding;
  if (pads.rank() == 0) return padding;
  padding.before = Dims(std::span(pads.begin(), pads.rank() / 2));
  padding.after = Dims(std::span(pads.begin() + pads.rank() / 2, pads.end()));
  return padding;
}

// `pads`, unless `auto_pad` takes its place.
inline Padding read_padding(NodeReader& node) {
  const Padding pads = read_pads(node);
  const int mode = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  return mode > 0 ? Padding(static_cast<PaddingMode>(mode - 1)) : pads;
}

// For a pool of floats or of quantized levels. A global one has no such attributes.
PoolOptions read_pool_windows(NodeReader& node);

PoolWork bind_pooling(Binding& binding, const ops::Pooling& pooling);

}  // namespace swath::graph
