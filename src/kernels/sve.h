// The compiler's targets for SVE. Each includes Highway's own, so that its functions can be
// inlined.
#pragma once

#include <arm_sve.h>

#include "kernels/simd.h"

#if HWY_COMPILER_CLANG
#define SWATH_PUSH_SVE(more) HWY_PUSH_ATTRIBUTES("+crypto+sve" more)
#else
#define SWATH_PUSH_SVE(more) HWY_PUSH_ATTRIBUTES("arch=armv8.2-a+crypto+sve" more)
#endif
