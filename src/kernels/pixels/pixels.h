// Kernels whose output sample depends only on the input samples at the same place.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/accepts_only.h"
#include "kernels/selection.h"

namespace swath::kernels {

enum class PixelOp : uint8_t {
  kThreshold,
  kLookUp,           // `to` is the unsigned type of an entry's size
  kLookUpByChannel,  // the same, in a table of [value][channel]
  kAbsDiff,
  kSubtract,
  kBlend,  // a * weight + b * (1 - weight), where `b` has the output's type
  kMagnitudeL1,
  kMagnitudeL2,
  kPhase,  // the angle of (a, b), from 0 up to `full_turn`
  // b + a / 2^shift, or with the square of a, where `b` has the output's type.
  kAccumulate,
  kAccumulateSquare,
  kSaturatingAdd,
  kSaturatingSub,
  kSaturatingMul,
};

// What a threshold writes on one side of its limit: the sample itself, or `value`.
struct ThresholdSide {
  bool keeps = false;
  float value = 0;
};

struct PixelParameters {
  // The limit and the values fit the element type.
  float limit = 0;
  ThresholdSide above, otherwise;
  const void* table = nullptr;
  int64_t channels = 1;
  float weight = 0;
  float full_turn = 0;
  int shift = 0;
};

struct PixelFamily {
  static constexpr const char* kName = "pixels";
  struct Problem {
    PixelOp op;
    DType from, to;

    bool operator==(const Problem&) const = default;
  };
  // `length` counts the elements of whole pixels. `to` may be `a` or `b`; one input is given twice.
  using Function = void (*)(const std::byte* a, const std::byte* b, std::byte* to, int64_t length,
                            const PixelParameters& parameters);
};
SWATH_DECLARE_FAMILY(PixelFamily);

}  // namespace swath::kernels
