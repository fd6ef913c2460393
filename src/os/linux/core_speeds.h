#pragma once

#include <string>

#include "os/core_speeds.h"

namespace swath::os {

// `read_core_speeds`, where `root` is the folder that holds /sys.
CoreSpeeds core_speeds_in(const std::string& root);

}  // namespace swath::os
