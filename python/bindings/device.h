// Devices as arguments, and in pickles.
#pragma once

#include "casters.h"
#include "swath/device.h"
#include "swath/pooling.h"

namespace swath::python {

// From a `Device` or its name.
Device to_device(nb::handle device);

// Its name and options, from which another process opens its own.
nb::tuple device_state(const Device& device);
Device device_from_state(nb::handle state);

// The operator inside a `swath.Pool`, or null for any other object. It is in pooling.cc.
const Pool* pool_in(nb::handle object);

}  // namespace swath::python
