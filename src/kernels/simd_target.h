// Which instructions a `*_simd.cc` file is being compiled for. Highway's HWY_ARCH_* cannot say,
// since the portable tier may be built for any architecture.
#pragma once

#include <hwy/detect_targets.h>

#define SWATH_ON_PORTABLE (HWY_TARGET == HWY_EMU128)
#define SWATH_ON_X86 (HWY_ARCH_X86 && !SWATH_ON_PORTABLE)
#define SWATH_ON_NEON (HWY_ARCH_ARM && !SWATH_ON_PORTABLE)
// AArch64's NEON has twice the registers of Armv7's, and many more instructions.
#define SWATH_ON_NEON64 (SWATH_ON_NEON && HWY_ARCH_ARM_A64)
#define SWATH_ON_NEON32 (SWATH_ON_NEON && !HWY_ARCH_ARM_A64)
