// Big and little cores: which of them get threads, and how unequal those are.
#pragma once

#include "os/core_speeds.h"
#include "os/threads.h"

namespace swath {

// The speeds of this machine's cores, read once. Empty if they are all the same, or unknown.
const os::CoreSpeeds& core_speeds();

// The core whose caches and kind stand for the machine's. They choose a layer's method, and so a
// result's last bits, which is why no thread's affinity has a say.
int fastest_core(const os::CoreSpeeds& speeds);

// Those of `allowed` that are worth a thread: all but the little ones. These are so slow that a
// layer would often wait for the one task that such a core took.
os::Cores cores_worth_a_thread(const os::Cores& allowed, const os::CoreSpeeds& speeds);

// Where so many threads run: off the little cores, unless the others are too few.
os::Cores cores_for_threads(int threads, const os::Cores& allowed, const os::CoreSpeeds& speeds);

// How many times as long a task takes on the slowest of the cores as on the fastest.
double slowdown_of(const os::Cores& cores, const os::CoreSpeeds& speeds);

// The cores for a pool that the calling thread makes. It keeps to the caller's cores if they are
// enough, so that a pool made on one NUMA node stays there.
os::Cores pool_cores(int threads);

// One for each core that is worth a thread, as far as the process's quota of CPU time goes.
int default_threads();

}  // namespace swath
