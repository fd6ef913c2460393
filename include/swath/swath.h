// Everything in Swath.
#pragma once

#include "swath/activation.h"
#include "swath/context.h"
#include "swath/image.h"
#include "swath/machine.h"
#include "swath/tensor.h"
#include "swath/window.h"
