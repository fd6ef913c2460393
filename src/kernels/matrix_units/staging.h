// AMX and SME cannot follow a pointer for each row, so rows are first copied to where they can read
// them. Both multiply 32-bit lanes, each of which holds a float32, two bfloat16 or four bytes. A
// step is one lane of each row, and so one source serves every type.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// As deep as a block of floats gets, so that only deep 8-bit products load their sums again.
inline constexpr int64_t kStagedSteps = 256;

// Does the work of `Unit::sum` (see gemm/spilled.h). The unit gives
//   kStagedLanes                                 the room that kRows rows of kStagedSteps take
//   stage(starts, rows, steps, staged, at)       copies that many steps of each row, from step `at`
//   multiply_staged(staged, rows, steps, panel, width, sums, adds_to_sums)
template <class Unit, class Runs>
void sum_staged(const Runs& runs, int64_t first_row, int64_t rows, const uint8_t* panel,
                int64_t width, void* sums) {
  alignas(64) float staged[Unit::kStagedLanes];
  const int64_t run_steps = runs.bytes() / 4, all_steps = runs.taps() * run_steps;
  int64_t done = 0, tap = 0, step = 0;
  do {
    const int64_t steps = std::min(kStagedSteps, all_steps - done);
    for (int64_t at = 0; at < steps;) {
      const uint8_t* starts[Unit::kRows];
      for (int64_t r = 0; r < rows; ++r) starts[r] = runs.start(first_row + r, tap) + 4 * step;
      const int64_t count = std::min(steps - at, run_steps - step);
      Unit::stage(starts, rows, count, staged, at);
      at += count;
      step += count;
      if (step == run_steps) {
        step = 0;
        ++tap;
      }
    }
    Unit::multiply_staged(staged, rows, steps, panel + 4 * done * width, width, sums, done > 0);
    done += steps;
  } while (done < all_steps);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
