#pragma once

#include <span>

#include "ops/conv/filter.h"

namespace swath::ops {

// Those that suit the filter's window in float32, apart from 2 x 2 tiles under 3 x 3 taps.
std::span<const WinogradVariant> winograd_variants(const Filter& filter);

}  // namespace swath::ops
