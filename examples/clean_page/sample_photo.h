#pragma once

#include "swath/context.h"
#include "swath/tensor.h"

namespace demo {

/// A made-up grey photo of a page: askew, bent by a lens, unevenly lit and grainy.
swath::Tensor sample_photo(const swath::Context& context);

}  // namespace demo
