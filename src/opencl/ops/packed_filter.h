// A layer's weights in the order in which the device's kernels read them.
#pragma once

#include "opencl/runtime/commands.h"
#include "ops/conv/filter.h"

namespace swath::opencl {

// Winograd's F(4 x 4, 3 x 3) has this many products for a tile.
inline constexpr int64_t kWinogradPlaces = 36;

enum class Packing : uint8_t {
  kProduct,
  // The channels are the outputs of one group.
  kDepthwise,
  // Each place of a transformed tile is a group of a pointwise layer.
  kWinograd,
};

// [group][outputs / channels][tap][input][channels], with zeros after the last output. All the
// layers and plans that pack one constant in the same way share the buffer.
View packed_weights(Commands& commands, const ops::Filter& filter, Packing packing,
                    int64_t channels, DType dtype);

}  // namespace swath::opencl
