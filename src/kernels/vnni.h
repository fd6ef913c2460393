// VNNI's instructions come with AVX-512, and in a shorter encoding as AVX-VNNI. SWATH_VNNI gives
// the assembly for the tier that is being compiled, and is not defined where there is none.
#pragma once

#include "kernels/simd.h"

#if HWY_TARGET == HWY_AVX3
#define SWATH_VNNI(instruction) instruction
#define SWATH_VNNI_ISA kAvx512Vnni
#elif HWY_TARGET == HWY_AVX2 && !defined(SWATH_CANNOT_BUILD_AVX_VNNI)
#define SWATH_VNNI(instruction) "%{vex%} " instruction
#define SWATH_VNNI_ISA kAvxVnni
#endif
