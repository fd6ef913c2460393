#pragma once

namespace swath {

// Asks the system to let this process use AMX, and says whether it may. A yes makes the process's
// signal stacks need 8 KiB more, so only a kernel that is about to be chosen asks.
bool request_tile_state();

}  // namespace swath
