// How fast the machine's cores are beside each other.
#pragma once

#include <map>

namespace swath::os {

// By the number of each core, where the fastest has 1.
using CoreSpeeds = std::map<int, double>;

// Empty if the system knows of no difference.
CoreSpeeds read_core_speeds();

}  // namespace swath::os
