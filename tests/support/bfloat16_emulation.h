// Lets a CPU with AVX-512 but without its bfloat16 instructions run the kernels that use them. Each
// such instruction traps, and a signal handler does its work. That proves results, never speed.
#pragma once

#include "swath/context.h"

namespace swath::test {

// Whether this CPU and this build both need that and allow it.
bool can_emulate_bfloat16();

// A context on the `avx512_bf16` tier.
Context emulated_bfloat16_context(int threads);

}  // namespace swath::test
