#pragma once

#include <string>

#include "reference/array.h"

namespace swath::reference {

// Each term has one letter for each axis. The tolerance is for rounding errors of `epsilon`.
Expected einsum(const std::vector<std::string>& terms, const std::string& output,
                const std::vector<Array>& operands, double epsilon);

}  // namespace swath::reference
