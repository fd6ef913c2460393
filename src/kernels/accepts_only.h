#pragma once

#include <type_traits>

namespace swath::kernels {

// The predicate of a kernel that is made for exactly one problem.
template <auto kProblem>
const char* accepts_only(const std::remove_const_t<decltype(kProblem)>& problem) {
  return problem == kProblem ? nullptr : "its own operation and types";
}

}  // namespace swath::kernels
