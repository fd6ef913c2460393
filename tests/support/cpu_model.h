// Lets an x86 CPU run the kernels of `avx_vnni`, `avx512_bf16` and `amx` without their
// instructions. Each such instruction traps, and a signal handler does its work as Intel's manual
// describes it. That proves results, never speed.
#pragma once

#include <string>
#include <vector>

#include "swath/context.h"

// The handler reads the registers from Linux's signal frame.
#if defined(__x86_64__) && defined(__linux__)
#define SWATH_HAS_CPU_MODEL
#endif

namespace swath::test {

// The tiers that this build has and this CPU lacks, where it has all else that their kernels use.
std::vector<std::string> modelled_tiers();

// A context of one thread on that tier, which is the CPU's own or a modelled one.
Context context_on_tier(const std::string& tier);

// From now on, an instruction that follows `ud2` goes to the model even if the CPU has it.
void install_cpu_model();

// From now on, the model's AMX gives wrong sums.
void break_amx_model();

}  // namespace swath::test
