// Everything in Swath.
#pragma once

#include "swath/activation.h"
#include "swath/color.h"
#include "swath/context.h"
#include "swath/elementwise.h"
#include "swath/image.h"
#include "swath/indexing.h"
#include "swath/machine.h"
#include "swath/movement.h"
#include "swath/normalization.h"
#include "swath/preprocess.h"
#include "swath/reduction.h"
#include "swath/resize.h"
#include "swath/shuffle.h"
#include "swath/tensor.h"
#include "swath/window.h"
